<script lang="ts">
  import Choice from "../components/Choice.svelte";
  import Heading from "../components/Heading.svelte";
  import Feed from "./activity/Feed.svelte";
  import Reliability from "./activity/Reliability.svelte";

  const TABS = [
    [Feed, "Live"],
    [Reliability, "By server"],
  ] as const;
  let Tab = $state.raw(Feed);
</script>

<Heading
  title="Activity"
  about="It keeps the start of an error, but no query or result. Arguments are kept only where you ask."
>
  <Choice label="What to show" options={TABS} bind:value={Tab} />
</Heading>
<Tab />
