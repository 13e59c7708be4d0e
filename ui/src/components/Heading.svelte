<!-- @component A view's title among its section's tabs, with its actions as children. It takes the focus, so that a screen reader says where the user now is. -->
<script lang="ts">
  import type { Snippet } from "svelte";

  import { useApp } from "../app.svelte";
  import { sectionOf } from "../sections";

  const { title, about, children }: { title: string; about?: string; children?: Snippet } = $props();
  const app = useApp();
  const tabs = $derived(app.server === undefined ? sectionOf(app.view) : [app.view]);
</script>

<header class="line wrap">
  <div>
    <div class={["titles", { tabs: tabs.length > 1 }]}>
      {#each tabs as tab (tab)}
        {#if tab === app.view}
          <h1 tabindex="-1" {@attach (heading: HTMLElement) => heading.focus({ preventScroll: true })}>
            {title}
          </h1>
        {:else}
          <button class="link" aria-label={tab} onclick={() => app.go(tab)}>
            {tab}
            {#if app.needsIn(tab)}<span class="tag bad" title="Needing attention">
                {app.needsIn(tab)}
              </span>{/if}
          </button>
        {/if}
      {/each}
    </div>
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

  .tabs {
    align-items: baseline;
    display: flex;
    gap: 20px;
    margin-bottom: 7px;
  }

  .tabs h1 {
    box-shadow: 0 2px var(--accent);
  }

  .tabs button {
    color: var(--muted);
    font-size: 21px;
    font-weight: 650;
    letter-spacing: -0.015em;
    line-height: 1.3;
  }

  .tabs button:hover {
    color: var(--text);
    text-decoration: none;
  }

  .tag {
    vertical-align: middle;
  }
</style>
