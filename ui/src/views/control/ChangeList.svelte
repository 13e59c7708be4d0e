<!-- @component How a server's tools and instructions have changed, each as a diff. -->
<script lang="ts">
  import Diff from "../../components/Diff.svelte";
  import type { ToolChange } from "../../hub/types";

  const { changes }: { changes: ToolChange[] } = $props();

  const KINDS = { "+": "added", "-": "removed" } as const;
  const linesOf = (diff: string) =>
    diff
      .trimEnd()
      .split("\n")
      .map((line) => {
        const sign = line[0];
        return { kind: sign === "+" || sign === "-" ? KINDS[sign] : ("same" as const), text: line.slice(1) };
      });
</script>

{#each changes as { tool, isNew, newlyReadOnly, diff, fingerprint } (fingerprint)}
  <div class="stack tight">
    <div class="line wrap">
      {#if tool === null}<strong>Its instructions</strong>{:else}<code class="clip">{tool}</code>{/if}
      <span class="tag">{isNew ? "New" : "Changed"}</span>
      {#if newlyReadOnly}<span class="tag warn">Now claims to be read-only</span>{/if}
    </div>
    <Diff lines={linesOf(diff)} />
  </div>
{/each}
