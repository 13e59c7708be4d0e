<script lang="ts">
  import { useApp } from "../app.svelte";
  import Dashboard from "./overview/Dashboard.svelte";
  import Welcome from "./overview/Welcome.svelte";

  const app = useApp();
  const status = $derived(app.status.value);
  const isConnected = $derived(app.hosts.value?.some((host) => host.connected));
</script>

{#if status}
  {#if status.servers.length > 0 || status.problems.length > 0 || isConnected}
    <Dashboard />
  {:else}
    <Welcome />
  {/if}
{/if}
