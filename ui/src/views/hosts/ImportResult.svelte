<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Comparison from "../../charts/Comparison.svelte";
  import Card from "../../components/Card.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { Plan } from "../../hub/types";
  import { count, list } from "../../lib/format";
  import { arrivals } from "./moves";
  import PlanRemarks from "./PlanRemarks.svelte";
  import Restart from "./Restart.svelte";

  const { plan }: { plan: Plan } = $props();
  const app = useApp();
  const moved = $derived(arrivals(plan).length);
  // Each host is measured with the servers that it sees, and none that defers tools is promised a saving.
  const deferring = $derived(plan.hosts.filter((host) => !host.savesTokens).map(({ name }) => name));
  const measured = new Query([], () =>
    Promise.all(
      plan.hosts.map(async (host) => ({
        host,
        cost: await call("hostCost", { host: host.id, project: app.project }),
      })),
    ),
  );
</script>

{#if moved}
  <Notice kind="success" text="Imported {count(moved, 'server')}." />
  {#each measured.value ?? [] as { host, cost } (host.id)}
    {#if host.savesTokens && cost.baseline > 0}
      <Card
        title={host.name}
        about={cost.defers
          ? "It can load tools on demand, so this compares its list of names with Usher's tools"
          : "Tokens in each request: with every tool loaded, and through Usher after one search"}
      >
        <Comparison baseline={cost.baseline} resting={cost.resting} discovery={cost.discovery} />
      </Card>
    {/if}
  {/each}
  {#if !measured.value && !measured.error}<p class="line muted">
      <Icon name="working" />Counting tokens…
    </p>{/if}
  {#if deferring.length}
    <Notice
      text="In {list(
        deferring,
      )}, tools are already loaded on demand, so expect no token saving there. You gain one catalog, servers that sleep until called, and secrets kept out of config files."
    />
  {/if}
{:else if plan.files.length}
  <Notice kind="success" text="The settings are saved." />
{:else}
  <Notice kind="warning" text="Nothing was changed." />
{/if}
<Restart {plan} />
<PlanRemarks {plan} />
