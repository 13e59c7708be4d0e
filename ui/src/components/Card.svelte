<!-- @component A titled box. With `flush`, a list of `.rows` or a table reaches its edges. -->
<script lang="ts">
  import type { Snippet } from "svelte";

  interface Props {
    title?: string;
    about?: string;
    flush?: boolean;
    actions?: Snippet;
    children?: Snippet;
  }

  const { title, about, flush = false, actions, children }: Props = $props();
</script>

<section aria-label={title}>
  {#if title}
    <header class={["line wrap", { ruled: flush }]}>
      <div>
        <h2>{title}</h2>
        {#if about}<small>{about}</small>{/if}
      </div>
      {@render actions?.()}
    </header>
  {/if}
  {#if children}<div class={{ padded: !flush, stack: !flush }}>{@render children()}</div>{/if}
</section>

<style>
  section {
    background: var(--surface);
    border: 1px solid var(--line);
    border-radius: 10px;
  }

  header {
    padding: 12px 16px;
  }

  header > :first-child {
    flex: 1 1 200px;
  }

  .ruled {
    border-bottom: 1px solid var(--line);
  }

  .padded {
    padding: 14px 16px;
  }

  header + .padded {
    padding-top: 0;
  }
</style>
