<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Choice from "../../components/Choice.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Path from "../../components/Path.svelte";
  import { call, chooseFile } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import { list } from "../../lib/format";
  import { toasts } from "../../lib/toasts.svelte";
  import Directory from "./Directory.svelte";
  import { blankForm, finished } from "./form";
  import type { AddRequest } from "./recipes";
  import Recipes from "./Recipes.svelte";
  import ServerFields from "./ServerFields.svelte";

  const { file }: { file?: string } = $props();
  const app = useApp();
  const task = new Task();
  const WAYS = [
    ["directory", "Directory"],
    ["paste", "Paste"],
    ["form", "Fill in a form"],
  ] as const;
  const EXAMPLES =
    'npx -y @playwright/mcp\nclaude mcp add …\nhttps://mcp.example.com/mcp\n{ "mcpServers": { … } }';
  let way = $state<(typeof WAYS)[number][0]>("directory");
  let text = $state("");
  let form = $state(blankForm());
  let isRemote = $state(false);
  let request = $state.raw<AddRequest>();

  const source = $derived(file ? { file } : text.trim() ? { text } : undefined);
  const canAdd = $derived(way === "form" || request !== undefined);
  const onclose = () => (app.adding = undefined);

  $effect(() => {
    if (file) way = "paste";
  });

  async function choose() {
    const chosen = await chooseFile(null);
    if (chosen) app.adding = { file: chosen };
  }

  /** Hosts that use Usher get a new server by themselves. */
  function offerToOtherHosts() {
    const others = app.hosts.value?.filter((host) => host.installed && !host.connected) ?? [];
    if (others.length === 0) return;
    const run = () =>
      Promise.resolve(app.startImport({ hosts: others.map(({ id }) => id), connectOnly: true }));
    const names = list(others.map(({ name }) => name));
    toasts.show({ text: `Usher is not in ${names} yet.`, action: { label: "Connect…", run } });
  }

  async function add() {
    let added = [form.name.trim()];
    if (way !== "form" && request) {
      added = request.picks.map(({ name }) => name);
      await call("addRecipes", request);
    } else {
      await call("saveServer", { form: finished(form, isRemote) });
    }
    added.forEach((name) => void app.setUp(name));
    app.go("Servers", added.length === 1 ? added[0] : undefined);
    offerToOtherHosts();
    onclose();
  }
</script>

<Dialog title="Add a server" wide error={task.error} {onclose} onsubmit={() => canAdd && task.run(add)}>
  <Choice label="How to add it" options={WAYS} bind:value={way} />
  {#if way === "directory"}
    <Directory onchange={(ready?: AddRequest) => (request = ready)} />
  {:else if way === "paste"}
    {#if file}
      <div class="line">
        <span class="grow clip"><Path path={file} /></span>
        <button type="button" onclick={() => (app.adding = {})}>Paste instead</button>
      </div>
    {:else}
      <label class="field">
        Any host's snippet, a command line or a URL
        <textarea class="mono" rows="7" placeholder={EXAMPLES} bind:value={text}></textarea>
      </label>
      {#if !source}
        <div class="line">
          <small class="grow">Or drop a file here: a bundle, a server.json or a host's config.</small>
          <button type="button" onclick={() => task.run(choose)}>Choose a file…</button>
        </div>
      {/if}
    {/if}
    <Recipes {source} onchange={(ready?: AddRequest) => (request = ready)} />
  {:else}
    <ServerFields bind:form bind:isRemote />
  {/if}
  {#snippet actions()}
    <small class="grow">It is installed, and started once to read its tools.</small>
    <button type="button" onclick={onclose}>Cancel</button>
    <button class="primary" disabled={task.isBusy || !canAdd}>Add</button>
  {/snippet}
</Dialog>
