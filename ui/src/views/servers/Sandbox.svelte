<!-- @component What a server can reach, what it was refused, and the way to confine it. -->
<script lang="ts">
  import Card from "../../components/Card.svelte";
  import Notice from "../../components/Notice.svelte";
  import Prose from "../../components/Prose.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { Refusal } from "../../hub/types";
  import { attempt } from "../../lib/toasts.svelte";
  import ConfineDialog from "./ConfineDialog.svelte";
  import Refusals from "./Refusals.svelte";

  const { name }: { name: string } = $props();
  const sandbox = new Query(["catalog", "live", "ledger"], () => call("sandbox", { name }));
  let isOpen = $state(false);
</script>

{#if sandbox.value}
  {const { isConfined, sentences, own, isSetByOthers, obstacle, refusals } = $derived(sandbox.value)}
  <Card title="Sandbox">
    {#snippet actions()}
      <span class={["tag", { good: isConfined && !obstacle }]}>
        {isConfined ? "Confined" : "Not confined"}
      </span>
    {/snippet}
    <div class="stack tight">
      {#each sentences as text (text)}<p><Prose {text} /></p>{/each}
      {#if isSetByOthers}<small>Its catalog sets this. You can narrow it for yourself.</small>{/if}
      {#if obstacle && !isConfined}<small>
          <Prose text="It cannot be confined, because {obstacle}." />
        </small>{/if}
    </div>
    {#if obstacle && isConfined}<Notice
        kind="error"
        text="It does not start here, because {obstacle}."
      />{/if}
    <Refusals
      {refusals}
      onallow={(refusal: Refusal) => attempt(call("allowRefusal", { name, refusal }))}
      ondismiss={(refusal: Refusal) => attempt(call("dismissRefusal", { name, refusal }))}
    />
    {#if own ?? !obstacle}
      <div class="line wrap">
        {#if !obstacle}
          <button onclick={() => (isOpen = true)}>
            {own ? "Change" : isConfined ? "Narrow" : "Confine"}
          </button>
        {/if}
        {#if own}
          <button onclick={() => attempt(call("setSandbox", { name, policy: null }))}>
            {isSetByOthers ? "Stop narrowing" : "Take off"}
          </button>
        {/if}
      </div>
    {/if}
  </Card>
{:else}
  <Notice kind="error" text={sandbox.error} />
{/if}

{#if isOpen}<ConfineDialog {name} onclose={() => (isOpen = false)} />{/if}
