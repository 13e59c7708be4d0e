<script lang="ts">
  import Card from "../components/Card.svelte";
  import Empty from "../components/Empty.svelte";
  import Heading from "../components/Heading.svelte";
  import HeldNotice from "../components/HeldNotice.svelte";
  import Icon from "../components/Icon.svelte";
  import Notice from "../components/Notice.svelte";
  import Prose from "../components/Prose.svelte";
  import Rows from "../components/Rows.svelte";
  import { Query } from "../hub/query.svelte";
  import { call } from "../hub/shell";
  import type { SkillRow } from "../hub/types";
  import { count } from "../lib/format";
  import NewSkillDialog from "./skills/NewSkillDialog.svelte";
  import SkillDialog from "./skills/SkillDialog.svelte";
  import SkillLine from "./skills/SkillLine.svelte";
  import SourceDialog from "./skills/SourceDialog.svelte";
  import Sources from "./skills/Sources.svelte";

  const overview = new Query(["catalog"], () => call("skills"));
  let dialog = $state<"source" | "skill">();
  let openFolder = $state<string>();
  let filter = $state("");

  const skills = $derived(overview.value?.skills ?? []);
  const opened = $derived(skills.find((skill) => skill.folder === openFolder));
  const shown = $derived.by(() => {
    const words = filter.toLowerCase().split(/\s+/);
    return skills.filter(({ name, description, source }) => {
      const text = `${name} ${description} ${source}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
  });

  function close() {
    dialog = undefined;
    overview.refresh();
  }
</script>

<Heading title="Skills" about="Instructions that any host's agent reads when a task calls for them.">
  <button onclick={() => (dialog = "skill")}>New skill</button>
  <button class="primary" onclick={() => (dialog = "source")}><Icon name="plus" />Add source</button>
</Heading>
<Notice kind="error" text={overview.error} />
<HeldNotice matches={(name: string) => name.startsWith("skills:")} />
{#if overview.value}
  {const { sources, problems, restingTokens } = $derived(overview.value)}
  {#if problems.length}
    <Card title={count(problems.length, "problem")} flush>
      <Rows items={problems.map((name) => ({ name }))}>
        {#snippet row({ name }: { name: string })}<p class="problem"><Prose text={name} /></p>{/snippet}
      </Rows>
    </Card>
  {/if}
  {#if sources.length}
    <Sources {sources} onchange={overview.refresh} />
    <Card
      title={count(skills.length, "skill")}
      about="The list adds {count(
        restingTokens,
        'token',
      )} to each request. Each costs its own only when read."
      flush
    >
      {#snippet actions()}
        <input type="search" aria-label="Filter skills" placeholder="Filter" bind:value={filter} />
      {/snippet}
      {#if shown.length}
        <Rows items={shown}>
          {#snippet row(skill: SkillRow)}<SkillLine
              {skill}
              onopen={() => (openFolder = skill.folder)}
            />{/snippet}
        </Rows>
      {:else if skills.length}
        <Empty icon="search" title="No skill matches" text="Try other words." />
      {:else}
        <Empty icon="skills" title="No skills found" text="A skill is a folder with a SKILL.md in it." />
      {/if}
    </Card>
  {:else}
    <Card flush>
      <Empty
        icon="skills"
        title="No skills yet"
        text="Add a folder, a git repository or a web index of skills, or write your first one."
      />
    </Card>
  {/if}
{/if}

{#if dialog === "source"}
  <SourceDialog onclose={close} />
{:else if dialog === "skill"}
  <NewSkillDialog onclose={close} />
{:else if opened}
  <SkillDialog skill={opened} onchange={overview.refresh} onclose={() => (openFolder = undefined)} />
{/if}

<style>
  .problem {
    color: var(--danger);
    overflow-wrap: anywhere;
  }
</style>
