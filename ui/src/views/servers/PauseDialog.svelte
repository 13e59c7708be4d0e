<!-- @component Pauses a server in one host, in one project, or in one host there. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import { call, chooseFolder } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import { attempt } from "../../lib/toasts.svelte";
  import { literal } from "./places";

  interface Props {
    name: string;
    hosts: string[];
    projects: string[];
    onclose: () => void;
  }

  const { name, hosts, projects, onclose }: Props = $props();
  const app = useApp();
  const task = new Task();
  let host = $state("");
  let project = $state("");

  async function choose() {
    const folder = await chooseFolder();
    if (folder) project = literal(folder);
  }

  async function pause() {
    await call("setPaused", { name, place: { host: host || null, project: project || null }, paused: true });
    onclose();
  }
</script>

<Dialog title="Pause {name} in one place" error={task.error} {onclose} onsubmit={() => task.run(pause)}>
  <p>Its calls from there are refused until you resume it.</p>
  <label class="field">
    Host
    <select aria-label="Host" bind:value={host}>
      <option value="">Every host</option>
      {#each hosts as id (id)}<option value={id}>{app.hostName(id)}</option>{/each}
    </select>
  </label>
  <div class="line">
    <label class="field grow">
      Project
      <select aria-label="Project" bind:value={project}>
        <option value="">Every project</option>
        {#each new Set([...projects, project].filter(Boolean)) as folder (folder)}
          <option value={folder}>{folder}</option>
        {/each}
      </select>
    </label>
    <button type="button" onclick={() => attempt(choose())}>Choose…</button>
  </div>
  {#snippet actions()}
    <button type="button" onclick={onclose}>Cancel</button>
    <button class="primary" disabled={task.isBusy || !(host || project)}>Pause</button>
  {/snippet}
</Dialog>

<style>
  .line {
    align-items: end;
  }
</style>
