<!-- @component Says why there is nothing to show, with the way forward as children. -->
<script lang="ts">
  import type { Snippet } from "svelte";

  import Icon from "./Icon.svelte";
  import type { IconName } from "./icons";

  const { icon, title, text, children }: { icon: IconName; title: string; text: string; children?: Snippet } =
    $props();
</script>

<div class="empty">
  <span><Icon name={icon} size={20} /></span>
  <h2>{title}</h2>
  <p class="muted">{text}</p>
  {#if children}<div class="line">{@render children()}</div>{/if}
</div>

<style>
  .empty {
    display: grid;
    gap: 4px;
    justify-items: center;
    padding: 40px 16px;
    text-align: center;
  }

  span {
    background: var(--sunken);
    border-radius: 50%;
    color: var(--muted);
    display: flex;
    margin-bottom: 6px;
    padding: 11px;
  }

  p {
    max-width: 440px;
    text-wrap: balance;
  }

  .line {
    margin-top: 10px;
  }
</style>
