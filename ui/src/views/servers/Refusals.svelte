<!-- @component What a sandbox has refused, each with the click that allows it. -->
<script lang="ts">
  import Icon from "../../components/Icon.svelte";
  import Path from "../../components/Path.svelte";
  import type { Refusal } from "../../hub/types";

  interface Props {
    refusals: Refusal[];
    onallow: (refusal: Refusal) => unknown;
    ondismiss?: (refusal: Refusal) => unknown;
  }
  const { refusals, onallow, ondismiss }: Props = $props();

  const VERBS = {
    read: "read",
    write: "change",
    network: "connect to",
    socket: "connect to the socket",
    listen: "listen for connections",
  };
</script>

{#if refusals.length}
  <ul class="stack tight" aria-label="Refused">
    {#each refusals as refusal (`${refusal.kind} ${refusal.target}`)}
      {const what = $derived(`${VERBS[refusal.kind]} ${refusal.target}`)}
      <li class="line">
        <span class="tag warn">Refused</span>
        <span class="verb">to {VERBS[refusal.kind]}</span>
        <div class="grow"><Path path={refusal.target} /></div>
        {#if refusal.canAllow}
          <button type="button" aria-label="Allow it to {what}" onclick={() => onallow(refusal)}>
            Allow
          </button>
        {/if}
        {#if ondismiss}
          <button type="button" class="quiet" aria-label="Dismiss: {what}" onclick={() => ondismiss(refusal)}>
            <Icon name="close" />
          </button>
        {/if}
      </li>
    {/each}
  </ul>
{/if}

<style>
  ul {
    margin: 0;
    padding: 0;
  }

  .verb {
    white-space: nowrap;
  }
</style>
