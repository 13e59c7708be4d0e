<script lang="ts">
  import { App, provideApp } from "./app.svelte";
  import Notice from "./components/Notice.svelte";
  import Toasts from "./components/Toasts.svelte";
  import { call, closeWindow, listen, startListening } from "./hub/shell";
  import { attempt } from "./lib/toasts.svelte";
  import { SECTIONS } from "./sections";
  import Sidebar from "./Sidebar.svelte";
  import { VIEWS } from "./views";
  import QuestionDialog from "./views/control/QuestionDialog.svelte";
  import HostNotices from "./views/hosts/HostNotices.svelte";
  import ImportDialog from "./views/hosts/ImportDialog.svelte";
  import RestoreDialog from "./views/hosts/RestoreDialog.svelte";
  import AddDialog from "./views/servers/AddDialog.svelte";
  import MissingProjects from "./views/settings/MissingProjects.svelte";
  import UnpackDialog from "./views/settings/UnpackDialog.svelte";

  void startListening();
  const app = provideApp(new App());
  const View = $derived(VIEWS[app.view]);

  $effect(() =>
    listen((news) => {
      const isFree = app.adding ?? !document.querySelector("dialog");
      if (news.kind === "dropped" && isFree) app.adding = { file: news.path };
    }),
  );

  function onkeydown(event: KeyboardEvent) {
    if (!(event.ctrlKey || event.metaKey) || event.altKey) return;
    const view = SECTIONS[Number(event.key) - 1]?.[0];
    if (view && !document.querySelector("dialog")) app.go(view);
    else if (event.key === "w") void closeWindow();
  }

  /** The webview's own menu is of use only for text. */
  function oncontextmenu(event: MouseEvent) {
    const isField = event.target instanceof Element && event.target.matches("input, textarea");
    if (!isField && getSelection()?.isCollapsed) event.preventDefault();
  }
</script>

<svelte:window {onkeydown} {oncontextmenu} />

<div class="frame">
  <Sidebar />
  {#key `${app.view}/${app.server ?? ""}`}
    <main>
      <div class="stack">
        {#if app.status.error}
          <Notice
            kind="error"
            text="Usher's hub is not answering: {app.status.error} Your hosts keep working."
          />
        {/if}
        {#each app.status.value?.problems ?? [] as problem, position (position)}
          <Notice kind="error" text={problem}>
            <button onclick={() => attempt(call("openCatalog"))}>Open catalog</button>
          </Notice>
        {/each}
        {#if app.teamNeeds && app.view !== "Teams"}
          <Notice kind="warning" text="Your team's catalog needs values or secrets from you.">
            <button onclick={() => app.go("Teams")}>Enter them</button>
          </Notice>
        {/if}
        <MissingProjects all={app.view === "Settings"} />
        <HostNotices />
        <View />
      </div>
    </main>
  {/key}
</div>
{#if app.adding}<AddDialog file={app.adding.file} />{/if}
{#if app.isUnpacking}<UnpackDialog onclose={() => (app.isUnpacking = false)} />{/if}
{#if app.hostChange?.kind === "import"}
  <ImportDialog request={app.hostChange.request} />
{:else if app.hostChange}
  <RestoreDialog hosts={app.hostChange.hosts} />
{/if}
{#each app.questions.value?.slice(0, 1) ?? [] as waiting (waiting.id)}
  <QuestionDialog {waiting} others={(app.questions.value?.length ?? 1) - 1} />
{/each}
<Toasts />

<style>
  .frame {
    display: grid;
    grid-template-columns: auto 1fr;
    height: 100vh;
  }

  main {
    overflow-y: auto;
    padding: 22px clamp(14px, 3vw, 32px) 40px;
    position: relative;
  }

  main > div {
    margin: 0 auto;
    max-width: 1040px;
  }
</style>
