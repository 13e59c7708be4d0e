<!-- @component Says that something of a team's or a project's waits to be accepted, and leads there. -->
<script lang="ts">
  import { useApp } from "../app.svelte";
  import { list } from "../lib/format";
  import Notice from "./Notice.svelte";

  const { matches }: { matches: (name: string) => boolean } = $props();
  const app = useApp();
  const held = $derived(app.held.value?.filter(({ name }) => matches(name)) ?? []);
  const names = $derived(list(held.map(({ name }) => `“${name}”`)));
</script>

{#if held.length}
  <Notice kind="warning" text="{names} will not be used until you accept what is new or changed.">
    <button aria-label="Review {names}" onclick={() => app.go(held[0]?.isFromTeam ? "Teams" : "Hosts")}>
      Review
    </button>
  </Notice>
{/if}
