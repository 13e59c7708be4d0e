<script lang="ts">
  import { useApp } from "../app.svelte";
  import Card from "../components/Card.svelte";
  import Heading from "../components/Heading.svelte";
  import Notice from "../components/Notice.svelte";
  import Switch from "../components/Switch.svelte";
  import { Query } from "../hub/query.svelte";
  import { call, setStartsAtLogin, startsAtLogin } from "../hub/shell";
  import { attempt } from "../lib/toasts.svelte";
  import Diagnostics from "./settings/Diagnostics.svelte";
  import MovingHouse from "./settings/MovingHouse.svelte";
  import SearchModel from "./settings/SearchModel.svelte";
  import Updates from "./settings/Updates.svelte";

  const app = useApp();
  const about = new Query(["catalog"], () => call("about"));
  const atLogin = new Query([], startsAtLogin);
</script>

<Heading title="Settings" about={about.value && `Usher ${about.value.version}`} />
<Notice kind="error" text={about.error ?? atLogin.error} />
{#if about.value}
  <SearchModel model={about.value.model} />
  <Card
    title="Start at login"
    about="Usher starts in the tray. Your hosts work whether it is running or not."
  >
    {#snippet actions()}
      <Switch
        label="Start at login"
        isOn={atLogin.value ?? false}
        onchange={(isOn: boolean) => attempt(setStartsAtLogin(isOn).then(atLogin.refresh))}
      />
    {/snippet}
  </Card>
  <Updates />
  <Card title="Catalog" about="{about.value.catalog}. What you save there shows here at once.">
    {#snippet actions()}<button onclick={() => attempt(call("openCatalog"))}>Open catalog</button>{/snippet}
  </Card>
  <MovingHouse />
  <Diagnostics />
{/if}
<!-- It waits for the cards above, or it would move from under the pointer. -->
{#if about.value ?? about.error}
  <Card title="Before you uninstall" about="Give every host and project its own servers and secrets back.">
    {#snippet actions()}
      <button onclick={() => (app.hostChange = { kind: "restore", hosts: [] })}>Restore everything</button>
    {/snippet}
  </Card>
{/if}
