<!-- @component Named values, largest first. The worst losses always show. -->
<script lang="ts">
  import { compact } from "../lib/format";

  interface Bar {
    name: string;
    value: number;
    /** Shown on hover. */
    details: string;
  }

  const { bars, plain = false }: { bars: Bar[]; plain?: boolean } = $props();
  const FIRST = 6;
  const WORST = 2;
  let showsAll = $state(false);
  const sorted = $derived([...bars].sort((a, b) => b.value - a.value));
  const worst = $derived(
    sorted
      .slice(FIRST)
      .filter(({ value }) => value < 0)
      .slice(-WORST),
  );
  const first = $derived([...sorted.slice(0, FIRST - worst.length), ...worst]);
  const largest = $derived(Math.max(1, ...bars.map((bar) => Math.abs(bar.value))));
</script>

<ul class="stack tight">
  {#each showsAll ? sorted : first as bar, position (position)}
    <li title="{bar.name}: {bar.details}">
      <span class="clip">{bar.name}</span>
      <span
        class={["bar", { plain, loss: bar.value < 0 }]}
        style:width="{(100 * Math.abs(bar.value)) / largest}%"
      ></span>
      <span class="number muted">{compact(bar.value)}</span>
    </li>
  {/each}
</ul>
{#if bars.length > FIRST}
  <div>
    <button class="link" onclick={() => (showsAll = !showsAll)}>
      {showsAll ? "Show fewer" : `Show all ${bars.length}`}
    </button>
  </div>
{/if}

<style>
  ul {
    padding: 0;
  }

  li {
    align-items: center;
    display: grid;
    gap: 10px;
    grid-template-columns: 32% 1fr 48px;
  }

  .bar {
    background: var(--bar);
    border-radius: 3px;
    height: 9px;
    min-width: 2px;
  }

  .plain {
    background: var(--bar-plain);
  }

  .loss {
    background: var(--danger);
  }
</style>
