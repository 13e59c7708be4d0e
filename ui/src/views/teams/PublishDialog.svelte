<!-- @component Turns a project's host file into a catalog for a team to serve. It changes nothing. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Notice from "../../components/Notice.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import { attempt } from "../../lib/toasts.svelte";
  import ProjectPicker from "../hosts/ProjectPicker.svelte";

  const { onclose }: { onclose: () => void } = $props();
  const app = useApp();
  const made = new Query([], async () =>
    app.project ? call("centralCatalog", { project: app.project }) : undefined,
  );
  const central = $derived(made.error ? undefined : made.value);
</script>

<Dialog title="Make a team catalog" wide error={made.error} {onclose}>
  <p>
    Choose a project that has a host file, such as <code>.mcp.json</code>. Put the result on any HTTPS host,
    and give your team its address. Credentials are replaced by placeholders.
  </p>
  <div class="line"><ProjectPicker /></div>
  {#if central}
    {#each central.notes as note, position (position)}<Notice kind="warning" text={note} />{/each}
    <pre>{central.text}</pre>
  {/if}
  {#snippet actions()}
    <button
      type="button"
      disabled={!central}
      onclick={() => attempt(navigator.clipboard.writeText(central?.text ?? ""), { text: "Copied." })}
    >
      Copy
    </button>
    <button type="button" class="primary" onclick={onclose}>Done</button>
  {/snippet}
</Dialog>
