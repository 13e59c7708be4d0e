<script lang="ts">
  import Notice from "../../components/Notice.svelte";
  import type { HostProfile, Plan, ServerInfo } from "../../hub/types";
  import { count } from "../../lib/format";
  import HostCosts from "./HostCosts.svelte";
  import { arrivals } from "./moves";
  import PlanRemarks from "./PlanRemarks.svelte";
  import PlanWays from "./PlanWays.svelte";
  import Restart from "./Restart.svelte";

  const { plan, costs, servers }: { plan: Plan; costs: (HostProfile | null)[]; servers: ServerInfo[] } =
    $props();
  const names = $derived(arrivals(plan).map(({ move }) => move.name));
  const moved = $derived(names.length);
  const arrived = $derived(servers.filter(({ name }) => names.includes(name)));
  const locked = $derived(arrived.filter((info) => info.package?.version).length);
</script>

{#if moved}
  <Notice
    kind="success"
    text="Imported {count(moved, 'server')}{locked ? `, and locked the packages of ${locked}` : ''}."
  />
{:else if plan.files.length}
  <Notice kind="success" text="The settings are saved." />
{:else}
  <Notice kind="warning" text="Nothing was changed." />
{/if}
<Restart {plan} />
{#each arrived as { name, package: status } (name)}
  <Notice text={status?.refusal && `“${name}” runs as before. It is not locked, because ${status.refusal}`} />
{/each}
<PlanRemarks {plan} />
{#if moved}
  <HostCosts {costs} />
{/if}
<PlanWays {plan} />
