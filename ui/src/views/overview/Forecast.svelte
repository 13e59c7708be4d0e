<!-- @component What the user's servers cost in each host now, and would through Usher. It changes nothing. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Icon from "../../components/Icon.svelte";
  import Notice from "../../components/Notice.svelte";
  import Prose from "../../components/Prose.svelte";
  import { callUntil } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type { HostsProfile } from "../../hub/types";
  import { count, percent, whole } from "../../lib/format";

  const TITLE = "What your servers cost";
  const app = useApp();
  const task = new Task();
  let report = $state.raw<HostsProfile>();

  function measure() {
    void task.run(async (signal) => {
      report = await callUntil(signal, "profileHosts", { project: app.project });
    });
  }
</script>

{#snippet actions()}
  <button disabled={task.isBusy} onclick={measure}>
    {#if task.isBusy}<Icon name="working" />{/if}{report ? "Measure again" : "Measure"}
  </button>
{/snippet}

{#if report}
  <Card title={TITLE} about="Tokens in each request, now and through Usher" {actions} flush>
    <ul class="rows">
      {#each report.hosts as { id, name, servers, defers, withoutUsher, resting, discovery, turnCost } (id)}
        {const through = $derived(resting + discovery + turnCost)}
        <li class="line">
          <div class="grow">
            <strong>{name}</strong>
            <p class="muted">
              {count(servers, "server")}. It {defers ? "searches tools by itself" : "loads every tool"}.
            </p>
          </div>
          <span class="number">{whole(withoutUsher)} → {whole(through)}</span>
          <span class={["tag", { good: through < withoutUsher, warn: through > withoutUsher }]}>
            {#if through < withoutUsher}
              {percent(1 - through / withoutUsher)} less
            {:else}
              {through > withoutUsher ? `${whole(through - withoutUsher)} more` : "No saving"}
            {/if}
          </span>
        </li>
      {/each}
      {#if report.unmeasured.length}
        <li>
          <details open={report.hosts.length === 0}>
            <summary>{count(report.unmeasured.length, "server")} left out</summary>
            {#each report.unmeasured as { name, problem }, position (position)}
              <p>
                <strong>{name}</strong>
                <span class="muted"><Prose text={problem.split("\n")[0] ?? ""} /></span>
              </p>
            {/each}
          </details>
        </li>
      {/if}
    </ul>
  </Card>
{:else}
  <Card title={TITLE} about="Usher starts each once to count its tools, and changes nothing." {actions} />
{/if}
<Notice kind="error" text={task.error} />
