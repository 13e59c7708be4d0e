<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Notice from "../../components/Notice.svelte";
  import Path from "../../components/Path.svelte";
  import Prose from "../../components/Prose.svelte";
  import type { HostStatus, Mode, ServerWish } from "../../hub/types";
  import { count } from "../../lib/format";
  import { importable } from "./importable";
  import Ways from "./Ways.svelte";

  const { host }: { host: HostStatus } = $props();
  const app = useApp();
  const hosts = $derived([host.id]);
  const own = $derived(importable(host));
  const staying = $derived([...host.files.flatMap((file) => file.staying), ...host.addons]);
  const sessions = $derived(
    app.status.value?.sessions.filter((session) => session.host === host.id).length ?? 0,
  );

  /** The menu keeps showing the mode in the file, until that changes. */
  function changeMode(menu: HTMLSelectElement) {
    app.startImport({ hosts, connectOnly: true, mode: menu.value as Mode });
    menu.value = host.connected ?? "";
  }
</script>

<div class="stack tight host" role="group" aria-label={host.name}>
  <div class="line wrap">
    <div class="about">
      <div class="line">
        <h2>{host.name}</h2>
        <span class={["tag", { good: host.connected }]}>
          {host.connected ? "Connected" : "Not connected"}
        </span>
        {#if sessions}<small>{count(sessions, "session")} open</small>{/if}
      </div>
      {#each host.files as file, position (position)}<div class="muted"><Path path={file.path} /></div>{/each}
    </div>
    <div class="line">
      {#if host.connected}
        <select
          aria-label="How {host.name} is shown tools"
          value={host.connected}
          onchange={(event) => changeMode(event.currentTarget)}
        >
          <option value="auto">Auto: choose for each server</option>
          <option value="named">Named: each keeps its tools</option>
          <option value="meta">Meta: all behind search</option>
          <option value="direct">Direct: list every tool</option>
        </select>
      {:else if !own.length}
        <button onclick={() => app.startImport({ hosts, connectOnly: true })}>Connect</button>
      {/if}
      {#if host.canRestore}
        <button onclick={() => (app.hostChange = { kind: "restore", hosts })}>Restore</button>
      {/if}
    </div>
  </div>
  {#if own.length}
    <Notice text="{count(own.length, 'server')} to import: {own.join(', ')}">
      {#if !host.connected}
        <button class="quiet" onclick={() => app.startImport({ hosts, connectOnly: true })}>
          Connect only
        </button>
      {/if}
      <button onclick={() => app.startImport({ hosts })}>Import</button>
    </Notice>
  {/if}
  {#each host.problems as problem, position (position)}
    <Notice kind="error" text={problem.message}>
      {#if host.connected}<button onclick={() => app.startImport({ hosts, connectOnly: true })}>
          Connect again
        </button>{/if}
    </Notice>
  {/each}
  {#if host.ways.length}
    <Ways
      title={count(host.ways.length, "server")}
      ways={host.ways}
      onwish={(wish: ServerWish) => app.startImport({ hosts, connectOnly: true, wishes: [wish] })}
    />
  {/if}
  {#if staying.length}
    <details>
      <summary>{count(staying.length, "server")} that {host.name} keeps for itself</summary>
      {#each staying as [name, { reason }], position (position)}
        <p><strong>{name}</strong> <span class="muted">stays because <Prose text={reason} /></span></p>
      {/each}
    </details>
  {/if}
</div>

<style>
  .host {
    padding: 3px 0;
  }

  .about {
    flex: 1 1 290px;
  }
</style>
