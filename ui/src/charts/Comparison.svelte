<!-- @component One measure, without Usher and with it. A loss is shown as one. -->
<script lang="ts">
  import { bytes, count, percent, sum, whole } from "../lib/format";

  /** What it is, and how much. */
  type Part = [label: string, value: number];

  interface Props {
    without: Part[];
    through: Part[];
    /** Memory in each session, in place of tokens in each request. */
    isMemory?: boolean;
  }

  const { without, through, isMemory = false }: Props = $props();
  const total = (parts: Part[]) => sum(parts.map(([, value]) => value));
  const before = $derived(total(without));
  const after = $derived(total(through));
  const saved = $derived(before - after);
  const figure = $derived(isMemory ? bytes : whole);
  const width = (value: number) => `${(100 * value) / Math.max(1, before, after)}%`;
  const headline = $derived.by(() => {
    if (saved === 0) return "No change";
    if (saved < 0) return `${figure(-saved)} more`;
    return `${isMemory ? bytes(saved) : percent(saved / before)} less`;
  });
  const caption = $derived.by(() => {
    if (isMemory) return "memory per session";
    return `${saved > 0 ? `${count(saved, "token")} saved` : saved === -1 ? "token" : "tokens"} per request`;
  });
</script>

{#snippet bar(title: string, parts: Part[], tone: string)}
  {const shown = $derived(parts.filter(([, value]) => value > 0))}
  <span>{title}</span>
  <div class="track {tone}">
    {#each shown as [label, value] (label)}<div title={label} style:width={width(value)}></div>{/each}
  </div>
  <strong class="number">{figure(total(parts))}</strong>
  {#if shown.length > 1}
    <small class="parts">{shown.map(([label, value]) => `${figure(value)} ${label}`).join(" + ")}</small>
  {/if}
{/snippet}

<div class="comparison">
  <div class={["headline", { loss: saved < 0, even: saved === 0 }]}>
    <strong>{headline}</strong>
    <span class="muted">{caption}</span>
  </div>
  <div class="bars">
    {@render bar("Without Usher", without, "plain")}
    {@render bar("With Usher", through, saved < 0 ? "worse" : "")}
  </div>
</div>

<style>
  .comparison {
    align-items: center;
    display: flex;
    flex-wrap: wrap;
    gap: 12px 36px;
  }

  .headline {
    display: grid;
  }

  .headline strong {
    color: var(--accent);
    font-size: 30px;
    font-weight: 650;
    letter-spacing: -0.02em;
    line-height: 1.15;
  }

  .loss strong {
    color: var(--warning);
  }

  .even strong {
    color: var(--muted);
  }

  .bars {
    align-items: center;
    display: grid;
    flex: 1 1 300px;
    gap: 9px 12px;
    grid-template-columns: max-content 1fr max-content;
  }

  .track {
    display: flex;
    gap: 1px;
    height: 18px;
  }

  .track div {
    background: var(--bar);
    border-radius: 3px;
    min-width: 2px;
  }

  .track div:nth-child(2) {
    opacity: 0.7;
  }

  .track div:nth-child(3) {
    opacity: 0.4;
  }

  .plain div {
    background: var(--bar-plain);
  }

  .worse div {
    background: var(--warning);
  }

  .parts {
    grid-column: 2 / 4;
    margin-top: -6px;
  }
</style>
