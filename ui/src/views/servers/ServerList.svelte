<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Empty from "../../components/Empty.svelte";
  import Heading from "../../components/Heading.svelte";
  import Icon from "../../components/Icon.svelte";
  import Rows from "../../components/Rows.svelte";
  import StateLabel from "../../components/StateLabel.svelte";
  import Switch from "../../components/Switch.svelte";
  import { call } from "../../hub/shell";
  import type { ServerStatus } from "../../hub/types";
  import { compact, count, list } from "../../lib/format";
  import { attempt } from "../../lib/toasts.svelte";
  import ToolChanges from "../control/ToolChanges.svelte";
  import { adjust } from "./adjust";
  import { describe } from "./places";
  import Problem from "./Problem.svelte";
  import SearchDialog from "./SearchDialog.svelte";
  import WaitingUpdates from "./WaitingUpdates.svelte";

  const app = useApp();
  let isSearching = $state(false);
  let filter = $state("");

  const servers = $derived(app.status.value?.servers);
  const infos = $derived(new Map(app.servers.value?.map((info) => [info.name, info])));
  const costs = $derived(new Map(app.costs.value?.servers.map((cost) => [cost.name, cost.tokens])));
  const matches = ({ name }: ServerStatus) =>
    `${name} ${infos.get(name)?.summary ?? ""}`.toLowerCase().includes(filter.trim().toLowerCase());
  const failing = $derived(servers?.filter((server) => server.state === "failing" && matches(server)) ?? []);
  const others = $derived(servers?.filter((server) => server.state !== "failing" && matches(server)) ?? []);
  const FILTER_FROM = 8;

  function setOn({ name, state }: ServerStatus, isOn: boolean) {
    attempt(
      state === "off"
        ? adjust(name, { kind: "enable", isOn: true })
        : call("setPaused", { name, paused: !isOn }),
    );
  }
</script>

{#snippet row(server: ServerStatus)}
  {const { name, state } = $derived(server)}
  {const info = $derived(infos.get(name))}
  {const tokens = $derived(costs.get(name))}
  <div class="server">
    <button class="link name clip" title={name} onclick={() => app.go("Servers", name)}>{name}</button>
    <span class="muted clip wide-only" title={info?.summary}>{info?.summary || info?.launch}</span>
    <small class="number clip version" title={info?.package?.version && "Its locked version"}>
      {info?.package?.version}
    </small>
    <small class="number wide-only">{typeof info?.tools === "number" ? count(info.tools, "tool") : ""}</small>
    <small class="number">{tokens === undefined ? "" : count(tokens, "token", compact)}</small>
    <StateLabel state={app.testing.has(name) ? "starting" : state} />
    <Switch
      label="Allow calls to {name}"
      isOn={state !== "paused" && state !== "off"}
      onchange={(isOn: boolean) => setOn(server, isOn)}
    />
  </div>
  {#if state !== "paused" && info?.pausedIn.length}
    <span class="tag warn">
      Paused in {list(info.pausedIn.map((place) => describe(place, (id) => app.hostName(id))))}
    </span>
  {/if}
  {#if state === "failing"}<Problem {server} {info} />{/if}
{/snippet}

<Heading title="Servers" about="A server sleeps until an agent calls it.">
  {#if servers?.length}
    <button onclick={() => (isSearching = true)}><Icon name="search" />Search as the agent</button>
    <button
      onclick={() => attempt(call("reload"), { text: "Servers restart once their calls have finished." })}
    >
      <Icon name="reload" />Reload
    </button>
  {/if}
  <button class="primary" onclick={() => (app.adding = {})}><Icon name="plus" />Add server</button>
</Heading>

{#if servers?.length === 0}
  <Card>
    <Empty
      icon="servers"
      title="No servers yet"
      text="Import the ones that your hosts already have, or paste one from its README."
    >
      <button onclick={() => app.go("Hosts")}>Import from a host</button>
    </Empty>
  </Card>
{:else if servers}
  {#if servers.length >= FILTER_FROM || filter}
    <input
      type="search"
      aria-label="Filter servers"
      placeholder="Filter {count(servers.length, 'server')}"
      bind:value={filter}
    />
  {/if}
  {#if failing.length}<Card title="Needing attention" flush><Rows items={failing} {row} /></Card>{/if}
  <ToolChanges />
  <WaitingUpdates />
  {#if others.length}<Card flush><Rows items={others} {row} /></Card>{/if}
  {#if failing.length + others.length === 0}<p class="muted">No server matches.</p>{/if}
{/if}

{#if isSearching}<SearchDialog onclose={() => (isSearching = false)} />{/if}

<style>
  .server {
    align-items: center;
    display: grid;
    gap: 14px;
    grid-template-columns: 19% 1fr 72px 56px 88px 80px auto;
  }

  small:last-of-type {
    padding-right: 8px;
  }

  button.name {
    color: var(--text);
    font-weight: 600;
    white-space: nowrap;
  }

  @media (width < 1000px) {
    .server {
      grid-template-columns: 19% 1fr 56px 88px 80px auto;
    }

    .version {
      display: none;
    }
  }

  @media (width < 800px) {
    .server {
      gap: 10px;
      grid-template-columns: 1fr 88px 80px auto;
    }
  }
</style>
