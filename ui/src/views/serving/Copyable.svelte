<script lang="ts">
  import { attempt } from "../../lib/toasts.svelte";

  const { label, text }: { label: string; text: string } = $props();
  let copied = $state<string>();
  const copy = () => attempt(navigator.clipboard.writeText(text).then(() => (copied = text)));
</script>

<div class="stack tight">
  <div class="line">
    <span class="grow">{label}</span>
    <button type="button" class="quiet" aria-label="Copy: {label}" onclick={copy}>
      {copied === text ? "Copied" : "Copy"}
    </button>
  </div>
  <pre>{text}</pre>
</div>

<style>
  pre {
    overflow-wrap: anywhere;
    white-space: pre-wrap;
  }
</style>
