<!-- @component The files that a plan changes, each with its diff. -->
<script lang="ts">
  import Diff from "../../components/Diff.svelte";
  import Path from "../../components/Path.svelte";
  import type { Plan } from "../../hub/types";

  const { files }: { files: Plan["files"] } = $props();
  const ACTIONS = { create: "New file", edit: "Edited", revert: "Put back exactly", delete: "Deleted" };
</script>

{#if files.length}
  <div class="stack tight">
    <h3>Changes to files <small>Secrets are masked.</small></h3>
    {#each files as file, position (position)}
      <details open={files.length === 1}>
        <summary><Path path={file.path} /><span class="tag">{ACTIONS[file.action]}</span></summary>
        {#if file.diff.length}<Diff lines={file.diff} />{/if}
      </details>
    {/each}
  </div>
{/if}

<style>
  h3 small {
    font-weight: 400;
    margin-left: 6px;
  }

  summary {
    align-items: center;
    color: var(--text);
    display: flex;
    gap: 8px;
    max-width: 100%;
  }

  summary::-webkit-details-marker {
    display: none;
  }

  summary::before {
    border: solid var(--muted);
    border-width: 1.5px 1.5px 0 0;
    content: "";
    flex: none;
    margin: 0 2px;
    padding: 2.5px;
    rotate: 45deg;
  }

  [open] summary {
    margin-bottom: 7px;
  }

  [open] summary::before {
    rotate: 135deg;
  }
</style>
