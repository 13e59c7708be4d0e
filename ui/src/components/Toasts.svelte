<script lang="ts">
  import { useApp } from "../app.svelte";
  import { sentence } from "../lib/format";
  import { attempt, type Toast, toasts } from "../lib/toasts.svelte";
  import Icon from "./Icon.svelte";

  const app = useApp();

  function act(toast: Toast) {
    toasts.dismiss(toast);
    if (toast.action) attempt(toast.action.run());
  }
</script>

<div class="toasts stack tight" aria-live="polite">
  {#each toasts.all as toast (toast)}
    <div class={["toast line", { failed: toast.isError }]}>
      <Icon name={toast.isError ? "alert" : "check"} />
      <p class="grow">{toast.isError ? sentence(toast.text, app.serverNames) : toast.text}</p>
      {#if toast.action}<button class="link" onclick={() => act(toast)}>{toast.action.label}</button>{/if}
      <button class="quiet" aria-label="Dismiss" onclick={() => toasts.dismiss(toast)}>
        <Icon name="close" />
      </button>
    </div>
  {/each}
</div>

<style>
  .toasts {
    bottom: 16px;
    position: fixed;
    right: 20px;
    width: min(420px, 80vw);
  }

  .toast {
    background: var(--surface);
    border: 1px solid var(--line);
    border-radius: 10px;
    box-shadow: var(--shadow);
    color: var(--accent);
    gap: 10px;
    padding: 7px 7px 7px 14px;
  }

  .failed {
    color: var(--danger);
  }

  p {
    color: var(--text);
    max-height: 9em;
    overflow: auto;
  }

  .link {
    flex: none;
  }
</style>
