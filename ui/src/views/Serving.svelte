<!-- @component The switch for HTTP and the socket, and the tokens that clients come with. -->
<script lang="ts">
  import Card from "../components/Card.svelte";
  import Empty from "../components/Empty.svelte";
  import Heading from "../components/Heading.svelte";
  import Icon from "../components/Icon.svelte";
  import Notice from "../components/Notice.svelte";
  import Path from "../components/Path.svelte";
  import Switch from "../components/Switch.svelte";
  import { Query } from "../hub/query.svelte";
  import { call } from "../hub/shell";
  import { Task } from "../hub/task.svelte";
  import type { TokenRow } from "../hub/types";
  import LinesDialog from "./serving/LinesDialog.svelte";
  import TokenDialog from "./serving/TokenDialog.svelte";
  import TokenLine from "./serving/TokenLine.svelte";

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

<Heading
  title="Serving"
  about="Your servers for agents in containers, over SSH or at a URL, without their secrets."
>
  {#if serving.value}<button onclick={() => (showsLines = true)}>How to connect</button>{/if}
  <button class="primary" onclick={() => (editing = {})}><Icon name="plus" />New token</button>
</Heading>
<Notice kind="error" text={task.error ?? serving.value?.problem ?? serving.error ?? tokens.error} />
{#if serving.value}
  {const { isOn, url, socket } = $derived(serving.value)}
  <Card
    title="Serve over HTTP"
    about={url ? "On this computer only, for as long as this app runs." : "This app serves nothing now."}
  >
    {#snippet actions()}
      <label class="line">
        Port
        <input
          type="number"
          value={port}
          oninput={({ currentTarget }) => (typed = currentTarget.valueAsNumber)}
          onchange={() => set(isOn)}
        />
      </label>
      <Switch label="Serve over HTTP" {isOn} onchange={set} />
    {/snippet}
    <dl>
      <dt class="muted">Address</dt>
      <dd>
        {#if url}<Path path={url} />{:else}–{/if}
      </dd>
      {#if socket}<dt class="muted">Socket</dt>
        <dd><Path path={socket} /></dd>{/if}
    </dl>
  </Card>
  {#if showsLines}<LinesDialog port={serving.value.port} onclose={() => (showsLines = false)} />{/if}
{/if}
{#if tokens.value?.length}
  <Card title="Tokens" flush>
    <ul class="rows">
      {#each tokens.value as token (token.name)}
        <li><TokenLine {token} onedit={() => (editing = { token })} /></li>
      {/each}
    </ul>
  </Card>
{:else if tokens.value}
  <Card flush>
    <Empty
      icon="secrets"
      title="No tokens yet"
      text="Each client needs one, and reaches only the servers that you list for it."
    />
  </Card>
{/if}
{#if editing}<TokenDialog token={editing.token} onclose={() => (editing = undefined)} />{/if}

<style>
  input {
    width: 84px;
  }

  label {
    margin-right: 8px;
  }

  dl {
    align-items: baseline;
    display: grid;
    gap: 4px 16px;
    grid-template-columns: auto minmax(0, 1fr);
  }

  dd :global(.clip) {
    user-select: text;
  }
</style>
