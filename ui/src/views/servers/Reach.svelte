<!-- @component Which hosts see a server. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Path from "../../components/Path.svelte";
  import { call } from "../../hub/shell";
  import type { ServerInfo } from "../../hub/types";
  import { attempt } from "../../lib/toasts.svelte";

  const { info }: { info: ServerInfo } = $props();
  const app = useApp();
  const connected = $derived(app.hosts.value?.filter((host) => host.connected).map(({ id }) => id) ?? []);
  const choices = $derived([...new Set([...connected, ...(info.hosts ?? [])])]);
  const chosen = $derived(info.hosts ?? choices);

  /** A box shows what the catalog says, so it changes only once that has. */
  function set(event: Event, hosts: string[] | null) {
    event.preventDefault();
    attempt(call("setHosts", { name: info.name, hosts }));
  }
</script>

<Card title="Hosts that see it">
  <div class="line wrap hosts">
    <label class="check">
      <input
        type="checkbox"
        checked={!info.hosts}
        onclick={(event) => set(event, info.hosts ? null : choices)}
      />Every host
    </label>
    {#each choices as id (id)}
      {const sees = $derived(chosen.includes(id))}
      <label class="check">
        <input
          type="checkbox"
          checked={sees}
          onclick={(event) => set(event, sees ? chosen.filter((other) => other !== id) : [...chosen, id])}
        />
        {app.hostName(id)}
      </label>
    {/each}
  </div>
  {#if info.projects}
    <div class="muted">
      <small>Only in these projects</small>
      {#each info.projects as path, position (position)}<Path {path} />{/each}
    </div>
  {/if}
</Card>

<style>
  .hosts {
    column-gap: 16px;
  }
</style>
