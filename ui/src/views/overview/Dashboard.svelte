<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Bars from "../../charts/Bars.svelte";
  import Card from "../../components/Card.svelte";
  import Empty from "../../components/Empty.svelte";
  import Heading from "../../components/Heading.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import RangePicker from "../../components/RangePicker.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { Usage } from "../../hub/types";
  import { count, list } from "../../lib/format";
  import HostCosts from "../hosts/HostCosts.svelte";
  import Benefit from "./Benefit.svelte";
  import Figures from "./Figures.svelte";
  import Method from "./Method.svelte";
  import ModelOffer from "./ModelOffer.svelte";
  import NextSteps from "./NextSteps.svelte";
  import Savings from "./Savings.svelte";

  const { report }: { report: Query<{ days: number; usage: Usage }> } = $props();
  const app = useApp();
  let showsMethod = $state(false);

  const summary = $derived(report.value?.usage);
  const costs = $derived(app.costs.value);
  const servers = $derived(app.status.value?.servers ?? []);
  const updatable = $derived(
    app.servers.value?.filter((info) => info.package?.waiting?.isBroken === false).map(({ name }) => name) ??
      [],
  );
  const unused = $derived(
    servers.filter(({ name, state }) => state !== "off" && summary?.neverUsed.includes(name)),
  );
  const isUnconnected = $derived(app.hosts.value?.every((host) => !host.connected));
  /** Shown until there is a session to measure. */
  const forecasts = new Query(["catalog"], () => {
    const connected =
      summary?.total.sessions === 0 ? (app.hosts.value?.filter((host) => host.connected) ?? []) : [];
    return Promise.all(connected.map(({ id }) => call("hostCost", { host: id })));
  });
  const MOST_NAMED = 3;
  const MOST_UNUSED = 24;
</script>

{#snippet pointer(kind: "warning" | "info", what: string, names: string[])}
  {#if names.length}
    <Notice {kind} text="{what}: {names.length > MOST_NAMED ? count(names.length, 'server') : list(names)}">
      <button onclick={() => app.go("Servers", names.length === 1 ? names[0] : undefined)}>Review</button>
    </Notice>
  {/if}
{/snippet}

{#snippet method()}
  <button class="quiet" onclick={() => (showsMethod = true)}><Icon name="info" />How this is measured</button>
{/snippet}

<Heading title="Overview"><RangePicker /></Heading>
<Notice kind="error" text={report.error} />
{@render pointer("warning", "Needing attention", app.needyServers)}
{@render pointer("info", "Waiting updates", updatable)}

{#if report.value && summary}
  {const { sessions, calls } = $derived(summary.total)}
  {#if sessions > 0}
    {#if isUnconnected && app.status.value?.sessions.length === 0}
      <Notice text="No host launches Usher now. These figures are of earlier sessions.">
        <button onclick={() => app.go("Hosts")}>Connect a host</button>
      </Notice>
    {/if}
    {const lead = $derived(summary.benefit ?? "tokens")}
    <Benefit usage={summary} benefit={lead} actions={method} />
    <Figures usage={summary} {lead} />
    <NextSteps />
    {#if lead !== "tokens" && summary.total.freed !== 0}<Benefit usage={summary} benefit="tokens" />{/if}
    {#if summary.hosts.some(({ freed }) => freed !== 0)}<Savings {summary} days={report.value.days} />{/if}
  {:else}
    <Card>
      <Empty
        icon="overview"
        title="{calls ? count(calls, 'call') : report.value.days === 1 ? 'No use' : 'No sessions'} {report
          .value.days === 1
          ? 'today'
          : `in the last ${report.value.days} days`}"
        text={isUnconnected
          ? "No host launches Usher yet. Connect one, and what it saves will show here."
          : app.status.value?.sessions.length
            ? "A host is connected. What it saves will show here once its agent calls a tool."
            : "Restart a connected host and start a chat. What it saves will show here."}
      >
        {#if isUnconnected}<button class="primary" onclick={() => app.go("Hosts")}>
            Connect a host
          </button>{/if}
      </Empty>
    </Card>
    <ModelOffer />
    <HostCosts costs={forecasts.value ?? []} />
  {/if}

  <div class="columns">
    {#if costs?.servers.length}
      <Card title="Each server's token cost" about="With all of its tools loaded">
        <Bars
          plain
          bars={costs.servers.map(({ name, tokens, tools }) => ({
            name,
            value: tokens,
            details: `${count(tokens, "token")}, ${count(tools, "tool")}`,
          }))}
        />
      </Card>
    {/if}
    {#if sessions > 0}
      <Card title="Never used" about="Offered to your agents in this range, and not called">
        <div class="line wrap">
          {#each unused.slice(0, MOST_UNUSED) as { name } (name)}
            <button class="unused" onclick={() => app.go("Servers", name)}>
              <span class="clip">{name}</span>
            </button>
          {:else}
            <p class="muted">Every server was called at least once.</p>
          {/each}
          {#if unused.length > MOST_UNUSED}<span class="muted">
              and {unused.length - MOST_UNUSED} more
            </span>{/if}
        </div>
      </Card>
    {/if}
  </div>
{/if}

{#if showsMethod}<Method onclose={() => (showsMethod = false)} />{/if}

<style>
  .unused {
    font-weight: 400;
    max-width: 200px;
    min-height: 26px;
  }
</style>
