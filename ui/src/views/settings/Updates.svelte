<script lang="ts">
  import Card from "../../components/Card.svelte";
  import Notice from "../../components/Notice.svelte";
  import Switch from "../../components/Switch.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import { count } from "../../lib/format";
  import { attempt } from "../../lib/toasts.svelte";

  const settings = new Query(["catalog"], () => call("updateSettings"));
  const days = $derived(settings.value?.minimumAgeDays ?? 3);
  const ages = $derived([...new Set([0, 1, 3, 7, 14, 30, days])].sort((a, b) => a - b));
</script>

<Card
  title="Update servers daily"
  about="A locked server is updated only if it starts, keeps its tools and runs no new install script."
>
  {#snippet actions()}
    <select
      aria-label="Age of releases"
      value={days}
      onchange={(event) => attempt(call("setUpdateSettings", { days: Number(event.currentTarget.value) }))}
    >
      {#each ages as age (age)}
        <option value={age}>{age ? `Releases ${count(age, "day")} old` : "Any release"}</option>
      {/each}
    </select>
    <Switch
      label="Update servers daily"
      isOn={settings.value?.isAutomatic ?? true}
      onchange={(automatic: boolean) => attempt(call("setUpdateSettings", { automatic }))}
    />
  {/snippet}
</Card>
<Notice kind="error" text={settings.error} />
