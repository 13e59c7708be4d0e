<script lang="ts">
  import { useApp } from "../app.svelte";
  import Choice from "./Choice.svelte";

  const app = useApp();
  const RANGES = [
    [1, "Today"],
    [7, "7 days"],
    [30, "30 days"],
    [90, "90 days"],
  ] as const;
</script>

<Choice label="Range" options={RANGES} bind:value={app.days} />
