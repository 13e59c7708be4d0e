<!-- @component Sets the named secret, or with no name a new one. -->
<script lang="ts">
  import { call } from "../hub/shell";
  import { Task } from "../hub/task.svelte";
  import { toasts } from "../lib/toasts.svelte";
  import Dialog from "./Dialog.svelte";

  const { name, onclose, onsaved }: { name?: string; onclose: () => void; onsaved?: () => void } = $props();
  const saving = new Task();
  let typedName = $state("");
  let value = $state("");
  const chosenName = $derived(name ?? typedName.trim());

  async function save() {
    const { replaced, notice } = await call("setSecret", { name: chosenName, value });
    const stale = replaced ? " Servers that are running keep the old value until you reload." : "";
    const action = replaced ? { label: "Reload", run: () => call("reload") } : undefined;
    toasts.show({ text: `Saved ${chosenName}.${stale} ${notice ?? ""}`, action });
    onsaved?.();
    onclose();
  }
</script>

<Dialog
  title={name ? `Set ${name}` : "Add a secret"}
  error={saving.error}
  {onclose}
  onsubmit={() => saving.run(save)}
>
  {#if !name}
    <label class="field">Name <input required bind:value={typedName} placeholder="github-token" /></label>
  {/if}
  <label class="field">
    Value
    <input required type="password" bind:value />
    <small>
      Usher never shows it again. A server gets it as <code>{`\${secret:${chosenName || "NAME"}}`}</code>.
    </small>
  </label>
  {#snippet actions()}
    <button type="button" onclick={onclose}>Cancel</button>
    <button class="primary" disabled={saving.isBusy}>Save</button>
  {/snippet}
</Dialog>
