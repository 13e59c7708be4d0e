<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import { watchMemory } from "../../hub/memory";
  import type { Benefit, Usage } from "../../hub/types";
  import { bytes, compact, duration, percent, sum, whole } from "../../lib/format";

  interface Figure {
    label: string;
    value: string;
    note: string;
    isLoss?: boolean;
  }

  /** `lead` has a card of its own. */
  const { usage, lead }: { usage: Usage; lead: Benefit } = $props();
  const app = useApp();
  const memory = watchMemory();

  const { total, sleep } = $derived(usage);
  const servers = $derived(app.status.value?.servers ?? []);
  const running = $derived(servers.filter((server) => server.copies.length > 0).length);
  const inUse = $derived(
    sum(Object.values({ ...memory.value?.servers, ...memory.value?.relays }).map(Number)),
  );

  function change(saved: number, figure: (value: number) => string) {
    const value = saved === 0 ? "No change" : `${figure(Math.abs(saved))} ${saved < 0 ? "more" : "less"}`;
    return { value, isLoss: saved < 0 };
  }

  const UNMEASURED = { value: "–", note: "not measured yet" };
  const benefits = $derived<Record<Benefit, Figure>>({
    tokens: { label: "Tokens", note: "per request", ...change(total.freedPerRequest, compact) },
    memory: {
      label: "Memory",
      ...(sleep ? { note: "per session", ...change(sleep.freedBytes, bytes) } : UNMEASURED),
    },
    startUp: {
      label: "Start-up",
      ...(sleep?.slowest
        ? { note: `no wait for “${sleep.slowest.name}”`, ...change(sleep.slowest.startMs, duration) }
        : sleep
          ? { value: "No change", note: "most sessions use every server" }
          : UNMEASURED),
    },
  });
  const troubles = $derived([
    total.errors ? `${percent(total.errors / total.calls)} failed` : "none failed",
    ...(total.refused ? [`${whole(total.refused)} refused`] : []),
  ]);
  const figures = $derived<Figure[]>([
    ...Object.entries(benefits).flatMap(([benefit, figure]) => (benefit === lead ? [] : [figure])),
    { label: "Tool calls", value: whole(total.calls), note: troubles.join(", ") },
    {
      label: "Servers running",
      value: `${running} of ${servers.length}`,
      note: inUse ? `${bytes(inUse)} in use, with relays` : "",
    },
  ]);
</script>

<div class="figures">
  {#each figures as { label, value, note, isLoss } (label)}
    <Card>
      <dl>
        <dt class="muted">{label}</dt>
        <dd class={["value", { loss: isLoss }]}>{value}</dd>
        <dd class="clip" title={note}><small>{note}</small></dd>
      </dl>
    </Card>
  {/each}
</div>

<style>
  .figures {
    display: grid;
    gap: 14px;
    grid-template-columns: repeat(4, minmax(0, 1fr));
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

  .loss {
    color: var(--warning);
  }

  @media (width < 960px) {
    .figures {
      grid-template-columns: repeat(2, minmax(0, 1fr));
    }
  }
</style>
