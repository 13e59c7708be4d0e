<script lang="ts">
  import logo from "../../../../icons/usher.svg";
  import { useApp } from "../../app.svelte";
  import Card from "../../components/Card.svelte";
  import Empty from "../../components/Empty.svelte";
  import Notice from "../../components/Notice.svelte";
  import { count } from "../../lib/format";
  import { importable } from "../hosts/importable";
  import ProjectPicker from "../hosts/ProjectPicker.svelte";
  import Forecast from "./Forecast.svelte";

  const app = useApp();
  const found = $derived(app.hosts.value?.filter((host) => host.installed || host.files.length > 0));
  const withServers = $derived(found?.filter((host) => importable(host).length > 0) ?? []);
  const only = $derived(withServers.length === 1 ? withServers[0] : undefined);
</script>

<div class="welcome stack">
  <header>
    <img src={logo} alt="" />
    <h1>Bring your MCP servers together</h1>
    <p class="muted">
      Every host gets them from one place. They sleep until they are called, and their keys leave your config
      files.
    </p>
    {#if withServers.length}
      <button class="primary" onclick={() => app.startImport({ hosts: only ? [only.id] : [] })}>
        Import from {only?.name ?? count(withServers.length, "host")}
      </button>
      <small>You see every change before it is made, and you can undo it.</small>
    {:else if found}
      <button class="primary" onclick={() => (app.adding = {})}>Add a server</button>
    {/if}
  </header>
  <Notice kind="error" text={app.hosts.error} />
  {#if found?.length}
    <Card title="Found on this computer" flush>
      <ul class="rows">
        {#each found as host (host.id)}
          {const names = $derived(importable(host))}
          <li class="stack tight">
            <div>
              <strong>{host.name}</strong>
              <p class="muted clip">
                {names.length
                  ? `${count(names.length, "server")}: ${names.join(", ")}`
                  : "No servers to import"}
              </p>
            </div>
            {#each host.problems as problem, position (position)}
              <Notice kind="warning" text={problem.message} />
            {/each}
          </li>
        {/each}
      </ul>
    </Card>
  {:else if found}
    <Card>
      <Empty
        icon="hosts"
        title="No AI host was found"
        text="Usher works with Claude, Cursor, Copilot, Codex and other hosts. Install one, or add a server now and connect a host later."
      />
    </Card>
  {/if}
  {#if withServers.length}<Forecast />{/if}
  <div class="line wrap others">
    {#if withServers.length}<button onclick={() => (app.adding = {})}>Add a server</button>{/if}
    <button onclick={() => (app.isUnpacking = true)}>Unpack an export</button>
    <ProjectPicker />
  </div>
</div>

<style>
  .welcome {
    margin: 4vh auto 0;
    max-width: 620px;
    width: 100%;
  }

  header {
    display: grid;
    gap: 8px;
    justify-items: center;
    margin-bottom: 10px;
    text-align: center;
  }

  h1 {
    font-size: 25px;
  }

  header p {
    max-width: 540px;
    text-wrap: balance;
  }

  img {
    width: 64px;
  }

  .primary {
    font-size: 15px;
    margin-top: 10px;
    min-height: 40px;
    padding: 0 22px;
  }

  .others {
    justify-content: center;
  }

  .others :global(button:not(:hover)) {
    background: none;
    border-color: transparent;
    box-shadow: none;
    color: var(--muted);
  }
</style>
