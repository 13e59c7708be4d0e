<script lang="ts">
  import { MediaQuery, SvelteSet } from "svelte/reactivity";

  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Empty from "../../components/Empty.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { Cause, EventKind, EventOutcome, LogEntry } from "../../hub/types";
  import { duration, moment } from "../../lib/format";
  import { attempt } from "../../lib/toasts.svelte";
  import Explanation from "./Explanation.svelte";

  const PAGE = 50;
  const KINDS: Record<EventKind, string> = {
    call: "Call",
    search: "Search",
    browse: "Browse",
    list: "List servers",
    skill: "Skill",
  };
  const OUTCOMES: Record<EventOutcome, [word: string, tone: string]> = {
    ok: ["OK", "good"],
    error: ["Error", "bad"],
    failed: ["Failed", "bad"],
    refused: ["Refused", "warn"],
    cancelled: ["Cancelled", ""],
    empty: ["No match", ""],
  };

  const CAUSES: Record<Cause, string> = {
    unknownServer: "no such server",
    unknownTool: "no such tool",
    misaddressed: "misaddressed",
    off: "switched off",
    paused: "paused",
    unreviewed: "not reviewed",
    rule: "by a rule",
    notApproved: "not approved",
    token: "by its token",
    setup: "cannot start",
    secret: "needs a secret",
    signIn: "needs a sign-in",
    sandbox: "sandbox",
    timeout: "timed out",
    exit: "exited",
    serverError: "from the server",
    other: "",
  };

  const app = useApp();
  /** The columns of the host and the duration are then hidden. */
  const isNarrow = new MediaQuery("width < 800px");
  const opened = new SvelteSet<number>();
  const canOpen = (record: LogEntry) =>
    record.arguments !== null || ["error", "failed", "refused"].includes(record.outcome);
  const toggle = (id: number) => opened.delete(id) || opened.add(id);
  let isForgetting = $state(false);
  const filter = $state<{
    host: string | null;
    server: string | null;
    kind: EventKind | null;
    problems: boolean;
  }>({
    host: null,
    server: null,
    kind: null,
    problems: false,
  });
  let limit = $state(PAGE);
  const records = new Query(["ledger"], () =>
    call("activity", { filter: { ...filter, since: null, before: null, after: null, limit } }),
  );

  const servers = $derived(app.status.value?.servers ?? []);
  const busy = $derived(servers.filter((server) => server.callsRunning > 0 && server.state !== "starting"));
  const hasTexts = $derived(
    records.value?.some((it) => it.arguments ?? (it.problem?.error || it.problem?.stderr)),
  );
  const isFiltered = $derived(Object.values(filter).some(Boolean));
  const hosts = $derived(
    new Set([
      ...(app.hosts.value ?? []).filter((host) => host.connected).map(({ id }) => id),
      ...(records.value ?? []).map(({ host }) => host),
    ]),
  );
</script>

<div class="line wrap filters">
  <select aria-label="Host" bind:value={filter.host}>
    <option value={null}>All hosts</option>
    {#each hosts as id (id)}<option value={id}>{app.hostName(id)}</option>{/each}
  </select>
  <select aria-label="Server" bind:value={filter.server}>
    <option value={null}>All servers</option>
    {#each servers as { name }, position (position)}<option value={name}>{name}</option>{/each}
  </select>
  <select aria-label="Kind" bind:value={filter.kind}>
    <option value={null}>All kinds</option>
    {#each Object.entries(KINDS) as [kind, word] (kind)}<option value={kind}>{word}</option>{/each}
  </select>
  <label class="check"><input type="checkbox" bind:checked={filter.problems} />Problems only</label>
  {#if busy.length}
    <small class="grow number clip">
      Under way: {busy.map(({ name, callsRunning }) => `${name} (${callsRunning})`).join(", ")}
    </small>
  {/if}
  {#if hasTexts}<button class="quiet forget" onclick={() => (isForgetting = true)}>Erase details</button>{/if}
</div>
<Notice kind="error" text={records.error} />
{#if records.value?.length}
  <Card flush>
    <table>
      <thead>
        <tr>
          <th class="time">Time</th><th class="host wide-only">Host</th><th>What</th><th
            class="figure number wide-only"
          >
            Duration
          </th><th class="outcome">Outcome</th>
        </tr>
      </thead>
      <tbody>
        {#each records.value as record (record.id)}
          {const [word, tone] = $derived(OUTCOMES[record.outcome])}
          {const what = $derived([record.server, record.tool].filter(Boolean).join("/"))}
          {const isOpen = $derived(opened.has(record.id))}
          <tr class={{ open: isOpen }}>
            <td class="muted">{moment(record.ended)}</td>
            <td class="wide-only">{app.hostName(record.host)}</td>
            <td title={what}>
              {#if record.kind !== "call"}<span class="muted">{KINDS[record.kind]}</span>{/if}
              <code>{what}</code>
            </td>
            <td class="number wide-only">{record.durationMs ? duration(record.durationMs) : "–"}</td>
            <td class="outcome">
              {#if canOpen(record)}
                <button
                  class="opener"
                  aria-expanded={isOpen}
                  aria-label="{word}: {what || KINDS[record.kind]}"
                  onclick={() => toggle(record.id)}
                >
                  <span class="tag {tone}">{word}</span>
                  <small class="grow clip wide-only">
                    {record.problem ? CAUSES[record.problem.cause] : ""}
                  </small>
                  <Icon name="back" />
                </button>
              {:else}
                <span class="tag {tone}">{word}</span>
              {/if}
            </td>
          </tr>
          {#if isOpen}
            <tr class="open">
              <td class="explanation" colspan={isNarrow.current ? 3 : 5}><Explanation {record} /></td>
            </tr>
          {/if}
        {/each}
      </tbody>
    </table>
  </Card>
  {#if records.value.length >= limit}<div>
      <button onclick={() => (limit += 2 * PAGE)}>Show older</button>
    </div>{/if}
{:else if records.value}
  <Card>
    <Empty
      icon="activity"
      title={isFiltered ? "Nothing matches" : "No activity yet"}
      text={isFiltered ? "Try fewer filters." : "Calls and searches show here as your agents make them."}
    />
  </Card>
{/if}

{#if isForgetting}
  {const close = () => (isForgetting = false)}
  <Dialog
    title="Erase the log's details?"
    onclose={close}
    onsubmit={() => attempt(call("forgetTexts").finally(close))}
  >
    <p>
      Every recorded argument, error and line of stderr is then gone for good. Calls, causes and savings stay.
    </p>
    {#snippet actions()}
      <button type="button" onclick={close}>Cancel</button>
      <button class="danger">Erase</button>
    {/snippet}
  </Dialog>
{/if}

<style>
  .filters select {
    max-width: 170px;
  }

  td {
    font-variant-numeric: tabular-nums;
  }

  .time,
  .host {
    width: 132px;
  }

  .figure {
    width: 84px;
  }

  .outcome {
    padding-left: 20px;
    width: 232px;
  }

  @media (width < 800px) {
    .outcome {
      width: 132px;
    }
  }

  .forget {
    margin-left: auto;
  }

  .opener {
    background: none;
    border: 0;
    box-shadow: none;
    color: var(--muted);
    display: flex;
    font-weight: 400;
    justify-content: space-between;
    min-height: 0;
    padding: 0;
    text-align: start;
    width: 100%;
  }

  .opener :global(svg) {
    rotate: -90deg;
  }

  .open .opener :global(svg) {
    rotate: 90deg;
  }

  .explanation {
    border-top: 0;
    padding-bottom: 14px;
    padding-top: 2px;
    white-space: normal;
  }
</style>
