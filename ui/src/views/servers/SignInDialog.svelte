<script lang="ts">
  import { onMount } from "svelte";

  import Dialog from "../../components/Dialog.svelte";
  import SignInHint from "../../components/SignInHint.svelte";
  import { callUntil } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import { toasts } from "../../lib/toasts.svelte";

  const { name, onclose }: { name: string; onclose: () => void } = $props();
  const task = new Task();

  async function signIn(signal: AbortSignal) {
    const { notice } = await callUntil(signal, "signIn", { name });
    toasts.show({ text: `Signed in to ${name}. Every host can use it now. ${notice ?? ""}` });
    onclose();
  }

  onMount(() => void task.run(signIn));
</script>

<Dialog title="Sign in to {name}" error={task.error} {onclose}>
  {#if task.isBusy}<SignInHint oncancel={onclose} />{/if}
</Dialog>
