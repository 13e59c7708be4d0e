<!-- @component An update that was not taken unasked, why, and what it changes. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Notice from "../../components/Notice.svelte";
  import { call } from "../../hub/shell";
  import type { PackageStatus } from "../../hub/types";
  import ChangeList from "../control/ChangeList.svelte";

  const { name, waiting }: { name: string; waiting: NonNullable<PackageStatus["waiting"]> } = $props();
  const app = useApp();
  const { version, revision, isBroken, reasons, changes } = $derived(waiting);
</script>

<Card title={isBroken ? `${version} was not taken` : `${version} waits for you`}>
  {#snippet actions()}
    <button
      class={{ primary: !isBroken }}
      disabled={app.packageWork.has(name)}
      onclick={() => app.workOnPackages(name, "Updating…", call("acceptUpdate", { name, revision }))}
    >
      {isBroken ? "Try again" : `Update to ${version}`}
    </button>
  {/snippet}
  {#each reasons as reason (reason)}<Notice kind="warning" text={reason} />{/each}
  {#if changes.length}<div class="stack changes"><ChangeList {changes} /></div>{/if}
</Card>

<style>
  .changes {
    max-height: 260px;
    overflow-y: auto;
  }
</style>
