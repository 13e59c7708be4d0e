<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import { watchMemory } from "../../hub/memory";
  import type { Summary } from "../../hub/types";
  import { bytes, compact, count, percent, sum, whole } from "../../lib/format";

  const { summary }: { summary: Summary } = $props();
  const app = useApp();
  const memory = watchMemory();

  const { total } = $derived(summary);
  const servers = $derived(app.status.value?.servers ?? []);
  const running = $derived(servers.filter((server) => server.copies.length > 0).length);
  const inServers = $derived(sum(Object.values(memory.value?.servers ?? {}).map(Number)));
  const inRelays = $derived(sum(Object.values(memory.value?.relays ?? {}).map(Number)));
  const figures = $derived([
    ["Tokens saved", compact(total.freed), "counted once per session"],
    [
      "Tool calls",
      whole(total.calls),
      total.errors ? `${percent(total.errors / total.calls)} failed` : "none failed",
    ],
    [
      "Servers running",
      `${running} of ${servers.length}`,
      `${count(app.status.value?.sessions.length ?? 0, "session")} open`,
    ],
    ["Memory in use", memory.value ? bytes(inServers + inRelays) : "–", `${bytes(inRelays)} of it in relays`],
  ]);
</script>

<div class="figures">
  {#each figures as [label, value, note] (label)}
    <Card>
      <dl>
        <dt class="muted">{label}</dt>
        <dd class="value">{value}</dd>
        <dd><small>{note}</small></dd>
      </dl>
    </Card>
  {/each}
</div>

<style>
  .figures {
    display: grid;
    gap: 14px;
    grid-template-columns: repeat(4, 1fr);
  }

  dl {
    margin: -3px 0;
  }

  .value {
    font-size: 21px;
    font-weight: 600;
    letter-spacing: -0.01em;
    line-height: 1.3;
  }

  @media (width < 960px) {
    .figures {
      grid-template-columns: 1fr 1fr;
    }
  }
</style>
