<!-- @component A path on one line. When it does not fit, its start is cut, since its end says more. -->
<script lang="ts">
  const { path }: { path: string } = $props();
</script>

<span class="mono clip" title={path}><bdi dir="ltr">{path}</bdi></span>

<style>
  span {
    direction: rtl;
    display: block;
    text-align: left;
  }
</style>
