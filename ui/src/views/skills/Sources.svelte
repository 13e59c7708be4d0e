<script lang="ts">
  import Card from "../../components/Card.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import Path from "../../components/Path.svelte";
  import Rows from "../../components/Rows.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { SkillSourceRow } from "../../hub/types";
  import { count, moment } from "../../lib/format";

  const { sources, onchange }: { sources: SkillSourceRow[]; onchange: () => void } = $props();
  const fetching = new Task();
  const removal = new Task();
  let removing = $state<string>();

  async function remove(id: string) {
    await call("removeSkillSource", { id });
    removing = undefined;
  }
</script>

<Notice kind="error" text={fetching.error} />
<Card title="Sources" flush>
  {#snippet actions()}
    <button disabled={fetching.isBusy} onclick={() => fetching.run(() => call("fetchSkills").then(onchange))}>
      <Icon name={fetching.isBusy ? "working" : "reload"} />Refresh
    </button>
  {/snippet}
  <Rows items={sources.map((source) => ({ ...source, name: source.id }))}>
    {#snippet row({ id, place, owner, skills, checkedAt }: SkillSourceRow)}
      <div class="line">
        <strong class="clip">{id}</strong>
        <div class="grow muted"><Path path={place} /></div>
        {#if checkedAt}<small class="number wide-only">Fetched {moment(checkedAt * 1000)}</small>{/if}
        <span class="tag">{count(skills, "skill")}</span>
        {#if owner}
          <span class="tag" title={owner}>Team</span>
        {:else}
          <button class="quiet" aria-label="Remove {id}" onclick={() => (removing = id)}>
            <Icon name="close" />
          </button>
        {/if}
      </div>
    {/snippet}
  </Rows>
</Card>

{#if removing}
  {const id = $derived(removing)}
  <Dialog
    title="Remove {id}?"
    error={removal.error}
    onclose={() => (removing = undefined)}
    onsubmit={() => removal.run(() => remove(id))}
  >
    <p>Its skills will no longer be served. Their files stay where they are.</p>
    {#snippet actions()}
      <button type="button" onclick={() => (removing = undefined)}>Cancel</button>
      <button class="danger" disabled={removal.isBusy}>Remove</button>
    {/snippet}
  </Dialog>
{/if}
