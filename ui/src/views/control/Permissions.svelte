<!-- @component A server's switches, and the tools that the user has allowed for good. -->
<script lang="ts">
  import Card from "../../components/Card.svelte";
  import Switch from "../../components/Switch.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { ServerInfo } from "../../hub/types";
  import { attempt } from "../../lib/toasts.svelte";

  const { info }: { info: ServerInfo } = $props();
  const { name, controls } = $derived(info);
  const waivers = new Query(["approvals", "catalog"], () => call("waivers"));
  const allowed = $derived(waivers.value?.filter(({ server }) => server === name.toLowerCase()) ?? []);

  const SWITCHES = [
    ["readOnly", "Read-only", "Hide and refuse every tool that is not marked read-only."],
    ["askDestructive", "Ask before destructive tools", "Any tool that is not marked as harmless."],
    ["locked", "Lock its tools", "Hold back new and changed tools until you have reviewed them."],
  ] as const;
</script>

<Card title="Permissions" flush>
  <ul class="rows">
    {#each info.isEditable ? SWITCHES : [] as [key, label, about] (key)}
      <li class="line">
        <Switch
          {label}
          isOn={controls[key]}
          onchange={(isOn: boolean) =>
            attempt(call("setControls", { name, controls: { ...controls, [key]: isOn } }))}
        />
        <div class="grow">
          <p>{label}</p>
          <small>{about}</small>
        </div>
      </li>
    {:else}
      <li class="muted">Its team's catalog sets its rules.</li>
    {/each}
    {#each allowed as { server, tool, rule }, position (position)}
      <li class="line">
        <code class="clip">{tool}</code>
        <span class="grow muted clip">is always allowed, despite <code>{rule}</code></span>
        <button
          aria-label="Ask again about {tool}"
          onclick={() => attempt(call("revokeWaivers", { server, tool }))}
        >
          Ask again
        </button>
      </li>
    {/each}
  </ul>
</Card>
