<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Bars from "../../charts/Bars.svelte";
  import Columns from "../../charts/Columns.svelte";
  import { calendar } from "../../charts/scale";
  import Card from "../../components/Card.svelte";
  import type { Group, ServerUse, Usage } from "../../hub/types";
  import { count, day, whole } from "../../lib/format";

  const { summary, days }: { summary: Usage; days: number } = $props();
  const app = useApp();

  const details = ({ freed, freedPerRequest, sessions, calls }: Group | ServerUse) => [
    `${count(Math.abs(freed), "token")} ${freed < 0 ? "more" : "saved"}`,
    `${whole(Math.abs(freedPerRequest))} per request`,
    `${count(sessions, "session")}, ${count(calls, "call")}`,
  ];
  const bar = (name: string, part: Group | ServerUse) => ({
    name,
    value: part.freed,
    details: details(part).join("; "),
  });
  const columns = $derived(
    calendar(summary.since, days).map(({ key, date }) => {
      const found = summary.days.find((group) => group.name === key);
      return {
        label: day(date),
        value: found?.freed ?? 0,
        details: found ? details(found) : ["No sessions"],
      };
    }),
  );
</script>

{#if days > 1}
  <Card title="Net savings over time" about="Tokens saved each day, after Usher's own tools and turns">
    <Columns label="Net savings by day" {columns} />
  </Card>
{/if}
<div class="columns">
  <Card title="Savings by host">
    <Bars bars={summary.hosts.map((host) => bar(app.hostName(host.name), host))} />
  </Card>
  <Card title="Savings by server">
    <Bars bars={summary.servers.map((server) => bar(server.name, server))} />
  </Card>
</div>
