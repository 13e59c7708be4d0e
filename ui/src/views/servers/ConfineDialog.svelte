<!-- @component A proposed sandbox, which is tried before it is saved. -->
<script lang="ts">
  import { onMount } from "svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Notice from "../../components/Notice.svelte";
  import Prose from "../../components/Prose.svelte";
  import { call, callUntil } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { Refusal, SandboxPolicy, SandboxTrial } from "../../hub/types";
  import { count, splitProblem } from "../../lib/format";
  import { literal } from "./places";
  import Refusals from "./Refusals.svelte";

  const { name, onclose }: { name: string; onclose: () => void } = $props();
  const LISTS = [
    ["write", "It can read and change", "Files and folders, one to a line. ${PROJECT_DIR} is the project."],
    ["read", "It can read", ""],
    ["network", "It can connect to", "Such as api.example.com, *.example.com or localhost:5432."],
  ] as const;

  const task = new Task();
  let texts = $state<Record<keyof SandboxPolicy, string>>();
  let trial = $state<SandboxTrial>();
  let tried = $state<string>();
  const isTried = $derived(trial !== undefined && tried === JSON.stringify(texts));

  async function start(signal: AbortSignal) {
    if (!texts) return;
    const { read, write, network } = texts;
    const policy = { read: read.split("\n"), write: write.split("\n"), network: network.split("\n") };
    [tried, trial] = [JSON.stringify(texts), undefined];
    trial = await callUntil(signal, "trySandbox", { name, policy });
  }

  function add({ kind, target }: Refusal) {
    if (!texts || kind === "socket" || kind === "listen") return;
    texts[kind] = `${texts[kind]}\n${literal(target)}`.trim();
    void task.run(start);
  }

  async function save() {
    await call("setSandbox", { name, policy: trial?.policy });
    onclose();
  }

  onMount(() => {
    void task.run(async (signal) => {
      const { read, write, network } = await callUntil(signal, "proposeSandbox", { name });
      texts = { read: read.join("\n"), write: write.join("\n"), network: network.join("\n") };
      await start(signal);
    });
  });
</script>

<Dialog
  title="Confine {name}"
  wide
  error={task.error}
  {onclose}
  onsubmit={() => task.run(isTried && !trial?.problem ? save : start)}
>
  {#if trial && isTried}
    <div class="stack tight">
      {#each trial.sentences as text (text)}<p><Prose {text} /></p>{/each}
    </div>
    {#if trial.problem}
      {const { cause, output } = $derived(splitProblem(`It ${trial.problem}`))}
      <Notice kind="error" text={cause} />
      {#if output}<pre>{output}</pre>{/if}
    {:else}
      <Notice kind="success" text="It starts that way, with {count(trial.tools, 'tool')}." />
    {/if}
    <Refusals refusals={trial.refusals} onallow={add} />
  {:else if task.isBusy}
    <p class="muted" role="status">Starting it once, confined…</p>
  {/if}
  {#if texts}
    {#each LISTS as [list, label, about] (list)}
      <label class="field">
        {label}
        <textarea class="mono" rows="2" bind:value={texts[list]}></textarea>
        {#if about}<small>{about}</small>{/if}
      </label>
    {/each}
  {/if}
  {#snippet actions()}
    <button type="button" onclick={onclose}>Cancel</button>
    {#if isTried && trial?.problem}
      <button type="button" disabled={task.isBusy} onclick={() => task.run(save)}>Save anyway</button>
    {/if}
    <button class="primary" disabled={task.isBusy || !texts}>
      {isTried && !trial?.problem ? "Save" : "Try it"}
    </button>
  {/snippet}
</Dialog>
