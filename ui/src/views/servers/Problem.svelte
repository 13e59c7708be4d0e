<!-- @component Why a server fails, its last output, and the ways to fix it. -->
<script lang="ts">
  import { useApp } from "../../app.svelte";
  import HeldNotice from "../../components/HeldNotice.svelte";
  import Prose from "../../components/Prose.svelte";
  import SecretDialog from "../../components/SecretDialog.svelte";
  import { Query } from "../../hub/query.svelte";
  import { call } from "../../hub/shell";
  import type { ServerInfo, ServerStatus } from "../../hub/types";
  import { splitProblem } from "../../lib/format";
  import EditDialog from "./EditDialog.svelte";
  import SignInDialog from "./SignInDialog.svelte";

  const { server, info }: { server: ServerStatus; info: ServerInfo | undefined } = $props();
  const app = useApp();
  const name = $derived(server.name);
  const { cause, output } = $derived(splitProblem(`It ${server.problem ?? ""}`));
  // A keyring may ask for its password, so it is opened only for a server that uses it.
  const usesSecrets = $derived(Boolean(info?.secrets.length));
  const secrets = new Query(["secrets"], () => (usesSecrets ? call("secrets") : Promise.resolve(undefined)));
  const missing = $derived(secrets.value?.missing.filter(({ usedBy }) => usedBy.includes(name)) ?? []);
  const isHeld = $derived(info?.isEditable === false && app.held.value?.some((held) => held.name === name));
  let dialog = $state<"edit" | "signIn">();
  let secret = $state<string>();
  const close = () => (dialog = secret = undefined);
</script>

{#if isHeld}
  <div class="problem"><HeldNotice matches={(held: string) => held === name} /></div>
{:else}
  <div class="stack tight problem">
    {#if missing.length}
      <p>It needs a secret that is not set.</p>
    {:else}
      <p><Prose text={cause} /></p>
    {/if}
    {#if output}<pre {@attach (box: HTMLElement) => box.scrollTo(0, box.scrollHeight)}>{output}</pre>{/if}
    <div class="line wrap">
      {#each missing as wanted (wanted.name)}
        <button class="primary" onclick={() => (secret = wanted.name)}>Set {wanted.name}</button>
      {/each}
      {#if info?.isRemote && !missing.length}<button onclick={() => (dialog = "signIn")}>Sign in</button>{/if}
      {#if info?.isEditable}<button onclick={() => (dialog = "edit")}>Edit</button>{/if}
      <button disabled={app.testing.has(name)} onclick={() => app.test(name)}>Test again</button>
    </div>
  </div>
{/if}

{#if dialog === "edit"}
  <EditDialog {name} onclose={close} />
{:else if dialog}
  <SignInDialog {name} onclose={close} />
{:else if secret}
  <SecretDialog name={secret} onclose={close} onsaved={() => app.test(name)} />
{/if}

<style>
  .problem {
    margin: 4px 0;
  }

  pre {
    max-height: 126px;
  }
</style>
