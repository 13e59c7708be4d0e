<!-- @component A server's switches, and the tools that the user has allowed for good. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Switch from "../../components/Switch.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { ServerInfo } from "../../hub/types";
  import { attempt } from "../../lib/toasts.svelte";
  import { adjust } from "../servers/adjust";
  import { describe, keyOf } from "../servers/places";

  const { info }: { info: ServerInfo } = $props();
  const app = useApp();
  const { name, controls } = $derived(info);
  const approvals = new Query(["catalog"], () => call("approvals"));
  const own = $derived(
    approvals.value?.filter(({ server }) => server.toLowerCase() === name.toLowerCase()) ?? [],
  );

  const SWITCHES = [
    ["readOnly", "Read-only", "Hide and refuse every tool that is not marked read-only."],
    ["askDestructive", "Ask before destructive tools", "Any tool that is not marked as harmless."],
    ["locked", "Review changed tools first", "Hold back new and changed tools until you accept them."],
  ] as const;
</script>

<Card title="Permissions" flush>
  <ul class="rows">
    {#each SWITCHES as [guard, label, about] (guard)}
      <li class="line">
        <Switch
          {label}
          isOn={controls[guard]}
          onchange={(isOn: boolean) => attempt(adjust(name, { kind: "guard", guard, isOn }))}
        />
        <div class="grow">
          <p>{label}</p>
          <small>{about}</small>
        </div>
      </li>
      {#each info.guards.filter((other) => other.guard === guard) as { place } (keyOf(place))}
        {const text = $derived(`${label} in ${describe(place, (id) => app.hostName(id))}`)}
        <li class="line" title={place.project}>
          <Switch
            label={text}
            isOn
            onchange={(isOn: boolean) => attempt(adjust(name, { kind: "guard", guard, isOn }, place))}
          />
          <p class="grow clip">{text}</p>
        </li>
      {/each}
    {/each}
    <li class="line">
      <Switch
        label="Record arguments"
        isOn={controls.recordArguments}
        onchange={(isOn: boolean) => attempt(adjust(name, { kind: "recordArguments", isOn }))}
      />
      <div class="grow">
        <p>Record arguments</p>
        <small>Keep what agents send it in Activity, with credentials taken out.</small>
      </div>
    </li>
    {#each own as { server, tool, rule }, position (position)}
      <li class="line">
        <code class="clip">{tool}</code>
        <span class="grow muted clip">is always allowed, despite <code>{rule}</code></span>
        <button
          aria-label="Ask again about {tool}"
          onclick={() => attempt(call("revokeApprovals", { server, tool }))}
        >
          Ask again
        </button>
      </li>
    {/each}
  </ul>
</Card>
