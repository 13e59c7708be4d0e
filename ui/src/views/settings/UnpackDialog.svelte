<!-- @component Opens an export, asks for its missing projects, shows what it brings, and offers that to the hosts. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import { call, chooseFile, chooseFolder } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { Arrival, HostStatus } from "../../hub/types";
  import { list } from "../../lib/format";
  import { attempt } from "../../lib/toasts.svelte";
  import ArrivingServers from "./ArrivingServers.svelte";
  import { counts } from "./counts";
  import PathField from "./PathField.svelte";

  const { onclose }: { onclose: () => void } = $props();
  const app = useApp();
  const task = new Task();
  const BUTTONS = { file: "Open", projects: "Continue", preview: "Unpack", done: "Done" };
  let step = $state<keyof typeof BUTTONS>("file");
  let path = $state("");
  let passphrase = $state("");
  let answers = $state<{ folder: string; now: string }[]>([]);
  let arrival = $state.raw<Arrival>();
  let hosts = $state.raw<HostStatus[]>([]);

  const gains = $derived(
    counts({
      "new server": arrival?.servers.filter(({ fate }) => fate === "new").length ?? 0,
      "merged server": arrival?.servers.filter(({ fate }) => fate === "merged").length ?? 0,
      secret: arrival?.secrets ?? 0,
      "sign-in": arrival?.signIns ?? 0,
      team: arrival?.teams.length ?? 0,
      skill: arrival?.skills.length ?? 0,
    }),
  );

  async function proceed() {
    const given = answers.filter(({ now }) => now.trim());
    const projects = given.map(({ folder, now }): [string, string] => [folder, now.trim()]);
    const request = { path: path.trim(), passphrase, projects };
    if (step === "preview" && arrival) {
      arrival = await call("unpack", { ...request, preview: arrival });
      step = "done";
      attempt(
        app.settleIn(arrival.servers.filter(({ fate }) => fate === "new").map(({ nameHere }) => nameHere)),
      );
      hosts = await call("hostsToOffer");
      return;
    }
    arrival = await call("planUnpack", request);
    if (step === "file")
      answers = arrival.missingProjects.map(({ folder, found }) => ({ folder, now: found ?? "" }));
    step = step === "file" && answers.length ? "projects" : "preview";
  }

  function connect() {
    app.startImport({ hosts: hosts.map(({ id }) => id), connectOnly: true });
    onclose();
  }
</script>

<Dialog
  title="Unpack an export"
  wide={step === "preview"}
  error={task.error}
  {onclose}
  onsubmit={() => (step === "done" ? onclose() : task.run(proceed))}
>
  {#if step === "file"}
    <PathField label="File" required bind:value={path} choose={() => chooseFile(null)} />
    <label class="field">Passphrase <input required type="password" bind:value={passphrase} /></label>
  {:else if step === "projects"}
    <p>
      These projects are not here. Say where each one is, or leave it empty to keep its servers and rules for
      later.
    </p>
    {#each answers as answer (answer.folder)}
      <PathField label={answer.folder} placeholder="Later" bind:value={answer.now} choose={chooseFolder} />
    {/each}
  {:else if arrival}
    {#if step === "preview"}
      <p>
        {gains.length
          ? `This brings ${list(gains)}. Each new server is installed and started once, with your permissions.`
          : "All of it is here already."}
      </p>
      <ArrivingServers servers={arrival.servers} />
      {#if arrival.teams.length}<p><strong>Teams</strong> {list(arrival.teams)}</p>{/if}
      {#if arrival.skills.length}<p><strong>Skills</strong> {list(arrival.skills)}</p>{/if}
    {:else}
      <Notice
        kind="success"
        text={gains.length ? `Unpacked ${list(gains)}.` : "All of it was here already."}
      />
    {/if}
    {#each arrival.notes as note, position (position)}<Notice text={note} />{/each}
    {#each arrival.missingProjects as { folder } (folder)}
      <Notice
        text="The project {folder} is not here. Its servers and rules wait for it, and Settings lists it."
      />
    {/each}
    {#if hosts.length}
      <Notice kind="warning" text="Your servers are not in {list(hosts.map(({ name }) => name))} yet.">
        <button type="button" onclick={connect}>Connect</button>
      </Notice>
    {/if}
  {/if}
  {#snippet actions()}
    {#if step !== "done"}<button type="button" onclick={onclose}>Cancel</button>{/if}
    <button class="primary" disabled={task.isBusy}>
      {#if task.isBusy}<Icon name="working" />{/if}{BUTTONS[step]}
    </button>
  {/snippet}
</Dialog>
