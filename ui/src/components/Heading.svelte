<!-- @component A view's title, with its actions as children. It takes the focus, so that a screen reader says where the user now is. -->
<script lang="ts">
  import type { Snippet } from "svelte";

  const { title, about, children }: { title: string; about?: string; children?: Snippet } = $props();
</script>

<header class="line wrap">
  <div>
    <h1 tabindex="-1" {@attach (heading: HTMLElement) => heading.focus({ preventScroll: true })}>{title}</h1>
    {#if about}<p class="muted">{about}</p>{/if}
  </div>
  <div class="line wrap">{@render children?.()}</div>
</header>

<style>
  header {
    align-items: start;
    margin-bottom: 4px;
  }

  header > :first-child {
    flex: 1 1 240px;
  }
</style>
