<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Empty from "../../components/Empty.svelte";
  import Notice from "../../components/Notice.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { EventKind, EventOutcome } from "../../hub/types";
  import { duration, moment } from "../../lib/format";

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
    failed: ["No answer", "bad"],
    refused: ["Refused", "warn"],
    cancelled: ["Cancelled", ""],
    empty: ["No match", ""],
  };

  const app = useApp();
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
    call("activity", { filter: { ...filter, before: null, after: null, limit } }),
  );

  const servers = $derived(app.status.value?.servers ?? []);
  const busy = $derived(servers.filter((server) => server.callsRunning > 0 && server.state !== "starting"));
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
</div>
<Notice kind="error" text={records.error} />
{#if records.value?.length}
  <Card flush>
    <table>
      <thead>
        <tr>
          <th class="time">Time</th><th class="host wide-only">Host</th><th>What</th><th
            class="figure number"
          >
            Duration
          </th><th class="outcome">Outcome</th>
        </tr>
      </thead>
      <tbody>
        {#each records.value as record (record.id)}
          {const [word, tone] = $derived(OUTCOMES[record.outcome])}
          <tr>
            <td class="muted">{moment(record.ended)}</td>
            <td class="wide-only">{app.hostName(record.host)}</td>
            <td>
              {#if record.kind !== "call"}<span class="muted">{KINDS[record.kind]}</span>{/if}
              <code>{[record.server, record.tool].filter(Boolean).join("/")}</code>
            </td>
            <td class="number">{duration(record.durationMs)}</td>
            <td class="outcome"><span class="tag {tone}">{word}</span></td>
          </tr>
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
    width: 116px;
  }
</style>
