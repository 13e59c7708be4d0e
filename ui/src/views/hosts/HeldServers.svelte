<!-- @component A project's servers that do not run until the user has seen and accepted them. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Notice from "../../components/Notice.svelte";
  import Path from "../../components/Path.svelte";
  import { call } from "../../hub/shell";
  import { firstClickOnly } from "../../lib/clicks";
  import { attempt } from "../../lib/toasts.svelte";

  const app = useApp();
</script>

<Notice kind="error" text={app.held.error} />
{#if app.heldInProjects.length}
  <Card
    title="Held servers"
    about="They come from a catalog that other people can change. Accepting one lets it run as you."
    flush
  >
    <ul class="rows">
      {#each app.heldInProjects as { name, catalog, digest, definition, isChanged }, position (position)}
        <li class="stack tight">
          <div class="line">
            <strong class="clip">{name}</strong>
            <span class="tag warn">{isChanged ? "Changed" : "New"}</span>
            <div class="grow muted"><Path path={catalog} /></div>
            <button
              aria-label="Accept {name}"
              onclick={firstClickOnly(() =>
                attempt(call("acceptHeld", { project: app.project, catalog, name, digest }), {
                  text: `Accepted ${name}.`,
                }),
              )}
            >
              Accept
            </button>
          </div>
          <pre>{definition}</pre>
        </li>
      {/each}
    </ul>
  </Card>
{/if}

<style>
  /* All that is accepted must be in view. */
  pre {
    max-height: none;
  }
</style>
