<!-- @component What the log has on one call: why it failed, and the way to the fix. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Prose from "../../components/Prose.svelte";
  import SecretDialog from "../../components/SecretDialog.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { LogEntry, Refusal } from "../../hub/types";
  import { attempt } from "../../lib/toasts.svelte";
  import { adjust } from "../servers/adjust";
  import EditDialog from "../servers/EditDialog.svelte";
  import Refusals from "../servers/Refusals.svelte";
  import SignInDialog from "../servers/SignInDialog.svelte";
  import { type Remedy, remedyFor } from "./remedy";

  const { record }: { record: LogEntry } = $props();
  const app = useApp();
  const { problem, advice } = $derived(record);
  /** The server may have been removed since, or be a project's. */
  const info = $derived(
    app.servers.value?.find(({ name }) => name.toLowerCase() === record.server?.toLowerCase()),
  );
  const name = $derived(info?.name ?? "");
  const isRefused = $derived(name !== "" && problem?.cause === "sandbox");
  const lacksSecret = $derived(info?.isEditable && problem?.fix?.kind === "setSecret");
  const sandbox = new Query(["catalog"], () =>
    isRefused ? call("sandbox", { name }) : Promise.resolve(undefined),
  );
  /** Those of this call that are still refused. */
  const refusals = $derived(
    sandbox.value?.refusals.filter(({ target }) => problem?.message.includes(target)) ?? [],
  );
  // A keyring may ask for its password, so it is opened only for a failure that is about a secret.
  const secrets = new Query(["secrets"], () => (lacksSecret ? call("secrets") : Promise.resolve(undefined)));
  const remedy = $derived(
    info &&
      remedyFor(record, {
        info,
        isPaused: app.status.value?.servers.find((server) => server.name === name)?.state === "paused",
        storedSecrets: secrets.value?.stored.map((secret) => secret.name) ?? [],
        host: app.hosts.value?.find(({ id }) => id === record.host)?.name,
      }),
  );
  let dialog = $state.raw<Remedy>();
  const close = () => (dialog = undefined);

  function apply(chosen: Remedy) {
    if (chosen.kind === "adjust")
      attempt(adjust(name, chosen.adjustment, chosen.place), { text: chosen.text });
    else if (chosen.kind === "resume")
      attempt(call("setPaused", { name, place: chosen.place, paused: false }));
    else if (chosen.kind === "token") app.go("Serving");
    else dialog = chosen;
  }
</script>

{#snippet output(label: string, text: string | null | undefined)}
  {#if text}<dt>{label}</dt>
    <dd><pre>{text}</pre></dd>{/if}
{/snippet}

<dl>
  {#if problem}
    <dt>Cause</dt>
    <dd><Prose text={problem.message} /></dd>
  {:else if record.arguments === null}
    <dt>Cause</dt>
    <dd>It is not on record. The call is an old one, or came through an older Usher.</dd>
  {/if}
  {@render output("Error", problem?.error)}
  {@render output("Stderr", problem?.stderr)}
  {@render output("Arguments", record.arguments)}
  {#if advice}
    <dt>Fix</dt>
    <dd class="stack tight">
      {#if remedy?.kind === "made"}
        <p><span class="tag good">Done</span> {remedy.text}</p>
      {:else}
        <p><Prose text={advice.text} /></p>
      {/if}
      {#if advice.command && !remedy && (!info || problem?.fix?.kind === "advice")}<pre>{advice.command}</pre>{/if}
      <Refusals
        {refusals}
        onallow={(refusal: Refusal) =>
          attempt(call("allowRefusal", { name, refusal }), { text: `${name} may do that now.` })}
      />
      {#if info && advice.command}
        <div class="line wrap">
          {#if remedy && remedy.kind !== "made"}
            <button class={{ primary: problem?.fix }} onclick={() => apply(remedy)}>
              <span class="clip">{remedy.label}</span>
            </button>
          {/if}
          <button onclick={() => app.go("Servers", name)}><span class="clip">Open {name}</span></button>
        </div>
      {/if}
    </dd>
  {/if}
</dl>

{#if dialog?.kind === "secret"}
  <SecretDialog name={dialog.name} onclose={close} onsaved={() => app.test(name)} />
{:else if dialog?.kind === "signIn"}
  <SignInDialog {name} onclose={close} />
{:else if dialog}
  <EditDialog {name} onclose={close} />
{/if}

<style>
  dl {
    align-items: baseline;
    display: grid;
    gap: 7px 0;
    grid-template-columns: 124px minmax(0, 1fr);
  }

  @media (width < 800px) {
    dl {
      grid-template-columns: 84px minmax(0, 1fr);
    }
  }

  dt {
    color: var(--muted);
  }

  dd {
    overflow-wrap: anywhere;
  }

  button {
    max-width: 100%;
  }

  pre {
    max-height: 160px;
  }
</style>
