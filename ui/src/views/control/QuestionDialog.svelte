<!-- @component One call that waits for the user. No key approves it unless a button has the focus. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Path from "../../components/Path.svelte";
  import { call } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { Choice, WaitingQuestion } from "../../hub/types";
  import { count } from "../../lib/format";
  import { indent } from "./indent";

  const { waiting, others }: { waiting: WaitingQuestion; others: number } = $props();
  const { server, tool, arguments: given, rule, host, project, connects } = $derived(waiting.question);
  const app = useApp();
  const task = new Task();

  /** The dialog appears unasked, perhaps under a click or a key that was meant for the call before. */
  const ARMING_MILLISECONDS = 600;
  let isArmed = $state(false);
  $effect(() => {
    const timer = setTimeout(() => (isArmed = true), ARMING_MILLISECONDS);
    return () => clearTimeout(timer);
  });

  const disabled = $derived(!isArmed || task.isBusy);

  function answer(choice: Choice) {
    if (!disabled) void task.run(() => call("answerQuestion", { id: waiting.id, choice }));
  }
</script>

<Dialog
  title={connects ? "Allow this connection?" : "Allow this call?"}
  wide={!connects}
  error={task.error}
  onclose={() => answer("deny")}
>
  <p class="subject">
    {#if connects}<code>{server}</code> wants to connect to <code>{tool}</code>{:else}<code>
        {server}/{tool}
      </code>{/if}
  </p>
  <div class="line muted">
    <span class="clip">{app.hostName(host) || "An agent"}, in</span>
    <div class="grow"><Path path={project} /></div>
  </div>
  {#if connects}
    <small>Its sandbox does not list this host. “Allow once” covers the call that is running.</small>
  {:else}
    <pre aria-label="Arguments">{indent(given)}</pre>
    <small>
      Asked by the rule <code>{rule}</code>. “This session” and “Always” cover this tool with any arguments.
    </small>
  {/if}
  {#snippet actions()}
    <small class="grow">{others ? `${count(others, "more call")} waiting` : ""}</small>
    <button type="button" class="danger" {disabled} onclick={() => answer("deny")}>Deny</button>
    <button type="button" {disabled} onclick={() => answer("always")}>Always</button>
    {#if !connects}<button type="button" {disabled} onclick={() => answer("session")}>
        This session
      </button>{/if}
    <button type="button" class="primary" {disabled} onclick={() => answer("once")}>Allow once</button>
  {/snippet}
</Dialog>

<style>
  .subject {
    font-size: 16px;
    font-weight: 600;
    overflow-wrap: anywhere;
  }

  pre {
    max-height: none;
    white-space: pre-wrap;
  }
</style>
