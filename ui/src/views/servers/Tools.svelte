<!-- @component A server's tools, as one host or project has them or as all do. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Notice from "../../components/Notice.svelte";
  import Rows from "../../components/Rows.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { ServerInfo, ToolInfo, Place } from "../../hub/types";
  import { count, sum } from "../../lib/format";
  import { attempt } from "../../lib/toasts.svelte";
  import { adjust, EVERYWHERE } from "./adjust";
  import { describe, distinct, keyOf } from "./places";
  import ToolRow from "./ToolRow.svelte";
  import TryDialog from "./TryDialog.svelte";

  const { info, hosts, projects }: { info: ServerInfo; hosts: string[]; projects: string[] } = $props();
  const app = useApp();
  const name = $derived(info.name);
  let chosen = $state.raw(EVERYWHERE);
  /** The rows keep the place that they were read for, so that a click changes what it shows. */
  const listing = new Query(["catalog", "hosts"], async () => {
    const place = chosen;
    return { place, tools: await call("tools", { name, place }) };
  });
  const tokens = new Query(["catalog"], () => call("tokens"));
  const holders = $derived(
    tokens.value?.filter(({ allServers, servers }) => allServers || servers.includes(name)) ?? [],
  );
  let filter = $state("");
  let trying = $state.raw<ToolInfo>();

  const places = $derived(
    distinct([
      EVERYWHERE,
      ...hosts.map((host) => ({ host, project: null })),
      ...holders.map((token) => ({ host: `token:${token.name}`, project: null })),
      ...info.places,
      ...projects.map((project) => ({ host: null, project })),
      chosen,
    ]),
  );
  const all = $derived(listing.value?.tools ?? []);
  const shown = $derived(all.filter((tool) => tool.decision !== "deny"));
  const matching = $derived(
    all.filter((tool) =>
      `${tool.name} ${tool.description}`.toLowerCase().includes(filter.trim().toLowerCase()),
    ),
  );
  const about = $derived(
    `${shown.length} of ${all.length} on, ${count(sum(shown.map((tool) => tool.tokens)), "token")} if all were loaded`,
  );
  const choose = (key: string) => (chosen = places.find((place) => keyOf(place) === key) ?? EVERYWHERE);
</script>

{#snippet row(tool: ToolInfo)}
  <ToolRow
    {tool}
    ondecide={(decision: ToolInfo["decision"]) =>
      attempt(adjust(name, { kind: "decide", tool: tool.name, decision }, listing.value?.place))}
    onplace={(place: Place) => (chosen = place)}
    ontry={() => (trying = tool)}
  />
{/snippet}

<Notice kind="error" text={listing.error} />
{#if all.length}
  <Card title="Tools" {about} flush>
    {#snippet actions()}
      <select aria-label="Whose rules" bind:value={() => keyOf(chosen), choose}>
        {#each places as place (keyOf(place))}
          <option value={keyOf(place)} title={place.project}>
            In {describe(place, (id) => app.hostName(id))}
          </option>
        {/each}
      </select>
      <input type="search" aria-label="Filter tools" placeholder="Filter" bind:value={filter} />
    {/snippet}
    <Rows items={matching} {row} />
  </Card>
{:else if listing.value}
  <Card title="Tools">
    <p class="muted">
      {info.tools === null
        ? "Its tools are not known yet. Test starts it once to read them."
        : "It has no tools."}
    </p>
  </Card>
{/if}

{#if trying}
  <TryDialog
    server={name}
    tool={trying}
    place={listing.value?.place ?? EVERYWHERE}
    onclose={() => (trying = undefined)}
  />
{/if}

<style>
  select {
    max-width: 240px;
    width: auto;
  }
</style>
