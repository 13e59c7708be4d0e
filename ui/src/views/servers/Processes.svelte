<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Path from "../../components/Path.svelte";
  import { watchMemory } from "../../hub/memory";
  import type { ServerInfo, ServerStatus } from "../../hub/types";
  import { bytes } from "../../lib/format";
  import Sharing from "../control/Sharing.svelte";

  const { server, info }: { server: ServerStatus; info: ServerInfo } = $props();
  const app = useApp();
  const memory = watchMemory();
</script>

<Card title="Running now">
  <div class="stack tight">
    {#each server.copies as { host, project, pid }, position (position)}
      {const size = $derived(pid === null ? undefined : memory.value?.servers[pid])}
      <div class="line">
        <span class="clip">{app.hostName(host)}</span>
        <div class="grow muted"><Path path={project} /></div>
        <small class="number">{pid !== null ? `pid ${pid}` : info.isRemote ? "remote" : "starting"}</small>
        {#if size}<span class="number">{bytes(size)}</span>{/if}
      </div>
    {:else}
      <p class="muted">No session is running it, so it takes no memory.</p>
    {/each}
  </div>
  {#if !info.isRemote}<Sharing {server} {info} memory={memory.value} />{/if}
</Card>
