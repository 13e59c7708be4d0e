<!-- @component Import and connect: preview, try each server, apply, and show the result. -->
<script lang="ts">
  import { onMount } from "svelte";

  import { useApp } from "../../app.svelte";
  import Dialog from "../../components/Dialog.svelte";
  import Icon from "../../components/Icon.svelte";
  import InputFields from "../../components/InputFields.svelte";
  import Notice from "../../components/Notice.svelte";
  import SignInHint from "../../components/SignInHint.svelte";
  import { call, callUntil, listen } from "../../hub/shell";
  import { Task } from "../../hub/task.svelte";
  import type {
    Answers,
    Findings,
    HostProfile,
    ImportRequest,
    Mark,
    Plan,
    ServerInfo,
    ServerWish,
    TrialState,
  } from "../../hub/types";
  import { count, list } from "../../lib/format";
  import Arrivals from "./Arrivals.svelte";
  import ImportResult from "./ImportResult.svelte";
  import { arrivals } from "./moves";
  import PlanFiles from "./PlanFiles.svelte";
  import PlanRemarks from "./PlanRemarks.svelte";
  import PlanWays from "./PlanWays.svelte";
  import QuitFirst from "./QuitFirst.svelte";
  import ServerOffers from "./ServerOffers.svelte";

  const { request: asked }: { request: ImportRequest } = $props();
  const app = useApp();
  const task = new Task();
  const { project } = app;
  /** A restore would take back what these hosts imported earlier too, so it is no undo. */
  const earlier = app.hosts.value?.filter((host) => host.canRestore).map(({ id }) => id) ?? [];

  let step = $state<"preview" | "trying" | "tried" | "signingIn" | "applying" | "done">("preview");
  let leave = $state<string[]>([]);
  let allHosts = $state(false);
  let whileRunning = $state(false);
  let answers = $state.raw<Answers>({});
  let add = $state<string[]>([]);
  let marks = $state.raw<Mark[]>([]);
  let wishes = $state.raw<ServerWish[]>([]);
  /** The first plan, which lists every server that could move. */
  let offered = $state.raw<Plan>();
  let plan = $state.raw<Plan>();
  let findings = $state.raw<Findings>({ heldBack: {}, summaries: {} });
  let costs = $state.raw<(HostProfile | null)[]>([]);
  let servers = $state.raw<ServerInfo[]>([]);
  let trials = $state<Record<string, TrialState>>({});

  const request = $derived({
    ...asked,
    leave,
    allHosts,
    whileRunning,
    answers,
    marks,
    add,
    wishes: [...asked.wishes, ...wishes],
  });
  const moving = $derived(
    plan ? arrivals(plan).filter(({ ids }) => ids.some((id) => !findings.heldBack[id])) : [],
  );
  const isEmpty = $derived(plan?.files.length === 0 && moving.length === 0 && add.length === 0);
  const sources = $derived(
    asked.hosts.length ? list(asked.hosts.map((id) => app.hostName(id))) : "all hosts",
  );
  const title = $derived(
    asked.connectOnly
      ? `${asked.mode ? "Change the mode of" : asked.wishes.length ? "Change a server in" : "Connect"} ${sources}`
      : `Import from ${sources}`,
  );

  onMount(() => {
    preview();
    return listen((news) => {
      if (news.kind === "trial") for (const id of news.progress.ids) trials[id] = news.progress.state;
    });
  });

  function preview() {
    void task.run(async (signal) => {
      plan = await callUntil(signal, "planImport", { project, request });
      offered ??= plan;
    });
  }

  function wish(chosen: ServerWish) {
    wishes = [...wishes, chosen];
    preview();
  }

  function mark(chosen: Mark) {
    marks = [...marks, chosen];
    void task.run(offerAgain);
  }

  async function offerAgain(signal: AbortSignal) {
    offered = await callUntil(signal, "planImport", { project, request: { ...request, leave: [] } });
    plan = leave.length ? await callUntil(signal, "planImport", { project, request }) : offered;
  }

  /** An answer changes which servers could move. The pause saves a plan for each key that is typed. */
  function answer(given: Answers) {
    answers = given;
    void task.run(async (signal) => {
      await new Promise((resolve) => setTimeout(resolve, 250));
      signal.throwIfAborted();
      await offerAgain(signal);
    });
  }

  async function advance(signal: AbortSignal, preview: Plan) {
    try {
      if (step === "preview") {
        step = "trying";
        findings = await callUntil(signal, "verifyImport", { project, request, preview });
        step = "tried";
        if (Object.keys(findings.heldBack).length > 0) return;
      }
      step = "applying";
      const done = await call("applyImport", { project, request, preview, findings });
      // Figures that came later would move the buttons under the pointer.
      const measured = arrivals(done).length ? done.hosts : [];
      costs = await Promise.all(measured.map(({ id }) => call("hostCost", { host: id, project }))).catch(
        () => [],
      );
      servers = await call("servers").catch(() => []);
      [plan, step] = [done, "done"];
    } catch (error) {
      startOver();
      throw error;
    }
  }

  async function signIn(signal: AbortSignal, id: string, preview: Plan) {
    step = "signingIn";
    try {
      findings = await callUntil(signal, "signInToImport", { project, request, preview, id, findings });
    } finally {
      step = "tried";
    }
  }

  function submit() {
    const shown = plan;
    if (step === "done") close();
    else if (shown && !task.isBusy) void task.run((signal) => advance(signal, shown));
  }

  function startOver() {
    [step, trials, findings] = ["preview", {}, { heldBack: {}, summaries: {} }];
  }

  function tryAgain() {
    startOver();
    submit();
  }

  function close() {
    if (step !== "applying") app.hostChange = undefined;
  }
