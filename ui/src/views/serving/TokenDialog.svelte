<!-- @component Makes a token and shows it once, or changes what one may reach. -->
<script lang="ts">
  import { untrack } from "svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Notice from "../../components/Notice.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { TokenReach, TokenRow, TokenTerms } from "../../hub/types";
  import FolderButton from "../hosts/FolderButton.svelte";
  import Copyable from "./Copyable.svelte";

  const { token, onclose }: { token?: TokenRow; onclose: () => void } = $props();
  const { servers = [], allServers = false, skills = false } = untrack(() => token) ?? {};
  const reach = $state<TokenReach>({ servers, allServers, skills });
  const terms = $state<TokenTerms>({ project: null, trusted: false, inUrl: false });
  const known = new Query(["catalog"], () => call("servers"));
  const worlds = new Query(["catalog"], () => call("worlds"));
  const names = $derived(
    new Set([
      ...(known.value?.map(({ name }) => name) ?? []),
      ...(worlds.value?.root ? ["worlds"] : []),
      ...servers,
    ]),
  );
  const task = new Task();
  let name = $state("");
  let made = $state<string>();

  async function save() {
    if (token) await call("setTokenReach", { name: token.name, reach }).then(onclose);
    else made = await call("addToken", { name: name.trim(), reach, terms });
  }
</script>

<Dialog
  title={token ? `What ${token.name} may reach` : "New token"}
  error={task.error ?? known.error}
  {onclose}
  onsubmit={() => (made ? onclose() : task.run(save))}
>
  {#if made}
    <Copyable label="The token {name.trim().toLowerCase()}" text={made} />
    <Notice text="Copy it now. Usher keeps only its hash, and cannot show it again." />
  {:else}
    {#if !token}
      <label class="field">
        Name
        <input required placeholder="dev-container" bind:value={name} />
        <small>Rules and Activity know the client by it. Give each client its own token.</small>
      </label>
    {/if}
    <div class="stack tight" role="group" aria-label="What it may reach">
      <label class="check">
        <input type="checkbox" bind:checked={reach.allServers} /> Every server, later ones included
      </label>
      {#if !reach.allServers}
        <div class="servers">
          {#each names as server (server)}
            <label class="check">
              <input type="checkbox" value={server} bind:group={reach.servers} />
              <span class="clip">{server}</span>
            </label>
          {/each}
        </div>
      {/if}
      <label class="check"><input type="checkbox" bind:checked={reach.skills} /> Your skills</label>
    </div>
    {#if !token}
      <div class="stack tight">
        <div class="line"><FolderButton bind:project={terms.project} /></div>
        <small>
          Its servers run in that folder, under its rules. With none, every project's limits hold.
        </small>
      </div>
      <details>
        <summary>For a client that needs more</summary>
        <div class="stack tight">
          <label class="check">
            <input type="checkbox" bind:checked={terms.trusted} /> It may approve its own calls, and name folders
          </label>
          <label class="check">
            <input type="checkbox" bind:checked={terms.inUrl} /> It cannot send a header, so take
            <code>/TOKEN/mcp</code>
          </label>
        </div>
      </details>
    {/if}
  {/if}
  {#snippet actions()}
    {#if !made}<button type="button" onclick={onclose}>Cancel</button>{/if}
    <button class="primary" disabled={task.isBusy}>{made ? "Done" : token ? "Save" : "Make token"}</button>
  {/snippet}
</Dialog>

<style>
  .servers {
    display: grid;
    gap: 6px 12px;
    grid-template-columns: repeat(3, minmax(0, 1fr));
    margin-left: 22px;
  }

  details > div {
    margin-top: 8px;
  }
</style>
