<!-- @component Values over time. Pointing at a column, or reaching it with the arrow keys, shows its details. -->
<script lang="ts">
  import { compact } from "../lib/format";
  import { ticks } from "./scale";

  interface Column {
    label: string;
    value: number;
    details: string[];
  }

  const { label, columns }: { label: string; columns: Column[] } = $props();
  const MOST_LABELS = 7;
  let chosen = $state<number>();
  const axis = $derived(ticks(columns.map((column) => column.value)));
  const [low, high] = $derived([Math.min(...axis), Math.max(...axis)]);
  const height = (value: number) => (100 * (value - low)) / (high - low);
  const last = $derived(columns.length - 1);
  const spoken = $derived(columns[chosen ?? last]);

  function onkeydown(event: KeyboardEvent) {
    const at = chosen ?? last;
    const next = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: last }[event.key];
    if (next === undefined) return;
    event.preventDefault();
    chosen = Math.max(0, Math.min(last, next));
  }
</script>

<div
  class="chart"
  role="slider"
  tabindex="0"
  aria-label={label}
  aria-valuemin={0}
  aria-valuemax={last}
  aria-valuenow={chosen ?? last}
  aria-valuetext={spoken && [spoken.label, ...spoken.details].join(", ")}
  {onkeydown}
  onfocus={() => (chosen ??= last)}
  onblur={() => (chosen = undefined)}
  onpointerleave={() => (chosen = undefined)}
>
  {#each axis as tick (tick)}
    <div class="grid" style:bottom="{height(tick)}%"><small class="number">{compact(tick)}</small></div>
  {/each}
  {#each columns as column, at (at)}
    <div class={["slot", { chosen: at === chosen }]} role="presentation" onpointerenter={() => (chosen = at)}>
      <div
        class={["bar", { loss: column.value < 0 }]}
        style:bottom="{height(Math.min(0, column.value))}%"
        style:height="{Math.abs(height(column.value) - height(0))}%"
      ></div>
      {#if (last - at) % Math.ceil(columns.length / MOST_LABELS) === 0}
        <small class="date">{column.label}</small>
      {/if}
      {#if at === chosen}
        <div class={["tip", { before: at > last / 2 }]}>
          <strong>{column.label}</strong>
          {#each column.details as detail (detail)}<div>{detail}</div>{/each}
        </div>
      {/if}
    </div>
  {/each}
</div>

<style>
  .chart {
    display: flex;
    height: 140px;
    margin: 10px 8px 22px 44px;
    position: relative;
  }

  .grid {
    border-top: 1px solid var(--line);
    position: absolute;
    width: 100%;
  }

  .grid small {
    position: absolute;
    right: calc(100% + 8px);
    translate: 0 -50%;
  }

  .slot {
    flex: 1;
    position: relative;
  }

  .chosen {
    background: color-mix(in srgb, var(--text) 6%, transparent);
  }

  .bar {
    background: var(--bar);
    border-radius: 3px 3px 0 0;
    left: 50%;
    position: absolute;
    translate: -50%;
    width: min(68%, 44px);
  }

  .loss {
    background: var(--danger);
    border-radius: 0 0 3px 3px;
  }

  .date {
    left: 50%;
    position: absolute;
    top: calc(100% + 5px);
    translate: -50%;
    white-space: nowrap;
  }

  .tip {
    background: var(--surface);
    border: 1px solid var(--line);
    border-radius: 8px;
    box-shadow: var(--shadow);
    font-size: 12px;
    left: calc(50% + 24px);
    padding: 7px 10px;
    pointer-events: none;
    position: absolute;
    white-space: nowrap;
    z-index: 1;
  }

  .before {
    left: auto;
    right: calc(50% + 24px);
  }
</style>
