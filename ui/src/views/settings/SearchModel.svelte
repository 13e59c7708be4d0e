<script lang="ts">
  import Card from "../../components/Card.svelte";
  import Notice from "../../components/Notice.svelte";
  import { call, listen } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { ModelStatus } from "../../hub/types";
  import { bytes } from "../../lib/format";

  const { model }: { model: ModelStatus } = $props();
  const download = new Task();
  /** Also set by a download that began before this view was opened. */
  let percent = $state<number>();
  $effect(() =>
    listen((news) => {
      if (news.kind === "download") percent = news.percent;
    }),
  );

  const fetchModel = () => download.run(() => call("fetchModel").finally(() => (percent = undefined)));
</script>

<Card
  title="Search by meaning"
  about="With {model.name}, agents also find tools whose words differ from theirs. It runs on this computer, and comes from Hugging Face."
>
  {#snippet actions()}
    {#if download.isBusy || (percent !== undefined && !model.installed)}
      <progress max="100" value={percent ?? 0} aria-label="Download"></progress>
      <small class="number">{percent === 100 ? "Indexing tools" : `${percent ?? 0}%`}</small>
    {:else if model.installed}
      <span class="tag good">Installed</span>
    {:else}
      <button class="primary" onclick={fetchModel}>Download {bytes(model.bytes)}</button>
    {/if}
  {/snippet}
</Card>
<Notice kind="error" text={download.error} />
