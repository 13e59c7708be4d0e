<!-- @component A server's locked version, its updates, and the way back. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import { call } from "../../hub/shell";
  import type { PackageReport, PackageStatus } from "../../hub/types";
  import { count, moment } from "../../lib/format";

  const { name, status }: { name: string; status: PackageStatus } = $props();
  const app = useApp();
  const { version, earlier } = $derived(status);
  const work = $derived(app.packageWork.get(name));
  const isOwn = $derived(version !== null && !status.isLockedElsewhere);

  const about = $derived.by(() => {
    if (version === null) return "At each start, its launcher fetches and runs whatever is newest.";
    const locked = `${status.name} is locked at ${version}, with ${count(status.count, "package")}.`;
    if (status.isLockedElsewhere) return `${locked} Its team decides on updates.`;
    if (status.isExact) return `${locked} Its launch names this version, so it stays.`;
    return status.checkedAt ? `${locked} Last checked: ${moment(status.checkedAt * 1000)}.` : locked;
  });

  const run = (label: string, reports: Promise<PackageReport | PackageReport[]>) =>
    void app.workOnPackages(name, label, reports);
  const check = (now: boolean) => run("Checking…", call("updatePackages", { name, now }));
</script>

<Card title="Package">
  {#snippet actions()}
    <span class={["tag", { good: version }]}>{version ? "Locked" : "Not locked"}</span>
  {/snippet}
  <p>{about}</p>
  {#if work}
    <p class="line muted work" role="status"><Icon name="working" />{work}</p>
  {:else}
    <Notice text={status.refusal && `It is not locked, because ${status.refusal}`} />
    <Notice text={status.remark} />
    {#if status.canLock}
      <div><button onclick={() => run("Installing…", call("lockPackages", { name }))}>Lock</button></div>
    {:else if isOwn}
      <div class="line wrap">
        {#if status.isHeldBack}<button onclick={() => check(true)}>Update now</button>{/if}
        {#if !status.isExact}<button onclick={() => check(false)}>Check for updates</button>{/if}
        {#if earlier !== null}
          <button onclick={() => run("Going back…", call("rollBack", { name }))}>Go back to {earlier}</button>
        {/if}
        <button onclick={() => run("Unlocking…", call("unlockPackages", { name }))}>Unlock</button>
      </div>
    {/if}
  {/if}
</Card>

<style>
  .work {
    min-height: 30px;
  }
</style>
