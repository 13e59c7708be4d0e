<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Empty from "../../components/Empty.svelte";
  import Notice from "../../components/Notice.svelte";
  import RangePicker from "../../components/RangePicker.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import { duration, moment, percent, whole } from "../../lib/format";

  /** An error rate from here up is marked. */
  const WORRYING = 0.05;
  const app = useApp();
  const summary = new Query(["ledger"], () => call("summary", { days: app.days }));
  const called = $derived(
    summary.value?.servers.filter((server) => server.calls > 0).sort((a, b) => b.calls - a.calls),
  );
  const orDash = (value: number | null, format: (value: number) => string) =>
    value === null ? "–" : format(value);
</script>

<RangePicker />
<Notice kind="error" text={summary.error} />
{#if called?.length}
  <Card flush>
    <table>
      <thead>
        <tr>
          <th>Server</th>
          {#each ["Calls", "Error rate", "Median", "p95"] as title (title)}<th class="number">
              {title}
            </th>{/each}
          <th class="number last wide-only">Last call</th>
        </tr>
      </thead>
      <tbody>
        {#each called as server (server.name)}
          <tr>
            <td title={server.name}>{server.name}</td>
            <td class="number">{whole(server.calls)}</td>
            <td class={["number", { worrying: (server.errorRate ?? 0) >= WORRYING }]}>
              {orDash(server.errorRate, percent)}
            </td>
            <td class="number">{orDash(server.medianMs, duration)}</td>
            <td class="number">{orDash(server.p95Ms, duration)}</td>
            <td class="number muted wide-only">{orDash(server.lastCall, moment)}</td>
          </tr>
        {/each}
      </tbody>
    </table>
  </Card>
{:else if called}
  <Card>
    <Empty
      icon="activity"
      title="No calls in this range"
      text="Each server's error rate and speed show here once it is called."
    />
  </Card>
{/if}

<style>
  th.number {
    width: 88px;
  }

  th.last {
    width: 140px;
  }

  .worrying {
    color: var(--danger);
    font-weight: 600;
  }
</style>
