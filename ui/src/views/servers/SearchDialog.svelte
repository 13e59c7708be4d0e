<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Icon from "../../components/Icon.svelte";
  import { callUntil } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { Answer } from "../../hub/types";
  import AnswerBox from "./AnswerBox.svelte";

  const { onclose }: { onclose: () => void } = $props();
  const app = useApp();
  const task = new Task();
  let query = $state("");
  let host = $state<string | null>(null);
  let answer = $state.raw<Answer>();

  const search = () =>
    task.run(async (signal) => (answer = await callUntil(signal, "search", { query, host })));
</script>

<Dialog title="Search as the agent" wide error={task.error} {onclose} onsubmit={search}>
  <div class="line wrap">
    <input
      class="grow"
      required
      aria-label="What the agent wants to do"
      placeholder="open a pull request"
      bind:value={query}
    />
    <select aria-label="Host to search as" bind:value={host} onchange={() => query && search()}>
      <option value={null}>Any host</option>
      {#each app.hosts.value?.filter((known) => known.connected) ?? [] as { id, name } (id)}<option
          value={id}
        >
          {name}
        </option>{/each}
    </select>
    <button class="primary"><Icon name={task.isBusy ? "working" : "search"} />Search</button>
  </div>
  {#if answer}
    <AnswerBox {answer} />
  {:else}
    <p class="muted">You get exactly the text that <code>discover_tools</code> gives the agent.</p>
  {/if}
</Dialog>
