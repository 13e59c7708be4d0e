<!-- @component One skill as it is written, to read before trusting or pinning it. -->
<script lang="ts">
  import Dialog from "../../components/Dialog.svelte";
  import Notice from "../../components/Notice.svelte";
  import Path from "../../components/Path.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { SkillRow } from "../../hub/types";
  import { count } from "../../lib/format";

  const { skill, onchange, onclose }: { skill: SkillRow; onchange: () => void; onclose: () => void } =
    $props();
  const content = new Query([], () => call("readSkill", { folder: skill.folder }));
  const pinning = new Task();
  const unpin = () => pinning.run(() => call("unpinSkill", { name: skill.name }));

  /** The hub refuses if the files are no longer those that are shown, and then they are shown afresh. */
  async function pin(digest: string) {
    await pinning.run(() => call("pinSkill", { name: skill.name, digest }));
    content.refresh();
    onchange();
  }
</script>

<Dialog title={skill.name} wide error={pinning.error ?? content.error} {onclose}>
  <div class="muted"><Path path={skill.folder} /></div>
  <Notice
    kind="warning"
    text={skill.remark && `${skill.standing === "served" ? "Served, but" : "Not served:"} ${skill.remark}`}
  />
  {#each skill.advice as advice, position (position)}<Notice text={advice} />{/each}
  {#if content.value}
    <pre>{content.value.text}</pre>
    <details>
      <summary>{count(content.value.files.length, "file")}</summary>
      <pre>{content.value.files.join("\n")}</pre>
    </details>
  {/if}
  {#snippet actions()}
    {#if skill.standing !== "shadowed"}
      <small class="grow">A pinned skill is served only while its files are as they are now.</small>
      {#if skill.pinned}
        <button type="button" disabled={pinning.isBusy} onclick={unpin}>Unpin</button>
      {/if}
      {#if content.value?.digest && (!skill.pinned || skill.remark)}
        {const digest = $derived(content.value.digest)}
        <button type="button" disabled={pinning.isBusy} onclick={() => pin(digest)}>
          {skill.pinned ? "Pin again" : "Pin"}
        </button>
      {/if}
    {/if}
    <button type="button" class="primary" onclick={onclose}>Done</button>
  {/snippet}
</Dialog>
