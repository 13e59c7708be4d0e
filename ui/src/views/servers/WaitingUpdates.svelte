<!-- @component The servers with an update that was not taken unasked. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import { splitProblem } from "../../lib/format";

  const app = useApp();
  const updates = $derived(
    app.servers.value?.flatMap(({ name, package: status }) =>
      status?.waiting ? [{ name, from: status.version, ...status.waiting }] : [],
    ) ?? [],
  );
</script>

{#if updates.length}
  <Card title="Waiting updates" about="These servers keep their versions until you decide." flush>
    <ul class="rows">
      {#each updates as { name, from, version, reasons } (name)}
        <li class="line">
          <strong class="clip">{name}</strong>
          <small class="number">{from} to {version}</small>
          <span class="grow muted clip">{splitProblem(reasons[0] ?? "").cause}</span>
          <button aria-label="See the update of {name}" onclick={() => app.go("Servers", name)}>See</button>
        </li>
      {/each}
    </ul>
  </Card>
{/if}
