<script lang="ts">
  import Choice from "../../components/Choice.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Notice from "../../components/Notice.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { FarSide } from "../../hub/types";
  import Copyable from "./Copyable.svelte";

  const { port, onclose }: { port: number; onclose: () => void } = $props();
  const SIDES = [
    ["devcontainer", "Dev container"],
    ["docker", "Docker"],
    ["ssh", "SSH"],
    ["url", "This computer"],
  ] as const;
  let side = $state<FarSide>("devcontainer");
  const lines = new Query([], () => call("farSideLines", { side, port }));
</script>

<Dialog title="How to connect" wide error={lines.error} {onclose}>
  <Choice label="Where the agent is" options={SIDES} bind:value={side} />
  <p>First put a token in the variable <code>USHER_TOKEN</code>.</p>
  {#each lines.value?.steps ?? [] as { about, text } (about)}<Copyable label={about} {text} />{/each}
  {#if side !== "url"}
    <Notice
      kind="warning"
      text="The servers run on this computer, with your files and your network, and not where the agent is."
    />
  {/if}
</Dialog>
