<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Diff from "../../components/Diff.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import Rows from "../../components/Rows.svelte";
  import Switch from "../../components/Switch.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { TeamRow } from "../../hub/types";
  import { firstClickOnly } from "../../lib/clicks";
  import { list, moment } from "../../lib/format";
  import { attempt } from "../../lib/toasts.svelte";
  import Definition from "./Definition.svelte";
  import Needs from "./Needs.svelte";
  import Versions from "./Versions.svelte";

  const { team }: { team: TeamRow } = $props();
  const app = useApp();
  const updating = new Task();
  const saving = new Task();
  let dialog = $state<"authorize" | "leave">();
  let value = $state("");

  const servers = $derived(
    [
      ...team.launches.filter(({ isServer }) => isServer).map(({ name }) => ({ name, isUsed: true })),
      ...team.excluded.map((name) => ({ name, isUsed: false })),
    ].sort((a, b) => a.name.localeCompare(b.name)),
  );
  const setUsed = (name: string, isUsed: boolean) =>
    attempt(call("setTeamServerExcluded", { team: team.key, name, excluded: !isUsed }));
  const update = () => updating.run(() => call("updateTeams").then(app.teams.refresh));

  function close() {
    [dialog, value, saving.error] = [undefined, "", undefined];
  }

  async function save() {
    await (dialog === "leave"
      ? call("leaveTeam", { team: team.key })
      : call("authorizeTeam", { team: team.key, value }));
    if (dialog === "authorize") void update();
    close();
  }
</script>

<Card
  title={team.label}
  about={team.checkedAt ? `Last reached ${moment(team.checkedAt * 1000)}` : "Never reached"}
>
  {#snippet actions()}
    <button disabled={updating.isBusy} onclick={update}>
      <Icon name={updating.isBusy ? "working" : "reload"} />Check now
    </button>
    <button onclick={() => (dialog = "authorize")}>Authorization</button>
    <button class="danger" onclick={() => (dialog = "leave")}>Leave</button>
  {/snippet}
  <Notice kind="error" text={updating.error} />
  <Notice
    kind="error"
    text={team.error &&
      `Not updated: ${team.error} ${team.versions.length ? "The last good version stays in force." : ""}`}
  />
  <p>
    {team.launches.length
      ? `It has ${list(team.launches.map(({ name }) => name))}.`
      : "You use none of its servers."}
    {team.projects ? `It is used only in ${list(team.projects)}.` : ""}
  </p>
  {#each team.launches.filter(({ isHeld }) => isHeld) as { name, digest, definition, changes, isServer }, position (position)}
    <div class="stack tight">
      <Notice
        kind="warning"
        text="“{name}” {changes ? 'has changed' : 'is new or changed'}. Accepting lets it run as you."
      >
        {#if isServer}
          <button aria-label="Leave out {name}" onclick={firstClickOnly(() => setUsed(name, false))}>
            Leave out
          </button>
        {/if}
        <button
          aria-label="Accept {name}"
          onclick={firstClickOnly(() => attempt(call("acceptTeamLaunch", { team: team.key, name, digest })))}
        >
          Accept
        </button>
      </Notice>
      {#if changes}<div class="changes"><Diff lines={changes} /></div>{:else}<Definition
          text={definition}
        />{/if}
    </div>
  {/each}
</Card>
{#if servers.length}
  <Card
    title="Its servers"
    about="One that you leave out is in none of your hosts, and asks nothing of you."
    flush
  >
    <Rows items={servers}>
      {#snippet row({ name, isUsed }: (typeof servers)[number])}
        <div class="line">
          <strong class="clip">{name}</strong>
          <span class="grow muted">{isUsed ? "" : "Left out"}</span>
          <Switch label="Use {name}" isOn={isUsed} onchange={(isOn: boolean) => setUsed(name, isOn)} />
        </div>
      {/snippet}
    </Rows>
  </Card>
{/if}
{#if team.needs.length}<Needs {team} />{/if}
{#if team.versions.length}<Versions {team} />{/if}

{#if dialog}
  {const isLeaving = $derived(dialog === "leave")}
  <Dialog
    title={isLeaving ? "Leave this team?" : "Set the authorization"}
    error={saving.error}
    onclose={close}
    onsubmit={() => saving.run(save)}
  >
    {#if isLeaving}
      <p>
        Your hosts lose its servers. Its copies, its authorization and the secrets that you entered for it are
        deleted.
      </p>
    {:else}
      <label class="field">
        Authorization header
        <input type="password" bind:value placeholder="Bearer …" />
        <small>It is sent only to the catalog's site. Leave it empty to send none.</small>
      </label>
    {/if}
    {#snippet actions()}
      <button type="button" onclick={close}>Cancel</button>
      <button class={isLeaving ? "danger" : "primary"} disabled={saving.isBusy}>
        {isLeaving ? "Leave team" : "Save"}
      </button>
    {/snippet}
  </Dialog>
{/if}

<style>
  /* All that is accepted must be in view. */
  .changes {
    overflow-wrap: anywhere;
  }
</style>
