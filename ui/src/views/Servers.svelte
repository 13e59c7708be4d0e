<script lang="ts">
  import { useApp } from "../app.svelte";
  import ServerList from "./servers/ServerList.svelte";
  import ServerPage from "./servers/ServerPage.svelte";

  const app = useApp();
</script>

{#if app.server === undefined}<ServerList />{:else}<ServerPage name={app.server} />{/if}
