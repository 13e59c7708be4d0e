<!-- @component A server's locked version, the update that waits for it, and the way back. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Notice from "../../components/Notice.svelte";
  import { call } from "../../hub/shell";
  import type { PackageReport, PackageStatus } from "../../hub/types";
  import { count, moment } from "../../lib/format";
  import ChangeList from "../control/ChangeList.svelte";

  const { name, status }: { name: string; status: PackageStatus } = $props();
  const app = useApp();
  const { version, waiting, earlier } = $derived(status);
  const work = $derived(app.packageWork.get(name));
  const isOwn = $derived(version !== null && !status.isLockedElsewhere);

  const about = $derived.by(() => {
    if (version === null) return "It is not locked: at each start its launcher looks for the newest release.";
    const locked = `${status.name} is locked at ${version}, with ${count(status.count, "package")}.`;
    if (status.isLockedElsewhere) return `${locked} Its team decides on updates.`;
    if (status.isExact) return `${locked} Its launch names this version, so it stays.`;
    return status.checkedAt ? `${locked} Last checked: ${moment(status.checkedAt * 1000)}.` : locked;
  });

  const run = (label: string, reports: Promise<PackageReport | PackageReport[]>) =>
    void app.workOnPackages(name, label, reports);
  const check = (now: boolean) => run("Checking…", call("updatePackages", { name, now }));
</script>

<Card title="Package" {about}>
  {#snippet actions()}
    {#if work}
      <span class="muted" role="status">{work}</span>
    {:else if status.canLock}
      <button class="primary" onclick={() => run("Installing…", call("lockPackages", { name }))}>Lock</button>
    {:else if isOwn}
      {#if !status.isExact}<button onclick={() => check(false)}>Check for updates</button>{/if}
      {#if earlier !== null}
        <button onclick={() => run("Going back…", call("rollBack", { name }))}>Go back to {earlier}</button>
      {/if}
      <button onclick={() => run("Unlocking…", call("unlockPackages", { name }))}>Unlock</button>
    {/if}
  {/snippet}
</Card>
{#if !work}
  <Notice text={status.refusal && `It is not locked, because ${status.refusal}`} />
  <Notice text={status.remark}>
    {#if status.isHeldBack}<button onclick={() => check(true)}>Update now</button>{/if}
  </Notice>
{/if}
{#if waiting}
  {const { revision, isBroken } = $derived(waiting)}
  <Card title={isBroken ? `${waiting.version} was not taken` : `${waiting.version} waits for you`}>
    {#snippet actions()}
      <button
        class={{ primary: !isBroken }}
        disabled={work !== undefined}
        onclick={() => run("Updating…", call("acceptUpdate", { name, revision }))}
      >
        {isBroken ? "Try again" : `Update to ${waiting.version}`}
      </button>
    {/snippet}
    {#each waiting.reasons as reason (reason)}<Notice kind="warning" text={reason} />{/each}
    <ChangeList changes={waiting.changes} />
  </Card>
{/if}
