<script lang="ts">
  import logo from "../../icons/usher.svg";
  import { useApp } from "./app.svelte";
  import Icon from "./components/Icon.svelte";
  import { call } from "./hub/shell";
  import { count, sum } from "./lib/format";
  import { attempt } from "./lib/toasts.svelte";
  import { SECTIONS, sectionOf } from "./sections";

  const app = useApp();
  const status = $derived(app.status.value);
</script>

<aside>
  <div class="brand line"><img src={logo} alt="" /><span class="wide-only">Usher</span></div>
  <nav aria-label="Views">
    {#each SECTIONS as [view], position (view)}
      {const needs = $derived(sum(sectionOf(view).map((tab) => app.needsIn(tab))))}
      <button
        class="quiet"
        aria-current={sectionOf(app.view)[0] === view ? "page" : undefined}
        aria-label={view}
        aria-keyshortcuts="Control+{position + 1} Meta+{position + 1}"
        title={view}
        onclick={() => app.go(view)}
      >
        <Icon name={view.toLowerCase() as Lowercase<typeof view>} />
        <span class="grow wide-only">{view}</span>
        {#if needs}<span class="tag bad" title="Needing attention">{needs}</span>{/if}
      </button>
    {/each}
  </nav>
  {#if status?.servers.length}
    {const paused = $derived(status.allPaused)}
    {const label = $derived(paused ? "Resume all" : "Pause all")}
    <footer class="stack tight">
      <small class="wide-only">
        {paused ? "Paused" : `${count(status.sessions.length, "session")} open`}
      </small>
      <button
        aria-label={label}
        title={label}
        onclick={() => attempt(call("setPaused", { paused: !paused }))}
      >
        <Icon name={paused ? "play" : "pause"} /><span class="wide-only">{label}</span>
      </button>
    </footer>
  {/if}
</aside>

<style>
  aside {
    background: var(--surface);
    border-right: 1px solid var(--line);
    display: flex;
    flex-direction: column;
    gap: 14px;
    overflow-y: auto;
    padding: 18px 10px 14px;
    width: 188px;
  }

  .brand {
    font-size: 16px;
    font-weight: 650;
    padding: 2px 4px;
  }

  img {
    width: 28px;
  }

  nav {
    display: flex;
    flex: 1;
    flex-direction: column;
    gap: 2px;
  }

  nav button {
    gap: 10px;
    min-height: 33px;
    padding: 0 9px;
    position: relative;
    text-align: start;
  }

  nav button[aria-current] {
    background: var(--accent-soft);
    color: var(--accent);
  }

  footer {
    text-align: center;
  }

  @media (width < 800px) {
    aside {
      width: 57px;
    }

    footer button {
      padding: 0;
    }

    .tag {
      font-size: 10px;
      padding: 0 4px;
      position: absolute;
      right: -5px;
      top: -3px;
    }
  }
</style>
