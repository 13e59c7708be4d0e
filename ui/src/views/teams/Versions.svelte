<!-- @component What each version of a team's catalog changed, and the way back to one. -->
<script lang="ts">
  import Card from "../../components/Card.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Diff from "../../components/Diff.svelte";
  import Rows from "../../components/Rows.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { DiffLine, TeamRow, TeamVersion } from "../../hub/types";
  import { moment } from "../../lib/format";
  import { attempt } from "../../lib/toasts.svelte";

  const { team }: { team: TeamRow } = $props();
  const KINDS: Record<string, DiffLine["kind"]> = { "+": "added", "-": "removed" };
  const saving = new Task();
  let shown = $state.raw<{ number: number; isMove: boolean; follow: boolean; lines: DiffLine[] }>();

  async function show(number: number, isMove: boolean) {
    const diff = await call("teamChanges", { team: team.key, number, current: isMove });
    const lines = diff
      .split("\n")
      .filter(Boolean)
      .map((line) => ({
        kind: KINDS[line.charAt(0)] ?? "heading",
        text: line.startsWith("@@") ? "⋯" : line.slice(1),
      }));
    shown = { number, isMove, follow: number === team.versions[0]?.number, lines };
  }

  async function use(number: number, follow: boolean) {
    await call("useTeamVersion", { team: team.key, number, follow });
    shown = undefined;
  }
</script>

<Card
  title="Versions"
  about={team.isHeldBack ? "You went back, so newer versions are not used." : undefined}
  flush
>
  <Rows items={team.versions.map((version) => ({ ...version, name: String(version.number) }))}>
    {#snippet row({ number, fetchedAt, isInForce }: TeamVersion)}
      <div class="line">
        <strong>Version {number}</strong>
        {#if isInForce}<span class="tag good">In force</span>{/if}
        <span class="grow muted">{moment(fetchedAt * 1000)}</span>
        {#if !isInForce || (team.isHeldBack && number === team.versions[0]?.number)}
          <button aria-label="Use version {number}" onclick={() => attempt(show(number, true))}>Use</button>
        {/if}
        <button aria-label="Changes in version {number}" onclick={() => attempt(show(number, false))}>
          Changes
        </button>
      </div>
    {/snippet}
  </Rows>
</Card>

{#if shown}
  {const { number, isMove, follow, lines } = $derived(shown)}
  <Dialog
    title={isMove ? `Use version ${number}?` : `Changes in version ${number}`}
    wide
    error={saving.error}
    onclose={() => (shown = undefined)}
    onsubmit={() => saving.run(() => use(number, follow))}
  >
    {#if isMove}
      <p>
        You accept these changes. {follow
          ? "Newer versions will follow."
          : "It stays in force until you use the newest again."}
      </p>
    {/if}
    {#if lines.length}<Diff {lines} />{:else}<p class="muted">Nothing differs.</p>{/if}
    {#snippet actions()}
      <button type="button" onclick={() => (shown = undefined)}>{isMove ? "Cancel" : "Done"}</button>
      {#if isMove}<button class="primary" disabled={saving.isBusy}>Use this version</button>{/if}
    {/snippet}
  </Dialog>
{/if}
