<script lang="ts">
  import { onMount } from "svelte";

  import { useApp } from "../app.svelte";
  import Card from "../components/Card.svelte";
  import Empty from "../components/Empty.svelte";
  import Heading from "../components/Heading.svelte";
  import Notice from "../components/Notice.svelte";
  import type { HostStatus } from "../hub/types";
  import { count } from "../lib/format";
  import HeldServers from "./hosts/HeldServers.svelte";
  import HostRow from "./hosts/HostRow.svelte";
  import { importable } from "./hosts/importable";
  import ProjectPicker from "./hosts/ProjectPicker.svelte";

  const app = useApp();
  onMount(app.hosts.refresh);
  const isHere = (host: HostStatus) => host.installed || host.files.length > 0 || host.canRestore;
  const found = $derived(app.hosts.value?.filter(isHere));
  const others = $derived(app.hosts.value?.filter((host) => !isHere(host)) ?? []);
</script>

<Heading title="Hosts" about="The AI tools on this computer, and whether they go through Usher.">
  <ProjectPicker />
  {#if (found?.filter((host) => importable(host).length > 0).length ?? 0) > 1}
    <button class="primary" onclick={() => app.startImport({})}>Import all</button>
  {/if}
</Heading>
<Notice kind="error" text={app.hosts.error} />
<HeldServers />
{#if found}
  <Card flush>
    <ul class="rows">
      {#each found as host (host.id)}
        <li><HostRow {host} /></li>
      {:else}
        <li>
          <Empty
            icon="hosts"
            title="No AI host was found"
            text="Install one and open it once, and it will show here."
          />
        </li>
      {/each}
    </ul>
  </Card>
  {#if others.length}
    <details>
      <summary>{count(others.length, "more supported host")} not found here</summary>
      <div class="line wrap others">
        {#each others as { id, name } (id)}
          <button onclick={() => app.startImport({ hosts: [id], connectOnly: true })}>Connect {name}</button>
        {/each}
      </div>
    </details>
  {/if}
{/if}

<style>
  .others {
    margin-top: 10px;
  }
</style>
