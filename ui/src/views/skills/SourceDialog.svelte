<script lang="ts">
  import Choice from "../../components/Choice.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import { callUntil, chooseFolder } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import { attempt, toasts } from "../../lib/toasts.svelte";

  const { onclose }: { onclose: () => void } = $props();
  const KINDS = [
    ["directory", "Folder"],
    ["git", "Git repository"],
    ["http", "Web index"],
  ] as const;
  const EXAMPLES = {
    directory: "~/skills",
    git: "https://github.com/anthropics/skills.git",
    http: "https://example.com/skills/index.json",
  };
  const saving = new Task();
  let kind = $state<keyof typeof EXAMPLES>("directory");
  let place = $state("");
  let reference = $state("");
  let secret = $state("");

  async function save(signal: AbortSignal) {
    const source = {
      place,
      kind,
      id: null,
      credential: null,
      reference: (kind === "git" && reference.trim()) || null,
    };
    const id = await callUntil(signal, "addSkillSource", {
      source,
      secret: kind === "directory" ? null : secret,
    });
    toasts.show({ text: `Added ${id}.` });
    onclose();
  }
</script>

<Dialog title="Add a source of skills" error={saving.error} {onclose} onsubmit={() => saving.run(save)}>
  <div class="line"><Choice label="Kind" options={KINDS} bind:value={kind} /></div>
  <label class="field">
    {kind === "directory" ? "Path" : "Address"}
    <input required bind:value={place} placeholder={EXAMPLES[kind]} />
  </label>
  {#if kind === "directory"}
    <div class="line">
      <button
        type="button"
        onclick={() => attempt(chooseFolder().then((folder) => (place = folder ?? place)))}
      >
        Choose a folder
      </button>
    </div>
  {:else}
    {#if kind === "git"}
      <label class="field">
        Branch or tag <input bind:value={reference} placeholder="The default branch" />
      </label>
    {/if}
    <label class="field">
      {kind === "git" ? "Token" : "Authorization header"}
      <input type="password" bind:value={secret} placeholder="Optional" />
      <small>
        It is kept with your secrets. {kind === "git" ? "Without one, git uses its own credentials." : ""}
      </small>
    </label>
  {/if}
  {#snippet actions()}
    <button type="button" onclick={onclose}>Cancel</button>
    <button class="primary" disabled={saving.isBusy}>{saving.isBusy ? "Fetching…" : "Add"}</button>
  {/snippet}
</Dialog>
