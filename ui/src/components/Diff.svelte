<script lang="ts">
  import type { DiffLine } from "../hub/types";

  const { lines }: { lines: (DiffLine | { kind: "same"; text: string })[] } = $props();
  const SIGNS = { heading: "", same: "", removed: "−", added: "+" };
</script>

<div class="diff mono">
  {#each lines as line, position (position)}
    <div class={line.kind}><span class="sign">{SIGNS[line.kind]}</span><span>{line.text}</span></div>
  {/each}
</div>

<style>
  .diff {
    border: 1px solid var(--line);
    border-radius: 7px;
    overflow: hidden;
  }

  .diff > div {
    display: flex;
    padding: 0 10px;
    white-space: pre-wrap;
  }

  .sign {
    flex: none;
    width: 18px;
  }

  .heading {
    background: var(--sunken);
    color: var(--muted);
    line-height: 2;
  }

  .removed {
    background: var(--danger-soft);
    color: var(--danger);
  }

  .added {
    background: var(--accent-soft);
    color: var(--accent);
  }
</style>
