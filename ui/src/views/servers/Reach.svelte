<!-- @component Which hosts see a server, and the projects in which that differs. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Path from "../../components/Path.svelte";
  import type { Adjustment, ServerInfo, Place } from "../../hub/types";
  import { attempt } from "../../lib/toasts.svelte";
  import { adjust } from "./adjust";
  import { describe, isOnIn, keyOf } from "./places";

  const { info, hosts }: { info: ServerInfo; hosts: string[] } = $props();
  const app = useApp();
  const inProjects = $derived(info.switches.filter(({ place }) => place.project !== null));

  /** A box shows what the catalog says, so it changes only once that has. */
  function set(event: Event, adjustment: Adjustment, place?: Place) {
    event.preventDefault();
    attempt(adjust(info.name, adjustment, place));
  }
</script>

{#snippet box(place: Place, isOn: boolean, text: string)}
  <label class="check" title={place.project}>
    <input
      type="checkbox"
      checked={isOn}
      onclick={(event) => set(event, { kind: "enable", isOn: !isOn }, place)}
    />{text}
  </label>
{/snippet}

<Card title="Hosts that see it">
  <div class="line wrap hosts">
    {#each hosts as host (host)}{@render box(
        { host, project: null },
        isOnIn(info, host),
        app.hostName(host),
      )}{/each}
    {#if info.isEditable}
      <label class="check">
        <input
          type="checkbox"
          checked={!info.hosts}
          onclick={(event) => set(event, { kind: "listHosts", hosts: info.hosts ? null : hosts })}
        />Hosts that you connect later
      </label>
    {/if}
  </div>
  {#if inProjects.length}
    <div class="line wrap hosts">
      {#each inProjects as { place, isOn } (keyOf(place))}
        {@render box(place, isOn, `In ${describe(place, (id) => app.hostName(id))}`)}
      {/each}
    </div>
  {/if}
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
