<script lang="ts">
  import Card from "../components/Card.svelte";
  import Dialog from "../components/Dialog.svelte";
  import Empty from "../components/Empty.svelte";
  import Heading from "../components/Heading.svelte";
  import HeldNotice from "../components/HeldNotice.svelte";
  import Icon from "../components/Icon.svelte";
  import Notice from "../components/Notice.svelte";
  import Path from "../components/Path.svelte";
  import Rows from "../components/Rows.svelte";
  import ShowMore from "../components/ShowMore.svelte";
  import { Query } from "../hub/query.svelte";
  import { call, chooseFolder } from "../hub/shell";
  import { Task } from "../hub/task.svelte";
  import type { WorldRow } from "../hub/types";
  import { count } from "../lib/format";
  import { attempt } from "../lib/toasts.svelte";

  const STAGES = { doing: ["Doing", "good"], review: ["Review", "warn"], backlog: ["Backlog", ""] } as const;
  const ORDER = Object.keys(STAGES);
  // Tasks change on disk with no event.
  const overview = new Query(["catalog"], () => call("worlds")).every(3000);
  const saving = new Task();
  let shown = $state(10);
  /** What is typed in the dialog, while it is open. */
  let typed = $state<string>();

  async function save(root: string | null) {
    await call("setWorldsRoot", { root });
    typed = undefined;
  }
</script>

<Heading title="Worlds" about="Your projects' context, tasks and decisions, for the agent in any folder.">
  <button class={{ primary: !overview.value?.root }} onclick={() => (typed = overview.value?.root ?? "")}>
    <Icon name="folder" />{overview.value?.root ? "Change root" : "Set root"}
  </button>
</Heading>
<Notice kind="error" text={overview.error} />
<HeldNotice matches={(name: string) => name === "worlds"} />
{#if overview.value}
  {const { root, worlds, problems } = $derived(overview.value)}
  {#if root}<div class="muted"><Path path={root} /></div>{/if}
  {#each problems as problem, position (position)}<Notice kind="error" text={problem} />{/each}
  {#each worlds.slice(0, shown) as { name, stack, status, tasks }, position (position)}
    <Card title={name} about={[stack, status].filter(Boolean).join(" · ")} flush={tasks.length > 0}>
      {#snippet actions()}<span class="tag">{count(tasks.length, "open task")}</span>{/snippet}
      {#if tasks.length}
        <Rows
          items={tasks
            .map((task) => ({ ...task, name: task.text }))
            .sort((a, b) => ORDER.indexOf(a.stage) - ORDER.indexOf(b.stage))}
        >
          {#snippet row({ stage, text }: WorldRow["tasks"][number])}
            <div class="line">
              <span class="tag {STAGES[stage][1]}">{STAGES[stage][0]}</span>
              <span class="grow clip" title={text}>{text.replaceAll("**", "")}</span>
            </div>
          {/snippet}
        </Rows>
      {/if}
    </Card>
  {:else}
    <Card flush>
      <Empty
        icon="worlds"
        title="No worlds yet"
        text="Each folder in the root's “worlds” folder is a world."
      />
    </Card>
  {/each}
  {#if worlds.length > shown}<div><ShowMore bind:shown total={worlds.length} /></div>{/if}
{/if}

{#if typed !== undefined}
  <Dialog
    title="The worlds' root"
    error={saving.error}
    onclose={() => (typed = undefined)}
    onsubmit={() => saving.run(() => save(typed ?? null))}
  >
    <label class="field">
      Path
      <input required bind:value={typed} placeholder="~/universe" />
      <small>The folder that holds “worlds” and “_shared”. Usher only reads it.</small>
    </label>
    <div class="line">
      <button
        type="button"
        onclick={() => attempt(chooseFolder().then((folder) => (typed = folder ?? typed)))}
      >
        Choose a folder
      </button>
    </div>
    {#snippet actions()}
      {#if overview.value?.root}
        <button type="button" class="danger" onclick={() => saving.run(() => save(null))}>
          Stop using worlds
        </button>
      {/if}
      <button type="button" onclick={() => (typed = undefined)}>Cancel</button>
      <button class="primary" disabled={saving.isBusy}>Save</button>
    {/snippet}
  </Dialog>
{/if}

<style>
  .line > .tag {
    min-width: 58px;
    text-align: center;
  }
</style>
