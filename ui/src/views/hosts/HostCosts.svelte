<!-- @component What each connected host would load without Usher, and what it loads now. -->
<script lang="ts">
  import Comparison from "../../charts/Comparison.svelte";
  import Card from "../../components/Card.svelte";
  import Notice from "../../components/Notice.svelte";
  import type { HostProfile } from "../../hub/types";
  import { list } from "../../lib/format";

  const { costs }: { costs: (HostProfile | null)[] } = $props();
  const measured = $derived(costs.filter((cost) => cost !== null));
  const unchanged = $derived(measured.filter(({ routed }) => routed === 0).map(({ name }) => name));
</script>

{#each measured.filter(({ routed }) => routed > 0) as cost (cost.id)}
  <Card
    title={cost.name}
    about={cost.defers
      ? "A forecast of each request. It loads tools on demand, so this compares its list of names with Usher's tools"
      : "A forecast of each request: with every tool loaded, and through Usher after one search"}
  >
    <Comparison
      without={[["for tools", cost.withoutUsher]]}
      through={[
        ["for tools", cost.resting],
        ["for a search", cost.discovery],
        ["for its turn (est.)", cost.turnCost],
      ]}
    />
  </Card>
{/each}
{#if unchanged.length}
  <Notice
    text="In {list(
      unchanged,
    )}, each server keeps its own tools, so expect no token saving there. You gain one catalog, servers that sleep until called, and secrets kept out of config files."
  />
{/if}
