<!-- @component What Usher did to one of tokens, memory and start-up time, in an average session. -->
<script lang="ts">
  import type { Snippet } from "svelte";

  import Comparison from "../../charts/Comparison.svelte";
  import Card from "../../components/Card.svelte";
  import type { Benefit, Usage } from "../../hub/types";
  import { count, duration, whole } from "../../lib/format";

  const { usage, benefit, ...rest }: { usage: Usage; benefit: Benefit; actions?: Snippet } = $props();
  const { total, sleep } = $derived(usage);
  const each = (tokens: number) => Math.round(tokens / total.sessions);
  const average = $derived(`The average of ${count(total.sessions, "session")}`);
</script>

{#if benefit === "memory" && sleep}
  {const left = $derived(sleep.unmeasured ? `. Not measured yet: ${count(sleep.unmeasured, "server")}` : "")}
  <Card
    title="Memory per session"
    about="A host starts every server. With Usher a session left {count(
      Math.round(sleep.servers),
      'server',
    )} asleep, on average{left}"
    {...rest}
  >
    <Comparison
      isMemory
      without={[["in those servers", sleep.serverBytes]]}
      through={[["in relays", sleep.relayBytes]]}
    />
  </Card>
{:else if benefit === "startUp" && sleep?.slowest}
  <Card
    title="Start-up"
    about="Usher gives a host its tools from the cache, and starts a server when it is called"
    {...rest}
  >
    <p>
      <strong>{duration(sleep.slowest.startMs)} less</strong><br />
      <span class="muted">
        That is how long {sleep.slowest.name} took to start. Most sessions never needed it.
      </span>
    </p>
  </Card>
{:else}
  {const deferring = $derived(
    total.deferringSessions ? `, ${whole(total.deferringSessions)} in hosts that defer tools` : "",
  )}
  <Card title="Context per request" about="{average}{deferring}" {...rest}>
    <Comparison
      without={[
        ["for tools", each(total.baseline)],
        ["of results kept out", each(Math.max(0, total.keptOut))],
      ]}
      through={[
        ["for tools", each(total.resting)],
        ["for answers", each(total.discovery + Math.max(0, -total.keptOut))],
        ["for extra turns (est.)", each(total.turnCost)],
      ]}
    />
  </Card>
{/if}

<style>
  strong {
    color: var(--accent);
    font-size: 30px;
    font-weight: 650;
    letter-spacing: -0.02em;
    line-height: 1.15;
  }
</style>
