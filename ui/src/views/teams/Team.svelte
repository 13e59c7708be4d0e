<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { TeamRow } from "../../hub/types";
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
    {team.launches.length ? `It has ${list(team.launches.map(({ name }) => name))}.` : "It has no servers."}
    {team.projects ? `It is used only in ${list(team.projects)}.` : ""}
  </p>
  {#each team.launches.filter(({ isHeld }) => isHeld) as { name, digest, definition }, position (position)}
    <div class="stack tight">
      <Notice kind="warning" text="“{name}” is new or changed. Accepting lets it run as you.">
        <button
          aria-label="Accept {name}"
          onclick={() => attempt(call("acceptHeld", { catalog: team.label, name, digest }))}
        >
          Accept
        </button>
      </Notice>
      <Definition text={definition} />
    </div>
  {/each}
</Card>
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
