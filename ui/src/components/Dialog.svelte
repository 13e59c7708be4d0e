<!-- @component A modal form, open for as long as it is mounted. In `actions`, the button without a type submits it. -->
<script lang="ts">
  import type { Snippet } from "svelte";

  import Icon from "./Icon.svelte";
  import Notice from "./Notice.svelte";

  interface Props {
    title: string;
    wide?: boolean;
    error?: string;
    onclose: () => void;
    onsubmit?: () => unknown;
    children: Snippet;
    actions?: Snippet;
  }

  const { title, wide = false, error, onclose, onsubmit, children, actions }: Props = $props();

  function open(dialog: HTMLDialogElement) {
    const opener = document.activeElement;
    dialog.showModal();
    (
      dialog.querySelector<HTMLElement>(".body :is(input:not([type=radio], [type=checkbox]), textarea)") ??
      dialog
    ).focus();
    return () => {
      dialog.close();
      if (opener instanceof HTMLElement) opener.focus();
    };
  }

  function submit(event: SubmitEvent) {
    event.preventDefault();
    onsubmit?.();
  }

  function cancel(event: Event) {
    event.preventDefault();
    onclose();
  }
</script>

<dialog class={{ wide }} aria-label={title} tabindex="-1" oncancel={cancel} {@attach open}>
  <form onsubmit={submit} autocomplete="off" spellcheck="false">
    <header class="line">
      <h2 class="grow clip">{title}</h2>
      <button type="button" class="quiet" aria-label="Close" onclick={onclose}><Icon name="close" /></button>
    </header>
    <div class="body stack">{@render children()}</div>
    {#if error}<div class="fault"><Notice kind="error" text={error} /></div>{/if}
    {#if actions}<footer class="line wrap">{@render actions()}</footer>{/if}
  </form>
</dialog>

<style>
  dialog {
    background: var(--surface);
    border: 1px solid var(--line);
    border-radius: 12px;
    box-shadow: var(--shadow);
    color: inherit;
    margin: 6vh auto auto;
    max-height: none;
    padding: 0;
    width: 520px;
  }

  .wide {
    width: 760px;
  }

  dialog::backdrop {
    background: rgb(10 12 14 / 45%);
  }

  form {
    display: flex;
    flex-direction: column;
    max-height: 88vh;
  }

  h2 {
    font-size: 16px;
  }

  header {
    padding: 14px 12px 8px 20px;
  }

  .body {
    overflow-y: auto;
    padding: 4px 20px 18px;
    position: relative;
  }

  .fault {
    padding: 0 20px 12px;
  }

  footer {
    border-top: 1px solid var(--line);
    justify-content: end;
    padding: 12px 20px;
  }
</style>
