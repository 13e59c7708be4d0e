<!-- @component Shown while a sign-in waits for the browser. -->
<script lang="ts">
  import { listen } from "../hub/shell";
  import Notice from "./Notice.svelte";

  const { oncancel }: { oncancel: () => void } = $props();
  let page = $state<string>();
  $effect(() =>
    listen((news) => {
      if (news.kind === "signInPage") page = news.page;
    }),
  );
</script>

<Notice text="Finish signing in in your browser.">
  <button type="button" onclick={oncancel}>Stop waiting</button>
</Notice>
{#if page}
  <label class="field">
    <small>If it did not open, copy this address into it</small>
    <input class="mono" readonly value={page} onfocus={(event) => event.currentTarget.select()} />
  </label>
{/if}
