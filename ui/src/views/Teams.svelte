<script lang="ts">
  import { useApp } from "../app.svelte";
  import Card from "../components/Card.svelte";
  import Empty from "../components/Empty.svelte";
  import Heading from "../components/Heading.svelte";
  import Icon from "../components/Icon.svelte";
  import Notice from "../components/Notice.svelte";
  import JoinDialog from "./teams/JoinDialog.svelte";
  import PublishDialog from "./teams/PublishDialog.svelte";
  import Team from "./teams/Team.svelte";

  const { teams } = useApp();
  let dialog = $state<"join" | "publish">();
</script>

<Heading title="Teams" about="A catalog that your team keeps at one address, used beside your own servers.">
  <button onclick={() => (dialog = "publish")}>Make a catalog</button>
  <button class="primary" onclick={() => (dialog = "join")}><Icon name="plus" />Join a team</button>
</Heading>
<Notice kind="error" text={teams.error} />
{#each teams.value ?? [] as team (team.key)}
  <Team {team} />
{/each}
{#if teams.value?.length === 0}
  <Card flush>
    <Empty
      icon="teams"
      title="No team yet"
      text="Join with your team's address. You see what it would run before anything does."
    />
  </Card>
{/if}

{#if dialog === "join"}
  <JoinDialog onclose={() => (dialog = undefined)} />
{:else if dialog === "publish"}
  <PublishDialog onclose={() => (dialog = undefined)} />
{/if}
