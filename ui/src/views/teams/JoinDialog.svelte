<script lang="ts">
  import Dialog from "../../components/Dialog.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { TeamOffer } from "../../hub/types";
  import Definition from "./Definition.svelte";

  const { onclose }: { onclose: () => void } = $props();
  const working = new Task();
  let url = $state("");
  let typed = $state("");
  let offer = $state.raw<TeamOffer>();

  async function proceed() {
    const authorization = typed.trim() || null;
    if (offer) {
      await call("joinTeam", { url, authorization, text: offer.text });
      onclose();
    } else {
      offer = await call("teamOffer", { url, authorization });
    }
  }
</script>

<Dialog
  title="Join a team"
  wide={!!offer}
  error={working.error}
  {onclose}
  onsubmit={() => working.run(proceed)}
>
  {#if offer}
    <p>
      Joining lets these run with your permissions and your environment's variables. One that the team adds or
      changes later waits until you accept it.
    </p>
    {#each offer.launches as { name, definition }, position (position)}
      <div class="stack tight"><strong>{name}</strong><Definition text={definition} /></div>
    {:else}
      <p class="muted">It has no servers yet.</p>
    {/each}
  {:else}
    <label class="field">
      Address <input required bind:value={url} placeholder="https://example.com/usher.json" />
    </label>
    <label class="field">
      Authorization header
      <input type="password" bind:value={typed} placeholder="Optional, such as Bearer …" />
      <small>It is kept with your secrets, and sent only to that site.</small>
    </label>
  {/if}
  {#snippet actions()}
    <button type="button" onclick={onclose}>Cancel</button>
    <button class="primary" disabled={working.isBusy}>{offer ? "Accept and join" : "Continue"}</button>
  {/snippet}
</Dialog>
