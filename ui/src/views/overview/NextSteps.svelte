<!-- @component What the user's own use suggests, each step one click that can be undone. -->
<script lang="ts">
  import Card from "../../components/Card.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { SuggestedStep } from "../../hub/types";
  import { count } from "../../lib/format";
  import { attempt, toasts } from "../../lib/toasts.svelte";
  import { undo } from "../history/undo";

  const FIRST = 3;
  const BUTTONS: Record<SuggestedStep, string> = { route: "Move", name: "Name it", switchOff: "Switch off" };
  const suggestions = new Query(["catalog", "hosts"], () => call("suggestions"));
  const all = $derived(suggestions.value ?? []);
  let showsAll = $state(false);
  /** The list that was last acted on. Its rows are about to move, so it takes no second click. */
  let spent = $state.raw<unknown>();

  function act(event: MouseEvent, work: () => Promise<unknown>) {
    if (event.detail > 1) return;
    spent = all;
    attempt(work().finally(suggestions.refresh));
  }

  async function take(id: string) {
    const { text, change } = await call("takeSuggestion", { id });
    toasts.show({ text, action: change === null ? undefined : { label: "Undo", run: () => undo(change) } });
  }
</script>

{#snippet actions()}
  {#if all.length > FIRST}
    <button class="link" onclick={() => (showsAll = !showsAll)}>
      {showsAll ? "Show fewer" : `Show all ${all.length}`}
    </button>
  {/if}
{/snippet}

<Notice kind="error" text={suggestions.error} />
{#if all.length}
  <Card title="Next steps" about="From the last 30 days" {actions} flush>
    <ul class="rows">
      {#each showsAll ? all : all.slice(0, FIRST) as { id, step, title, reason, tokens } (id)}
        <li class="line">
          <div class="grow">
            <p>{title}</p>
            <small>{reason}</small>
          </div>
          {#if tokens > 0}<span class="tag good wide-only" title="An estimate, for each request">
              {count(tokens, "token")} less
            </span>{/if}
          <button
            class="take"
            aria-label={title}
            disabled={spent === all}
            onclick={(event) => act(event, () => take(id))}
          >
            {BUTTONS[step]}
          </button>
          <button
            class="quiet"
            aria-label="Dismiss: {title}"
            title="Do not suggest this again"
            disabled={spent === all}
            onclick={(event) => act(event, () => call("dismissSuggestion", { id }))}
          >
            <Icon name="close" />
          </button>
        </li>
      {/each}
    </ul>
  </Card>
{/if}

<style>
  .take {
    min-width: 92px;
  }
</style>
