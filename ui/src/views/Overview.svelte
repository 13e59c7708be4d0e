<script lang="ts">
  import { useApp } from "../app.svelte";
  import { Query } from "../hub/query.svelte";
  import { call } from "../hub/shell";
  import Dashboard from "./overview/Dashboard.svelte";
  import Welcome from "./overview/Welcome.svelte";

  const app = useApp();
  // Asked for here, so that at launch it does not wait for the status.
  const report = new Query(["ledger"], async () => {
    const days = app.days;
    return { days, usage: await call("summary", { days }) };
  });
  const status = $derived(app.status.value);
  const isConnected = $derived(app.hosts.value?.some((host) => host.connected));
</script>

{#if status}
  {#if status.servers.length > 0 || status.problems.length > 0 || isConnected}
    <Dashboard {report} />
  {:else}
    <Welcome />
  {/if}
{/if}
