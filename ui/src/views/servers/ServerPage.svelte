<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Heading from "../../components/Heading.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import StateLabel from "../../components/StateLabel.svelte";
  import Switch from "../../components/Switch.svelte";
  import { call } from "../../hub/shell";
  import { attempt, toasts } from "../../lib/toasts.svelte";
  import Permissions from "../control/Permissions.svelte";
  import ToolChanges from "../control/ToolChanges.svelte";
  import { adjust } from "./adjust";
  import { undo } from "../history/undo";
  import AccountDialog from "./AccountDialog.svelte";
  import EditDialog from "./EditDialog.svelte";
  import Package from "./Package.svelte";
  import PauseDialog from "./PauseDialog.svelte";
  import { describe, keyOf, literal } from "./places";
  import Problem from "./Problem.svelte";
  import Processes from "./Processes.svelte";
  import Reach from "./Reach.svelte";
  import Sandbox from "./Sandbox.svelte";
  import SignInDialog from "./SignInDialog.svelte";
  import Tools from "./Tools.svelte";
  import UnmatchedRules from "./UnmatchedRules.svelte";
  import WaitingUpdate from "./WaitingUpdate.svelte";

  const { name }: { name: string } = $props();
  const app = useApp();
  const server = $derived(app.status.value?.servers.find((server) => server.name === name));
  const info = $derived(app.servers.value?.find((info) => info.name === name));
  let dialog = $state<"account" | "edit" | "pause" | "signIn">();
  const close = () => (dialog = undefined);

  /** Those that are connected, and any other that its entry names. A token names its own servers. */
  const hosts = $derived([
    ...new Set([
      ...(app.hosts.value?.filter((host) => host.connected).map(({ id }) => id) ?? []),
      ...[...(info?.hosts ?? []), ...(info?.places.flatMap(({ host }) => host ?? []) ?? [])]
        .map((host) => host.toLowerCase())
        .filter((host) => !host.startsWith("token:")),
    ]),
  ]);

  /** Those that its entry names, those with an open session, and the one chosen in Hosts. */
  const projects = $derived([
    ...(info?.places.flatMap(({ project }) => project ?? []) ?? []),
    ...(info?.projects ?? []),
    ...[...(app.status.value?.sessions.map(({ project }) => project) ?? []), app.project].flatMap((folder) =>
      folder ? literal(folder) : [],
    ),
  ]);

  const signOut = async () => toasts.show({ text: await call("signOut", { name }) });

  function remove() {
    const text = `Removed ${name}.`;
    const offerUndo = (id: number | null) => {
      app.go("Servers");
      toasts.show({ text, action: id === null ? undefined : { label: "Undo", run: () => undo(id) } });
    };
    attempt(call("removeServer", { name }).then(offerUndo));
  }
</script>

<div>
  <button class="quiet back" onclick={() => app.go("Servers")}><Icon name="back" />All servers</button>
</div>
<Heading title={name} about={info?.summary}>
  {#if server}
    {const paused = $derived(server.state === "paused")}
    <button disabled={app.testing.has(name)} onclick={() => app.test(name)}>Test</button>
    {#if server.state !== "off"}
      <button onclick={() => attempt(call("setPaused", { name, paused: !paused }))}>
        {paused ? "Resume" : "Pause"}
      </button>
      {#if !paused}<button onclick={() => (dialog = "pause")}>Pause in…</button>{/if}
    {/if}
    {#if info?.isEditable}
      <button onclick={() => (dialog = "edit")}>Edit</button>
      <button onclick={() => (dialog = "account")}>Add another account</button>
      <button class="danger" onclick={remove}>Remove</button>
    {/if}
  {/if}
</Heading>

{#if server && info}
  <Card>
    <div class="line wrap status">
      <StateLabel state={app.testing.has(name) ? "starting" : server.state} />
      <code class="grow clip muted" title={info.launch}>{info.launch}</code>
      {#if info.isRemote}
        <button onclick={() => (dialog = "signIn")}>Sign in</button>
        <button onclick={() => attempt(signOut())}>Sign out</button>
      {/if}
      <span class="line">
        Enabled
        <Switch
          label="Enable {name}"
          isOn={server.state !== "off"}
          onchange={(isOn: boolean) => attempt(adjust(name, { kind: "enable", isOn }))}
        />
      </span>
    </div>
    {#if server.problem}<Problem {server} {info} />{/if}
  </Card>
  <Notice kind="warning" text={info.clash} />
  {#each info.pausedIn as place (keyOf(place))}
    {const where = $derived(describe(place, (id) => app.hostName(id)))}
    <Notice kind="warning" text="It is paused in {where}.">
      <button
        aria-label="Resume in {where}"
        onclick={() => attempt(call("setPaused", { name, place, paused: false }))}
      >
        Resume
      </button>
    </Notice>
  {/each}
  {#if info.package?.waiting}<WaitingUpdate {name} waiting={info.package.waiting} />{/if}
  <ToolChanges only={name} />
  <UnmatchedRules {name} />
  {#if !info.isRemote}
    <div class="columns">
      {#if info.package}<Package {name} status={info.package} />{/if}
      <Sandbox {name} />
    </div>
  {/if}
  <div class="columns"><Reach {info} {hosts} /><Processes {server} {info} /></div>
  <Permissions {info} />
  <Tools {info} {hosts} {projects} />
{:else if app.status.value && !server}
  <Notice text="The catalog has no server of this name." />
{/if}

{#if dialog === "account"}
  <AccountDialog {name} onclose={close} />
{:else if dialog === "edit"}
  <EditDialog {name} onclose={close} />
{:else if dialog === "pause"}
  <PauseDialog {name} {hosts} {projects} onclose={close} />
{:else if dialog}
  <SignInDialog {name} onclose={close} />
{/if}

<style>
  .back {
    margin: -8px 0 -10px -10px;
  }

  .status {
    column-gap: 14px;
  }
</style>
