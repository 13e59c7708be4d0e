<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import ExportDialog from "./ExportDialog.svelte";

  const app = useApp();
  let isExporting = $state(false);
</script>

<Card
  title="Another computer"
  about="One file, locked with a passphrase, carries your servers, rules, secrets, teams and skills."
>
  {#snippet actions()}
    <button onclick={() => (isExporting = true)}>Export</button>
    <button onclick={() => (app.isUnpacking = true)}>Unpack an export</button>
  {/snippet}
</Card>
{#if isExporting}<ExportDialog onclose={() => (isExporting = false)} />{/if}
