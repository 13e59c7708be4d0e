<!-- @component The switch for HTTP and the socket, and the tokens that clients come with. -->
<script lang="ts">
  import Card from "../../components/Card.svelte";
  import Notice from "../../components/Notice.svelte";
  import Path from "../../components/Path.svelte";
  import Switch from "../../components/Switch.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { TokenRow } from "../../hub/types";
  import LinesDialog from "./LinesDialog.svelte";
  import TokenDialog from "./TokenDialog.svelte";
  import TokenLine from "./TokenLine.svelte";

  const serving = new Query(["live"], () => call("serving"));
  const tokens = new Query(["catalog"], () => call("tokens"));
  const task = new Task();
  /** What the user has typed, until it is stored. */
  let typed = $state<number>();
  let editing = $state.raw<{ token?: TokenRow }>();
  let showsLines = $state(false);
  const port = $derived(typed ?? serving.value?.port ?? 0);

  const set = (isOn: boolean) =>
    task.run(async () => {
      if (!Number.isInteger(port) || port < 1 || port > 65535) throw new Error("A port is from 1 to 65535.");
      await call("setServing", { to: { isOn, port } }).finally(serving.refresh);
    });
</script>

{#if serving.value}
  {const { isOn, url, socket, problem } = $derived(serving.value)}
  {const error = $derived(task.error ?? problem ?? serving.error ?? tokens.error)}
  <Card
    title="Containers, SSH and URL clients"
    about="While Usher runs, an agent with a token can use your servers. It gets none of their secrets."
    flush={isOn || Boolean(error) || Boolean(tokens.value?.length)}
  >
    {#snippet actions()}<Switch label="Serve over HTTP" {isOn} onchange={set} />{/snippet}
    {#if isOn || error || tokens.value?.length}
      <ul class="rows">
        {#if error}<li><Notice kind="error" text={error} /></li>{/if}
        <li class="line wrap">
          <div class="grow">
            {#if url}<Path path={url} />{:else}<span class="muted">Nothing is served</span>{/if}
            {#if socket}<small><Path path={socket} /></small>{/if}
          </div>
          <label class="line">
            Port
            <input
              type="number"
              value={port}
              oninput={({ currentTarget }) => (typed = currentTarget.valueAsNumber)}
              onchange={() => set(isOn)}
            />
          </label>
          <button onclick={() => (showsLines = true)}>How to connect</button>
          <button class={{ primary: !tokens.value?.length }} onclick={() => (editing = {})}>New token</button>
        </li>
        {#each tokens.value ?? [] as token (token.name)}
          <li><TokenLine {token} onedit={() => (editing = { token })} /></li>
        {/each}
      </ul>
    {/if}
  </Card>
  {#if showsLines}<LinesDialog port={serving.value.port} onclose={() => (showsLines = false)} />{/if}
{/if}
{#if editing}<TokenDialog token={editing.token} onclose={() => (editing = undefined)} />{/if}

<style>
  input {
    width: 84px;
  }

  .grow {
    flex-basis: 200px;
  }

  div :global(.clip) {
    user-select: text;
  }
</style>
