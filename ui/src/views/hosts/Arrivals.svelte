<!-- @component The servers that an import moves: to choose among at first, and then with each one's progress. -->
<script lang="ts">
  import { SvelteSet } from "svelte/reactivity";

  import { useApp } from "../../app.svelte";
  import Icon from "../../components/Icon.svelte";
  import type { Findings, Mark, TrialState } from "../../hub/types";
  import { count, list, splitProblem } from "../../lib/format";
  import type { Arrival } from "./moves";
  import Values from "./Values.svelte";

  interface Props {
    arrivals: Arrival[];
    /** By entry id, like `heldBack` and `leave`. */
    trials: Record<string, TrialState>;
    /** Absent while the servers are being tried. */
    heldBack: Findings["heldBack"] | undefined;
    isChoosing: boolean;
    leave: string[];
    onchange: () => void;
    onmark: (mark: Mark) => void;
    onsignin: ((id: string) => unknown) | undefined;
  }

  let {
    arrivals,
    trials,
    heldBack,
    isChoosing,
    leave = $bindable(),
    onchange,
    onmark,
    onsignin,
  }: Props = $props();
  const app = useApp();
  const isHeldBack = ({ ids }: Arrival) => Number(ids.some((id) => heldBack?.[id]));
  const ordered = $derived([...arrivals].sort((a, b) => isHeldBack(b) - isHeldBack(a)));

  /** The servers whose values are shown. */
  const opened = new SvelteSet<string>();

  function choose(ids: string[], isChosen: boolean) {
    leave = isChosen ? leave.filter((id) => !ids.includes(id)) : [...leave, ...ids];
    onchange();
  }
</script>

{#if arrivals.length}
  <ul class="rows" aria-label="Servers to import">
    {#each ordered as { move, ids, hosts, notes } (move.name)}
      {const id = $derived(ids[0] ?? "")}
      {const trial = $derived(trials[id])}
      {const reason = $derived(heldBack ? heldBack[id] : trial?.kind === "failed" ? trial.reason : undefined)}
      <li>
        <div class="line">
          {#if isChoosing}
            <input
              type="checkbox"
              aria-label="Import {move.name}"
              checked={!leave.includes(id)}
              onchange={(event) => choose(ids, event.currentTarget.checked)}
            />
          {:else if reason}
            <span class="mark failed"><Icon name="alert" /></span>
          {:else if heldBack ?? trial?.kind === "connected"}
            <span class="mark"><Icon name="check" /></span>
          {:else}
            <span class="mark">
              {#if trial}<Icon name="working" />{/if}
            </span>
          {/if}
          <strong class="clip name" title={move.name}>{move.name}</strong>
          <code class="grow clip muted" title={move.launch}>{move.launch}</code>
          {#if !move.enabled}<span class="tag">off</span>{/if}
          {#if reason?.kind === "needsLogin" && onsignin}
            <button type="button" onclick={() => onsignin(id)}>Sign in</button>
          {:else if trial?.kind === "installing"}
            <small class="number">Installing…</small>
          {:else if trial?.kind === "connected"}
            <small class="number">{count(trial.tools, "tool")}</small>
          {:else if isChoosing}
            {#if move.secrets.length && !move.wasImported}
              <span class="tag good" title="Goes to the secret store: {move.secrets.join(', ')}">
                {count(move.secrets.length, "secret")}
              </span>
            {/if}
            <small class="number wide-only">{hosts.map((host) => app.hostName(host)).join(", ")}</small>
            <button
              type="button"
              class="link values"
              aria-label="Values of {move.name}"
              aria-expanded={opened.has(move.name)}
              style:visibility={move.values.length ? null : "hidden"}
              onclick={() => opened.delete(move.name) || opened.add(move.name)}
            >
              Values
            </button>
          {/if}
        </div>
        {#if reason}
          {const { cause, output } = $derived(splitProblem(reason.reason))}
          <p class="muted">
            {reason.kind === "needsLogin" && trial?.kind === "failed" && trial.reason.reason === reason.reason
              ? "It needs you to sign in."
              : cause}
          </p>
          {#if output}<pre>{output}</pre>{/if}
        {:else if trial?.kind === "connected" && trial.packages}
          <p><small>{trial.packages.split("\n")[0]}</small></p>
        {:else if isChoosing}
          {#if move.updates.length}
            <p><small>It has a new token, which replaces the secret {list(move.updates)}.</small></p>
          {:else if move.wasImported}
            <p>
              <small>It was imported before, and keeps the rules and secrets that it has in Usher.</small>
            </p>
          {/if}
          {#if opened.has(move.name)}<Values server={move.name} values={move.values} open {onmark} />{/if}
          {#each notes as note (note)}<p><small>{note}</small></p>{/each}
        {/if}
      </li>
    {/each}
  </ul>
{/if}

<style>
  ul {
    border: 1px solid var(--line);
    border-radius: 8px;
  }

  ul > li {
    padding: 6px 12px;
  }

  .mark {
    color: var(--accent);
    display: flex;
    flex: none;
    width: 16px;
  }

  .failed {
    color: var(--danger);
  }

  .values {
    flex: none;
    font-size: 12px;
  }

  .name {
    flex: none;
    width: 17%;
  }

  p,
  pre {
    margin: 2px 0 2px 24px;
  }

  pre {
    max-height: 110px;
  }
</style>
