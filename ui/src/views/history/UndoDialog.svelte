<script lang="ts">
  import Dialog from "../../components/Dialog.svelte";
  import Notice from "../../components/Notice.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import { undo } from "./undo";

  const { id, onclose }: { id: number; onclose: () => void } = $props();
  const plan = new Query([], () => call("planUndo", { id }));
  const task = new Task();
</script>

<Dialog
  title="Undo change {id}?"
  error={task.error ?? plan.error}
  {onclose}
  onsubmit={() => task.run(() => undo(id).then(onclose))}
>
  {#if plan.value}
    {#if plan.value.actions.length}
      <p>To undo “{plan.value.change.title}”, Usher will do this, which you can undo in turn:</p>
      <ul>
        {#each plan.value.actions as action, at (at)}<li>{action}</li>{/each}
      </ul>
    {:else}
      <p>Later changes have taken it back already, so it is only marked as undone.</p>
    {/if}
    {#each plan.value.notes as text, at (at)}<Notice kind="info" {text} />{/each}
    {#each plan.value.problems as text, at (at)}<Notice kind="warning" {text} />{/each}
  {/if}
  {#snippet actions()}
    <button type="button" onclick={onclose}>Cancel</button>
    <button class="primary" disabled={!plan.value || !!plan.error || task.isBusy}>Undo</button>
  {/snippet}
</Dialog>

<style>
  ul {
    list-style: disc;
    overflow-wrap: anywhere;
    padding-inline-start: 20px;
  }
</style>
