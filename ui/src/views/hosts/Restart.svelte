<!-- @component Which hosts must restart for a change that has been made. -->
<script lang="ts">
  import Notice from "../../components/Notice.svelte";
  import type { Plan } from "../../hub/types";
  import { list } from "../../lib/format";

  const { plan }: { plan: Plan } = $props();
  const names = (needsRestart: boolean) =>
    plan.hosts.filter((host) => host.needsRestart === needsRestart).map(({ name }) => name);
  const [running, closed] = $derived([names(true), names(false)]);
</script>

{#if running.length}<Notice kind="warning" text="Restart {list(running)} to use the new settings." />{/if}
{#if closed.length}<Notice text="{list(closed)} will use the new settings from the next start." />{/if}
