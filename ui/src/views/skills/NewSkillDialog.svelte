<script lang="ts">
  import Dialog from "../../components/Dialog.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import { toasts } from "../../lib/toasts.svelte";

  const { onclose }: { onclose: () => void } = $props();
  const saving = new Task();
  const skill = $state({ name: "", description: "", body: "" });

  async function save() {
    toasts.show({ text: `Saved ${await call("createSkill", { ...skill })}` });
    onclose();
  }
</script>

<Dialog title="New skill" wide error={saving.error} {onclose} onsubmit={() => saving.run(save)}>
  <label class="field">Name <input required bind:value={skill.name} placeholder="release-notes" /></label>
  <label class="field">
    Description
    <input
      required
      bind:value={skill.description}
      placeholder="Write release notes. Use before a version ships."
    />
    <small>The agent chooses by this alone, so say when to use the skill.</small>
  </label>
  <label class="field">Instructions <textarea required rows="8" bind:value={skill.body}></textarea></label>
  {#snippet actions()}
    <button type="button" onclick={onclose}>Cancel</button>
    <button class="primary" disabled={saving.isBusy}>Create</button>
  {/snippet}
</Dialog>
