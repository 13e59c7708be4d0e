import { createContext } from "svelte";
import { SvelteMap, SvelteSet } from "svelte/reactivity";

import { Query } from "./hub/query.svelte";
import { call } from "./hub/shell";
import type { ImportRequest, PackageReport } from "./hub/types";
import { count } from "./lib/format";
import { attempt, toasts } from "./lib/toasts.svelte";
import type { ViewName } from "./sections";

/** A restore that names no host is of every host and project. */
export type HostChange = { kind: "import"; request: ImportRequest } | { kind: "restore"; hosts: string[] };

/** What every view shares: where the user is, and the answers that several views need. */
export class App {
  view = $state<ViewName>("Overview");
  /** The server whose page is open, within Servers. */
  server = $state<string>();
  /** The folder whose project files the Hosts view includes. */
  project = $state<string | null>(null);
  /** The range of the Overview and Activity views. */
  days = $state(30);
  /** The change to hosts' files that is being shown. Its dialog outlives the view that opened it. */
  hostChange = $state.raw<HostChange>();
  /** Set while a server is being added, with the file that it comes from. */
  adding = $state<{ file?: string }>();
  /** Its dialog outlives the first screen, which goes once there are servers. */
  isUnpacking = $state(false);
  /** The servers under test. */
  readonly testing = new SvelteSet<string>();
  /** What is being done to servers' packages, by name. */
  readonly packageWork = new SvelteMap<string, string>();

  readonly status = new Query(["catalog", "live", "ledger"], () => call("status"));
  readonly servers = new Query(["catalog"], () => call("servers"));
  readonly serverNames = $derived(this.status.value?.servers.map(({ name }) => name) ?? []);
  readonly #hasStatus = $derived(this.status.value !== undefined);
  /** Counting tokens keeps a core busy, so it lets the first screen go ahead. */
  readonly costs = new Query(["catalog"], async () => (this.#hasStatus ? call("costs") : undefined));
  readonly hosts = new Query(["hosts"], () => call("hosts", { project: this.project }));
  readonly questions = new Query(["questions"], () => call("questions"));
  readonly toolChanges = new Query(["catalog"], () => call("toolChanges"));
  readonly held = new Query(["catalog", "hosts"], () => call("held", { project: this.project }));
  readonly heldInProjects = $derived(this.held.value?.filter(({ isFromTeam }) => !isFromTeam) ?? []);
  /** Those that fail, or have changed their tools. */
  readonly needyServers = $derived(
    [
      ...(this.status.value?.servers.filter(({ state }) => state === "failing") ?? []),
      ...(this.toolChanges.value ?? []),
    ]
      .map(({ name }) => name)
      .filter((name, at, all) => all.indexOf(name) === at),
  );
  readonly teams = new Query(["catalog", "secrets"], () => call("teams", { project: this.project }));
  /** How many values and secrets the user's teams still need. */
  readonly teamNeeds = $derived(
    this.teams.value?.flatMap((team) => team.needs).filter((need) => need.state === "missing").length ?? 0,
  );

  /** How many things wait for the user in a view. */
  needsIn(view: ViewName): number {
    if (view === "Servers") return this.needyServers.length;
    if (view === "Hosts") return this.heldInProjects.length;
    if (view !== "Teams") return 0;
    const teams = this.teams.value ?? [];
    const held = teams.flatMap((team) => team.launches).filter(({ isHeld }) => isHeld);
    return this.teamNeeds + held.length + teams.filter((team) => team.error).length;
  }

  go(view: ViewName, server?: string): void {
    [this.view, this.server] = [view, server];
  }

  /** With no host named, from all of them. */
  startImport(request: Partial<ImportRequest>): void {
    const usual = {
      hosts: [],
      connectOnly: false,
      allHosts: false,
      nativeRemotes: false,
      mode: null,
      wishes: [],
      leave: [],
      whileRunning: false,
      answers: {},
      marks: [],
      add: [],
    };
    this.hostChange = { kind: "import", request: { ...usual, ...request } };
  }

  /** Starts a server once. A failure shows in its state. */
  test(name: string): void {
    this.testing.add(name);
    const tested = call("testServers", { names: [name] }).then(([result]) => {
      if (result?.problem === null)
        toasts.show({ text: `${name} works, with ${count(result.tools, "tool")}.` });
    });
    attempt(tested.finally(() => this.testing.delete(name)));
  }

  /** Installs and starts servers that came from another computer, so that no agent's first call waits for that. */
  async settleIn(names: string[]): Promise<void> {
    const { servers } = await call("status");
    for (const { name } of servers.filter(({ name, state }) => names.includes(name) && state !== "off")) {
      this.testing.add(name);
      // A failure shows in its state, and one that cannot be tested here is left to its host.
      await call("testServers", { names: [name] }).catch(() => undefined);
      this.testing.delete(name);
    }
  }

  /** Locks a new or edited server's packages, if it has any, and tests it. */
  async setUp(name: string, mayLock = true): Promise<void> {
    const servers = mayLock ? await call("servers").catch(() => []) : [];
    if (servers.some((info) => info.name === name && info.package?.canLock))
      await this.workOnPackages(name, "Installing…", call("lockPackages", { name }));
    this.test(name);
  }

  /** The work goes on when its page is left. What waits for the user shows on that page. */
  async workOnPackages(
    name: string,
    label: string,
    work: Promise<PackageReport | PackageReport[]>,
  ): Promise<void> {
    this.packageWork.set(name, label);
    try {
      for (const { outcome, text } of [await work].flat())
        if (outcome !== "waiting")
          toasts.show({ text: text.split("\n")[0] ?? "", isError: outcome === "failed" });
    } catch (error) {
      toasts.show({ text: String(error), isError: true });
    }
    this.packageWork.delete(name);
  }

  /** Relays that no import set up are known by whatever name their host gave, or by the token that called. */
  hostName(id: string): string {
    return this.hosts.value?.find((host) => host.id === id)?.name ?? id.replace(/^token:/, "Token ");
  }
}

export const [useApp, provideApp] = createContext<App>();
