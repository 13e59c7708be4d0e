<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Prose from "../../components/Prose.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { TokenRow } from "../../hub/types";
  import { count, list } from "../../lib/format";

  const { token, onedit }: { token: TokenRow; onedit: () => void } = $props();
  const { name, servers, allServers, skills, project, trusted, inUrl, remarks } = $derived(token);
  const app = useApp();
  const task = new Task();
  let isRevoking = $state(false);
  const sessions = $derived(
    app.status.value?.sessions.filter(({ host }) => host === `token:${name}`).length ?? 0,
  );
  const about = $derived(
    [
      list([...(allServers ? ["Every server"] : servers), ...(skills ? ["skills"] : [])]),
      project && `in ${project}`,
      trusted && "trusted",
      inUrl && "taken in a URL",
    ]
      .filter(Boolean)
      .join(", "),
  );
</script>

<div class="line">
  <div class="grow">
    <p class="clip">
      <strong>{name}</strong>
      {#if sessions}<small>{count(sessions, "session")} open</small>{/if}
    </p>
    <p class="clip" title={about}><small>{about}</small></p>
    {#each remarks as remark (remark)}<p><small class="remark"><Prose text={remark} /></small></p>{/each}
  </div>
  <button aria-label="Edit the token {name}" onclick={onedit}>Edit</button>
  <button aria-label="Revoke the token {name}" onclick={() => (isRevoking = true)}>Revoke</button>
</div>

{#if isRevoking}
  <Dialog
    title="Revoke {name}?"
    error={task.error}
    onclose={() => (isRevoking = false)}
    onsubmit={() => task.run(() => call("removeToken", { name }))}
  >
    <p>Its clients are cut off at once, even in the middle of a call. This cannot be undone.</p>
    {#snippet actions()}
      <button type="button" onclick={() => (isRevoking = false)}>Cancel</button>
      <button class="danger" disabled={task.isBusy}>Revoke token</button>
    {/snippet}
  </Dialog>
{/if}

<style>
  .remark {
    color: var(--warning);
  }
</style>