</script>

<Dialog {title} wide error={task.error} onclose={close} onsubmit={submit}>
  {#if !plan || !offered}
    {#if task.isBusy}<p class="line muted"><Icon name="working" />Reading the settings…</p>{/if}
  {:else if step === "done"}
    <ImportResult {plan} {costs} {servers} />
  {:else}
    {const shown = $derived(plan)}
    {#if step === "preview" && isEmpty && !offered.inputs.length && !offered.newHostOffers.length}
      <Notice text="There is nothing to change." />
    {:else if step === "signingIn"}
      <SignInHint oncancel={() => task.cancel()} />
    {:else if step === "tried" && Object.keys(findings.heldBack).length > 0}
      <div {@attach (box: HTMLElement) => box.scrollIntoView()}>
        <Notice
          kind="warning"
          text="A server that did not start stays in its host, as it is. Nothing has been changed yet."
        >
          <button type="button" disabled={task.isBusy} onclick={tryAgain}>Try again</button>
        </Notice>
      </div>
    {/if}
    {#if step === "preview"}<QuitFirst {plan} bind:whileRunning onchange={preview} />{/if}
    {#if offered.inputs.length}
      <div class="stack" style:display={step === "preview" ? null : "none"}>
        <h3>Values that only the host has</h3>
        <InputFields inputs={offered.inputs} onchange={answer} />
      </div>
    {/if}
    {#if offered.newHostOffers.length}<ServerOffers
        offers={offered.newHostOffers}
        bind:add
        onchange={preview}
      />{/if}
    <Arrivals
      arrivals={arrivals(step === "preview" ? offered : plan)}
      {trials}
      heldBack={step === "trying" ? undefined : findings.heldBack}
      isChoosing={step === "preview"}
      bind:leave
      onchange={preview}
      onmark={mark}
      onsignin={step === "tried"
        ? (id: string) => task.run((signal) => signIn(signal, id, shown))
        : undefined}
    />
    {#if step === "preview"}
      {#if !asked.connectOnly && asked.hosts.length === 0 && moving.length > 0}
        <label class="check">
          <input type="checkbox" bind:checked={allHosts} onchange={preview} />
          Offer these servers to every host, not only to those that had them
        </label>
      {/if}
      <PlanWays {plan} onwish={wish} />
      <PlanRemarks {plan} />
      <PlanFiles files={plan.files} />
    {/if}
  {/if}

  {#snippet actions()}
    {#if step === "done"}
      {const hosts = $derived(plan?.hosts.map(({ id }) => id) ?? [])}
      {#if hosts.length && !asked.mode && !asked.wishes.length && !hosts.some((id) => earlier.includes(id))}
        <button type="button" onclick={() => (app.hostChange = { kind: "restore", hosts })}>Undo</button>
      {/if}
      <button class="primary">Done</button>
    {:else}
      {#if step === "preview" && !asked.connectOnly}
        <small class="grow">
          Each server is installed and started once, to check that it works through Usher.
        </small>
      {:else if step === "trying"}
        {const tried = $derived(
          moving.filter(({ ids }) =>
            ids.some((id) => ["connected", "failed"].includes(trials[id]?.kind ?? "")),
          ),
        )}
        <small class="grow" role="status">Checked {tried.length} of {moving.length}</small>
      {/if}
      <button type="button" disabled={step === "applying"} onclick={close}>Cancel</button>
      <button
        class="primary"
        disabled={task.isBusy ||
          plan?.quitFirst.length !== 0 ||
          isEmpty ||
          (!asked.connectOnly && !moving.length)}
      >
        {#if step === "trying" || step === "applying"}<Icon name="working" />{/if}
        {asked.connectOnly ? "Apply" : `Import ${count(moving.length, "server")}`}
      </button>
    {/if}
  {/snippet}
</Dialog>
