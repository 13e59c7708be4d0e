<!-- @component What the log has on one call: why it failed, and the way to the fix. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import Prose from "../../components/Prose.svelte";
  import SecretDialog from "../../components/SecretDialog.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { Adjustment, LogEntry } from "../../hub/types";
  import { attempt } from "../../lib/toasts.svelte";
  import { adjust, EVERYWHERE } from "../servers/adjust";
  import EditDialog from "../servers/EditDialog.svelte";
  import Refusals from "../servers/Refusals.svelte";
  import SignInDialog from "../servers/SignInDialog.svelte";

  const { record }: { record: LogEntry } = $props();
  const app = useApp();
  const { problem, advice } = $derived(record);
  /** The server may have been removed since, or be a project's. */
  const info = $derived(
    app.servers.value?.find(({ name }) => name.toLowerCase() === record.server?.toLowerCase()),
  );
  const name = $derived(info?.name ?? "");
  const sandbox = new Query(["catalog"], () =>
    name && problem?.cause === "sandbox" ? call("sandbox", { name }) : Promise.resolve(undefined),
  );
  /** Those of this call that are still refused. */
  const refusals = $derived(
    sandbox.value?.refusals.filter(({ target }) => problem?.message.includes(target)) ?? [],
  );
  let showsDialog = $state(false);
  const close = () => (showsDialog = false);

  /** The fix as one click, where it is one. The rest are made on the server's page. */
  const action = $derived.by((): [label: string, run: () => void] | undefined => {
    const fix = problem?.fix;
    if (!info) return undefined;
    const open = () => (showsDialog = true);
    const change =
      (adjustment: Adjustment, text: string, place = EVERYWHERE) =>
      () =>
        attempt(adjust(name, adjustment, place), { text });
    if (fix?.kind === "setSecret") return [`Set ${fix.name}`, open];
    if (fix?.kind === "signIn") return ["Sign in", open];
    if (fix?.kind === "edit" && info.isEditable) return ["Edit", open];
    if (fix?.kind === "wait" && info.isEditable)
      return [`Allow ${fix.seconds} s`, change(fix, `${name} now has ${fix.seconds} s.`)];
    if (fix?.kind === "enable" && app.hosts.value?.some(({ id }) => id === record.host)) {
      const [host, place] = [app.hostName(record.host), { host: record.host, project: null }];
      return [
        `Switch on in ${host}`,
        change({ kind: "enable", isOn: true }, `${name} is on in ${host}.`, place),
      ];
    }
    if (problem?.cause === "serverError" && !info.controls.recordArguments)
      return [
        "Record arguments",
        change({ kind: "recordArguments", isOn: true }, `Arguments to ${name} are now recorded.`),
      ];
    return undefined;
  });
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
      <p><Prose text={advice.text} /></p>
      {#if advice.command && (!info || problem?.fix?.kind === "advice")}<pre>{advice.command}</pre>{/if}
      <Refusals
        {refusals}
        onallow={(refusal) =>
          attempt(call("allowRefusal", { name, refusal }), { text: `${name} may do that now.` })}
      />
      {#if info && advice.command}
        <div class="line wrap">
          {#if action}<button class="primary" onclick={action[1]}>{action[0]}</button>{/if}
          <button onclick={() => app.go("Servers", name)}>Open {name}</button>
        </div>
      {/if}
    </dd>
  {/if}
</dl>

{#if showsDialog && problem?.fix?.kind === "setSecret"}
  <SecretDialog name={problem.fix.name} onclose={close} onsaved={() => app.test(name)} />
{:else if showsDialog && problem?.fix?.kind === "signIn"}
  <SignInDialog {name} onclose={close} />
{:else if showsDialog}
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

  pre {
    max-height: 160px;
  }
</style>
