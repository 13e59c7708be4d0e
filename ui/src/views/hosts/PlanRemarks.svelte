<!-- @component What a plan leaves alone, and why. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Notice from "../../components/Notice.svelte";
  import Prose from "../../components/Prose.svelte";
  import type { Plan } from "../../hub/types";

  const { plan }: { plan: Plan } = $props();
  const app = useApp();
  const names = $derived(plan.servers.map(({ name }) => name));
  const staying = $derived(
    plan.servers.flatMap(({ outcome, ...entry }) =>
      outcome.action === "stays" ? [{ ...entry, ...outcome }] : [],
    ),
  );
</script>

{#if staying.length}
  <div class="stack tight">
    <h3>Staying behind</h3>
    {#each staying as { name, host, reason }, position (position)}
      <p>
        <strong>{name}</strong>
        <span class="muted">stays in {app.hostName(host)} because <Prose text={reason} /></span>
      </p>
    {/each}
  </div>
{/if}
{#each plan.problems as problem, position (position)}<Notice
    kind="warning"
    text={problem.message}
    {names}
  />{/each}
{#each plan.notes as note, position (position)}<Notice text={note} {names} />{/each}

<style>
  p {
    max-height: 7.5em;
    overflow: auto;
    white-space: pre-wrap;
  }
</style>
