<!-- @component What a team's server or source would do, whole, since all that is accepted must be in view. -->
<script lang="ts">
  const { text }: { text: string } = $props();
</script>

<pre>{text}</pre>

<style>
  pre {
    max-height: none;
    overflow-wrap: anywhere;
  }
</style>
