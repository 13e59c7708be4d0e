<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Choice from "../../components/Choice.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Notice from "../../components/Notice.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import { count } from "../../lib/format";
  import { blankForm, finished } from "./form";
  import ServerFields from "./ServerFields.svelte";

  const { onclose }: { onclose: () => void } = $props();
  const app = useApp();
  const task = new Task();
  const WAYS = [
    [true, "Paste"],
    [false, "Fill in a form"],
  ] as const;
  const EXAMPLES = 'npx -y @playwright/mcp\nhttps://mcp.example.com/mcp\n{ "mcpServers": { … } }';
  let isPasting = $state(true);
  let text = $state("");
  let form = $state(blankForm());
  let isRemote = $state(false);
  /** The names that the user changed, by the name that was read. */
  const renamed = $state<Record<string, string>>({});

  const pasted = new Query([], async () => {
    const read = text;
    return { read, servers: read.trim() ? await call("readPasted", { text: read }) : [] };
  });
  const found = $derived(pasted.error ? [] : (pasted.value?.servers ?? []));
  const canAdd = $derived(
    !isPasting || (pasted.value?.read === text && found.some(({ problem }) => !problem)),
  );

  async function add() {
    let added = [form.name.trim()];
    if (isPasting) {
      const names = found.map(({ name }) => (renamed[name] ?? name).trim());
      added = names.filter((_, at) => !found[at]?.problem);
      await call("addPasted", { text, names });
    } else {
      await call("saveServer", { form: finished(form, isRemote) });
    }
    added.forEach((name) => app.test(name));
    app.go("Servers", added.length === 1 ? added[0] : undefined);
    onclose();
  }
</script>

<Dialog title="Add a server" wide error={task.error} {onclose} onsubmit={() => canAdd && task.run(add)}>
  <Choice label="How to add it" options={WAYS} bind:value={isPasting} />
  {#if isPasting}
    <label class="field">
      Any host's snippet, a command line or a URL
      <textarea class="mono" rows="8" placeholder={EXAMPLES} bind:value={text}></textarea>
    </label>
    <Notice kind="warning" text={pasted.error} />
    {#each found as { name, launch, secrets, problem }, at (at)}
      {#if problem}
        <Notice kind="warning" text="Cannot add {name}, because {problem}" />
      {:else}
        <div class="line">
          <input
            required
            aria-label="Name of server {at + 1}"
            bind:value={() => renamed[name] ?? name, (typed) => (renamed[name] = typed)}
          />
          <code class="grow clip muted" title={launch}>{launch}</code>
          {#if secrets}<span class="tag good" title="Goes to the secret store">
              {count(secrets, "secret")}
            </span>{/if}
        </div>
      {/if}
    {/each}
  {:else}
    <ServerFields bind:form bind:isRemote />
  {/if}
  {#snippet actions()}
    <small class="grow">It is started once, to read its tools.</small>
    <button type="button" onclick={onclose}>Cancel</button>
    <button class="primary" disabled={task.isBusy || !canAdd}>Add</button>
  {/snippet}
</Dialog>
