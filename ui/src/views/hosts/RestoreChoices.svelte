<!-- @component What a restore needs the user to decide: missing folders, tracked files, and servers to hand over. -->
<script lang="ts">
  import Notice from "../../components/Notice.svelte";
  import { chooseFolder } from "../../hub/shell";
  import type { RestorePlan, RestoreRequest } from "../../hub/types";
  import { count } from "../../lib/format";
  import { attempt } from "../../lib/toasts.svelte";

  interface Props {
    plan: RestorePlan;
    request: RestoreRequest;
    onchange: (changes: Partial<RestoreRequest>) => void;
  }

  const { plan, request, onchange }: Props = $props();

  async function locate(from: string) {
    const to = await chooseFolder();
    if (to) onchange({ moved: [...request.moved, { from, to }] });
  }

  function choose(id: string, isChosen: boolean) {
    onchange({ add: isChosen ? [...request.add, id] : request.add.filter((other) => other !== id) });
  }
</script>

{#each plan.moved as { from, to } (from)}<Notice text="The project {from} is now {to}." />{/each}
{#each plan.missing as { folder, isProject } (folder)}
  <Notice kind="warning" text="The {isProject ? 'project' : 'folder'} {folder} is not there.">
    <button type="button" class="quiet" onclick={() => onchange({ gone: [...request.gone, folder] })}>
      It is gone for good
    </button>
    {#if isProject}
      <button type="button" onclick={() => attempt(locate(folder))}>Find it</button>
    {:else}
      <button type="button" onclick={() => onchange({})}>Look again</button>
    {/if}
  </Notice>
{/each}
{#if plan.tracked.length || request.withoutTokens}
  <label class="check">
    <input
      type="checkbox"
      checked={request.withoutTokens}
      onchange={(event) => onchange({ withoutTokens: event.currentTarget.checked })}
    />
    Restore the files that git tracks without their tokens
  </label>
{/if}
{#if plan.offers.length}
  <div class="stack tight">
    <h3>{count(new Set(plan.offers.map(({ server }) => server)).size, "server")} that only Usher has</h3>
    {#each plan.offers as { id, server, host, hasRules, obstacle } (id)}
      <label class="check">
        <input
          type="checkbox"
          aria-label="Give {server} to {host}"
          disabled={obstacle !== null}
          checked={request.add.includes(id)}
          onchange={(event) => choose(id, event.currentTarget.checked)}
        />
        <span>
          Give <strong>{server}</strong> to {host}
          {#if obstacle}
            <span class="muted">(not possible, because {obstacle})</span>
          {:else if hasRules}
            <span class="muted">(without Usher's rules or sandbox)</span>
          {/if}
        </span>
      </label>
    {/each}
  </div>
{/if}
