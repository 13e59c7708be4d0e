<script lang="ts">
  import { onMount } from "svelte";

  import { useApp } from "../../app.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { ServerForm } from "../../hub/types";
  import { attempt } from "../../lib/toasts.svelte";
  import { remark } from "./adjust";
  import { finished } from "./form";
  import ServerFields from "./ServerFields.svelte";

  const { name, onclose }: { name: string; onclose: () => void } = $props();
  const app = useApp();
  const task = new Task();
  let form = $state<ServerForm>();
  let isRemote = $state(false);

  onMount(() => {
    void task.run(async () => {
      form = await call("serverForm", { name });
      isRemote = form.url !== "";
    });
  });

  async function save() {
    if (!form) return;
    const saved = finished(form, isRemote);
    const isOn = app.status.value?.servers.some((server) => server.name === name && server.state !== "off");
    const status = app.servers.value?.find((info) => info.name === name)?.package;
    // The edit may remove what kept it from being locked.
    const mayLock = Boolean(status?.version ?? status?.refusal);
    remark(await call("saveServer", { replacing: name, form: saved }));
    if (app.server !== undefined) app.go("Servers", saved.name);
    if (isOn) void app.setUp(saved.name, mayLock);
    onclose();
  }
</script>

<Dialog title="Edit {name}" wide error={task.error} {onclose} onsubmit={() => task.run(save)}>
  {#if form}<ServerFields bind:form bind:isRemote />{/if}
  {#snippet actions()}
    <span class="grow">
      <button type="button" class="link" onclick={() => attempt(call("openCatalog"))}>
        Open the catalog for every setting
      </button>
    </span>
    <button type="button" onclick={onclose}>Cancel</button>
    <button class="primary" disabled={task.isBusy || !form}>Save</button>
  {/snippet}
</Dialog>
