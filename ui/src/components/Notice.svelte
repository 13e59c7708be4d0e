<!-- @component A message, with its actions as children. Without text it shows nothing, so it can stand by for an error. -->
<script lang="ts">
  import type { Snippet } from "svelte";

  import { useApp } from "../app.svelte";
  import { sentence } from "../lib/format";
  import Icon from "./Icon.svelte";
  import Prose from "./Prose.svelte";

  interface Props {
    kind?: "info" | "success" | "warning" | "error";
    text: string | null | undefined;
    /** Those that may open the text, besides the names of the catalog's servers. */
    names?: string[];
    children?: Snippet;
  }

  const { kind = "info", text, names = [], children }: Props = $props();
  const app = useApp();
  const ICONS = { info: "info", success: "check", warning: "alert", error: "alert" } as const;
</script>

{#if text}
  <div class="notice line {kind}" role={kind === "error" ? "alert" : "status"}>
    <Icon name={ICONS[kind]} />
    <p class="grow"><Prose text={sentence(text, [...names, ...app.serverNames])} /></p>
    {@render children?.()}
  </div>
{/if}

<style>
  .notice {
    background: var(--sunken);
    border-radius: 8px;
    color: var(--muted);
    gap: 10px;
    padding: 9px 12px;
  }

  p,
  .notice :global(button:not(.primary)) {
    color: var(--text);
  }

  p {
    max-height: 12em;
    overflow: auto;
    white-space: pre-wrap;
  }

  .success {
    background: var(--accent-soft);
    color: var(--accent);
  }

  .warning {
    background: var(--warning-soft);
    color: var(--warning);
  }

  .error {
    background: var(--danger-soft);
    color: var(--danger);
  }
</style>
