<!-- @component Finds a server of the directory, and asks its questions. -->
<script lang="ts">
  import Notice from "../../components/Notice.svelte";
  import Rows from "../../components/Rows.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { DirectoryListing } from "../../hub/types";
  import { attempt } from "../../lib/toasts.svelte";
  import type { AddRequest } from "./recipes";
  import Recipes from "./Recipes.svelte";

  const { onchange }: { onchange: (request?: AddRequest) => void } = $props();
  let query = $state("");
  const directory = new Query([], () => call("directory", { query }));
  let chosen = $state.raw<DirectoryListing>();

  const source = $derived(chosen && { text: chosen.text });
  const found = $derived(directory.value ?? []);

  /** The list that is shown may be a key behind. */
  function onkeydown(event: KeyboardEvent) {
    if (event.key === "Enter" && query.trim())
      attempt(call("directory", { query }).then(([first]) => (chosen = first)));
  }
</script>

{#snippet about(listing: DirectoryListing)}
  <div class="grow">
    <div class="line">
      <strong class="clip">{listing.title}</strong>
      {#if listing.maker && listing.maker !== listing.title}<small>by {listing.maker}</small>{/if}
      <span class="tag">{listing.isRemote ? "Remote" : "Local"}{listing.tried ? "" : ", not tried"}</span>
    </div>
    <p class="muted">{listing.description}</p>
  </div>
{/snippet}

{#snippet row(listing: DirectoryListing)}
  <div class="line">
    {@render about(listing)}
    <button type="button" aria-label="Choose {listing.title}" onclick={() => (chosen = listing)}>
      Choose
    </button>
  </div>
{/snippet}

{#if chosen}
  <div class="line">
    {@render about(chosen)}
    <button type="button" onclick={() => (chosen = undefined)}>Choose another</button>
  </div>
  {#if chosen.website}<small class="website">{chosen.website}</small>{/if}
{:else}
  <input
    aria-label="Search the directory"
    placeholder="Search: browser, database, GitHub…"
    bind:value={query}
    {onkeydown}
  />
  <Notice kind="error" text={directory.error}>
    <button type="button" onclick={directory.refresh}>Try again</button>
  </Notice>
  {#if found.length}
    <div class="found"><Rows items={found} {row} /></div>
  {:else if directory.value}
    <p class="muted">No server has those words. Paste takes any server's snippet.</p>
  {/if}
{/if}
<Recipes {source} {onchange} />

<style>
  .found {
    border: 1px solid var(--line);
    border-radius: 8px;
    max-height: 46vh;
    overflow-y: auto;
  }

  .website {
    overflow-wrap: anywhere;
    user-select: text;
  }
</style>
