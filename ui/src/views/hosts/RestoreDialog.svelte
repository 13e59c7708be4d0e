<script lang="ts">
  import { onMount } from "svelte";

  import { useApp } from "../../app.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Notice from "../../components/Notice.svelte";
  import Path from "../../components/Path.svelte";
  import Prose from "../../components/Prose.svelte";
  import { call, callUntil } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { RestorePlan, RestoreRequest } from "../../hub/types";
  import { list } from "../../lib/format";
  import PlanFiles from "./PlanFiles.svelte";
  import PlanRemarks from "./PlanRemarks.svelte";
  import QuitFirst from "./QuitFirst.svelte";
  import Restart from "./Restart.svelte";
  import RestoreChoices from "./RestoreChoices.svelte";

  const { hosts }: { hosts: string[] } = $props();
  const app = useApp();
  const task = new Task();
  const { project } = app;
  let choices = $state.raw<Partial<RestoreRequest>>({});
  let whileRunning = $state(false);
  let plan = $state.raw<RestorePlan>();
  let isDone = $state(false);

  const request = $derived({
    hosts,
    allProjects: hosts.length === 0,
    add: [],
    moved: [],
    gone: [],
    withoutTokens: false,
    whileRunning,
    ...choices,
  });
  const returning = $derived([...new Set(plan?.servers.map(({ name }) => name))]);
  const needing = $derived([...new Set(plan?.stillNeeded.map(({ host }) => host))]);
  const isComplete = $derived(needing.length === 0 && plan?.problems.length === 0);
  const lost = $derived(plan?.offers.filter(({ isTaken }) => !isTaken) ?? []);
  const leftBehind = $derived(
    [...new Set(lost.map(({ server }) => server))].map((name) => {
      const wanting = lost.filter(({ server }) => server === name).map(({ host }) => host);
      return `${name} (for ${list(wanting)})`;
    }),
  );

  onMount(preview);

  function preview(changes: Partial<RestoreRequest> = {}) {
    choices = { ...choices, ...changes };
    void task.run(async (signal) => (plan = await callUntil(signal, "planRestore", { project, request })));
  }

  const close = () => (app.hostChange = undefined);

  async function submit() {
    if (isDone || !plan) return close();
    plan = await call("applyRestore", { project, request, preview: plan });
    isDone = true;
  }
</script>

{#snippet stillNeeded(shown: RestorePlan, heading: string)}
  {#if shown.stillNeeded.length}
    <div class="stack tight">
      <h3>{heading}</h3>
      {#each shown.stillNeeded as { host, file, advice } (file)}
        <div class="line"><strong>{host}</strong><span class="muted clip"><Path path={file} /></span></div>
        {#if advice}<p class="muted"><Prose text={advice} /></p>{/if}
      {/each}
    </div>
  {/if}
{/snippet}

<Dialog
  title="Restore {list(hosts.map((id) => app.hostName(id))) || 'every host and project'}"
  wide
  error={task.error}
  onclose={close}
  onsubmit={() => task.run(submit)}
>
  {#if plan && isDone}
    {#if needing.length}
      <Notice kind="warning" text="The restore is not complete. Usher is still needed by {list(needing)}." />
    {:else if !isComplete}
      <Notice kind="warning" text="The restore is not complete." />
    {:else if plan.files.length}
      <Notice kind="success" text="The settings are restored." />
    {:else}
      <Notice text="No file was changed." />
    {/if}
    {@render stillNeeded(plan, "Still needs Usher")}
    <Restart {plan} />
    <PlanRemarks {plan} />
    {#if lost.length}
      <Notice text="Left in Usher only: {list(leftBehind)}." />
    {/if}
  {:else if plan}
    {#if returning.length}
      <p>Usher's relay is taken out, and the settings get back {list(returning)}. Other edits are kept.</p>
    {:else if plan.files.length}
      <p>The changes below are made. Other edits are kept.</p>
    {:else if isComplete && plan.hosts.length === 0}
      <p>There is nothing to restore.</p>
    {/if}
    <QuitFirst {plan} bind:whileRunning onchange={() => preview()} />
    <RestoreChoices {plan} {request} onchange={preview} />
    <PlanRemarks {plan} />
    {@render stillNeeded(plan, "Will still need Usher")}
    <PlanFiles files={plan.files} />
  {/if}
  {#snippet actions()}
    {#if !isDone}<button type="button" onclick={close}>Cancel</button>{/if}
    <button
      class="primary"
      disabled={task.isBusy || (!isDone && (!plan?.hosts.length || plan.quitFirst.length > 0))}
    >
      {isDone ? "Done" : "Restore"}
    </button>
  {/snippet}
</Dialog>
