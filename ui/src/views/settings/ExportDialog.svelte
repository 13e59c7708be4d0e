<script lang="ts">
  import Dialog from "../../components/Dialog.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import { call, chooseFile } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { Exported } from "../../hub/types";
  import { count, list } from "../../lib/format";
  import { counts } from "./counts";
  import PathField from "./PathField.svelte";

  const { onclose }: { onclose: () => void } = $props();
  const task = new Task();
  const name = `usher-${new Date().toISOString().slice(0, 10)}.age`;
  let path = $state(`~/${name}`);
  let passphrase = $state("");
  let again = $state("");
  let leaving = $state(false);
  let done = $state.raw<Exported>();

  async function save() {
    if (passphrase !== again) throw new Error("The two passphrases differ.");
    done = await call("export", { path: path.trim(), passphrase, leaving });
  }
</script>

<Dialog title="Export" error={task.error} {onclose} onsubmit={() => (done ? onclose() : task.run(save))}>
  {#if done}
    {const more = $derived(
      counts({
        secret: done.secrets,
        "sign-in": done.signIns,
        team: done.teams,
        skill: done.skills,
      }),
    )}
    <Notice kind="success" text="Exported {list([count(done.servers, 'server'), ...more])} to {done.path}." />
    {#if done.signInsLeft.length}
      <Notice text="Sign in again on the other computer to {list(done.signInsLeft)}." />
    {/if}
    {#each done.notes as note, position (position)}<Notice text={note} />{/each}
    <p>On the other computer, choose Unpack an export, on the first screen or in Settings.</p>
  {:else}
    <PathField label="File" required bind:value={path} choose={() => chooseFile(name)} />
    <label class="field">
      Passphrase
      <input required type="password" bind:value={passphrase} />
      <small>It is all that guards your secrets in the file, and nothing can open the file without it.</small>
    </label>
    <label class="field">The same again <input required type="password" bind:value={again} /></label>
    <div class="stack tight">
      <label class="check"><input type="checkbox" bind:checked={leaving} /> I am leaving this computer</label>
      <small>Then every sign-in goes along. A provider may end one that two computers use.</small>
    </div>
  {/if}
  {#snippet actions()}
    {#if !done}<button type="button" onclick={onclose}>Cancel</button>{/if}
    <button class="primary" disabled={task.isBusy}>
      {#if task.isBusy}<Icon name="working" />{/if}{done ? "Done" : "Save export"}
    </button>
  {/snippet}
</Dialog>
