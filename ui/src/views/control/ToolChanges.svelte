<!-- @component The servers that have changed what they tell the agent, each with its diff to review. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Notice from "../../components/Notice.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { ChangedServer } from "../../hub/types";
  import { count } from "../../lib/format";
  import { toasts } from "../../lib/toasts.svelte";
  import ChangeList from "./ChangeList.svelte";

  /** With `only`, for that server's page. */
  const { only }: { only?: string } = $props();
  const { toolChanges } = useApp();
  const changed = $derived(
    toolChanges.value?.filter(({ name }) => only === undefined || name.toLowerCase() === only.toLowerCase()),
  );
  const task = new Task();
  /** A copy, so that what is accepted is what was read even if more changes arrive. */
  let open = $state.raw<ChangedServer>();

  const accept = ({ id, name, changes }: ChangedServer) =>
    task.run(async () => {
      const fingerprints = changes.map((change) => change.fingerprint);
      await call("acceptChanges", { id, fingerprints });
      open = undefined;
      toasts.show({ text: `Accepted the changes of ${name}.` });
    });
</script>

<Notice kind="error" text={toolChanges.error} />
{#if changed?.length}
  <Card title="Changed tools" about="An update can rewrite what the agent is told." flush>
    <ul class="rows">
      {#each changed as server, position (position)}
        <li class="line">
          <strong class="clip">{server.name}</strong>
          <span class="grow muted clip">{count(server.changes.length, "change")}</span>
          <button aria-label="Review {server.name}" onclick={() => (open = server)}>Review</button>
        </li>
      {/each}
    </ul>
  </Card>
{/if}

{#if open}
  {const server = $derived(open)}
  <Dialog
    title="What {server.name} has changed"
    wide
    error={task.error}
    onclose={() => (open = undefined)}
    onsubmit={() => accept(server)}
  >
    <ChangeList changes={server.changes} />
    {#snippet actions()}
      <button type="button" onclick={() => (open = undefined)}>Not now</button>
      <button class="primary" disabled={task.isBusy}>Accept {count(server.changes.length, "change")}</button>
    {/snippet}
  </Dialog>
{/if}
