<!-- @component How one host reaches each server, and why, with a button to change it. -->
<script lang="ts">
  import Prose from "../../components/Prose.svelte";
  import Rows from "../../components/Rows.svelte";
  import type { ServerWay, ServerWish, Way } from "../../hub/types";

  interface Props {
    /** What the summary starts with. */
    title: string;
    ways: ServerWay[];
    open?: boolean;
    /** Absent once nothing can be changed any more. */
    onwish: ((wish: ServerWish) => void) | undefined;
  }

  const { title, ways, open = false, onwish }: Props = $props();
  const LABELS: Record<Way, string> = { named: "Own tools", meta: "Behind search", bySize: "By size" };
  const COUNTED: Record<Way, string> = {
    named: "with own tools",
    meta: "behind search",
    bySize: "decided by size once started",
  };
  const summary = $derived(
    Object.entries(COUNTED)
      .map(([way, words]) => [ways.filter((server) => server.way === way).length, words] as const)
      .filter(([number]) => number > 0)
      .map(([number, words]) => `${number} ${words}`)
      .join(", "),
  );
</script>

<details {open}>
  <summary>{title}: {summary}</summary>
  <div class="box" role="group" aria-label={title}>
    <Rows items={ways}>
      {#snippet row({ id, name, project, way, reason, wish, canChange }: ServerWay)}
        <div class="line">
          <strong class="clip name" title={project ? `${name}, in ${project}` : name}>{name}</strong>
          <span class={["tag", { good: way === "meta" }]}>{LABELS[way]}</span>
          <small class="grow"><Prose text={reason} /></small>
          {#if onwish && canChange}
            {const change = $derived(
              wish !== "auto"
                ? ({ wish: "auto", label: "Let Usher choose" } as const)
                : way === "named"
                  ? ({ wish: "meta", label: "Move behind search" } as const)
                  : ({ wish: "named", label: "Keep its own tools" } as const),
            )}
            <button
              type="button"
              class="quiet"
              aria-label="{change.label}: {name}"
              onclick={() => onwish({ server: id, wish: change.wish })}
            >
              {change.label}
            </button>
          {/if}
        </div>
      {/snippet}
    </Rows>
  </div>
</details>

<style>
  .box {
    border: 1px solid var(--line);
    border-radius: 8px;
    margin-top: 6px;
  }

  .box :global(li) {
    align-content: center;
    min-height: 36px;
    padding: 3px 12px;
  }

  .name {
    flex: none;
    width: 20%;
  }

  .tag,
  button {
    flex: none;
  }
</style>
