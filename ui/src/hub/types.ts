// Generated from the hub's operations by `cargo xtask types`. Do not edit.

export interface Operations {
  status: () => Status;
  memory: () => Memory;
  /** One server, or with no name all of them. */
  setPaused: (params: { name?: string | null; place?: Place | null; paused: boolean }) => null;
  /** Gives the faults that the relays will find. */
  reload: () => Array<string>;
  /** For relays: waits for the user's answer. Gives nothing if no app is there to ask. */
  askUser: (params: { question: Question }) => Choice | null;
  questions: () => Array<WaitingQuestion>;
  /** Says whether the call was still waiting. */
  answerQuestion: (params: { id: string; choice: Choice }) => boolean;
  approvals: () => Array<ApprovalRow>;
  revokeApprovals: (params: { server: string; tool: string }) => number;
  toolChanges: () => Array<ChangedServer>;
  acceptChanges: (params: { id: string; fingerprints: Array<string> }) => null;
  servers: () => Array<ServerInfo>;
  tools: (params: { name: string; place?: Place | null }) => Array<ToolInfo>;
  unmatchedRules: (params: { name: string }) => Array<UnmatchedRule>;
  costs: () => Profile;
  hostCost: (params: { host: string; project?: string | null }) => HostProfile | null;
  /** Starts each server once, and stops it. */
  testServers: (params: { names: Array<string> }) => Array<TestResult>;
  /** `arguments` is JSON text. */
  tryTool: (params: { name: string; place?: Place | null; tool: string; arguments: string }) => Answer;
  search: (params: { query: string; host?: string | null }) => Answer;
  /** Opens the browser, with a `signInPage` event, and waits for its return. */
  signIn: (params: { name: string }) => SignedIn;
  /** Gives the outcome, for the user. */
  signOut: (params: { name: string }) => string;
  serverForm: (params: { name: string }) => ServerForm;
  /** Gives remarks for the user. */
  saveServer: (params: { replacing?: string | null; form: ServerForm }) => Array<string>;
  directory: (params: { query: string }) => Array<DirectoryListing>;
  accountInputs: (params: { name: string }) => Array<Input>;
  addAccount: (params: { name: string; copy: string; answers: Answers }) => null;
  readRecipes: (params: { source: RecipeSource }) => Recipes;
  addRecipes: (params: { source: RecipeSource; revision: string; picks: Array<RecipePick>; answers: Answers }) => null;
  /** With no place, for every host and project. Gives remarks for the user. */
  adjustServer: (params: { name: string; place?: Place | null; adjustment: Adjustment }) => Array<string>;
  sandbox: (params: { name: string }) => SandboxOverview;
  proposeSandbox: (params: { name: string }) => SandboxPolicy;
  /** Starts the server once under it, and changes no catalog. */
  trySandbox: (params: { name: string; policy: SandboxPolicy }) => SandboxTrial;
  /** With none, takes the user's own off. */
  setSandbox: (params: { name: string; policy?: SandboxPolicy | null }) => null;
  allowRefusal: (params: { name: string; refusal: Refusal }) => null;
  dismissRefusal: (params: { name: string; refusal: Refusal }) => null;
  /** Gives the change, for `undo`. */
  removeServer: (params: { name: string }) => number | null;
  /** Installs its packages and starts it once. */
  lockPackages: (params: { name: string }) => Array<PackageReport>;
  unlockPackages: (params: { name: string }) => PackageReport;
  /** With `now`, a release may be of any age. */
  updatePackages: (params: { name: string; now: boolean }) => Array<PackageReport>;
  acceptUpdate: (params: { name: string; revision: string }) => PackageReport;
  rollBack: (params: { name: string }) => PackageReport;
  updateSettings: () => UpdateSettings;
  setUpdateSettings: (params: { days?: number | null; automatic?: boolean | null }) => null;
  /** In the system's editor. */
  openCatalog: () => null;
  hosts: (params: { project?: string | null }) => Array<HostStatus>;
  /** Starts each of the hosts' servers once. It changes no file. */
  profileHosts: (params: { project?: string | null }) => HostsProfile;
  dismissNotice: (params: { keys: Array<string> }) => null;
  planImport: (params: { project?: string | null; request: ImportRequest }) => Plan;
  /** Starts each server that would move, with `trial` events. It changes no file. */
  verifyImport: (params: { project?: string | null; request: ImportRequest; preview: Plan }) => Findings;
  signInToImport: (params: { project?: string | null; request: ImportRequest; preview: Plan; id: string; findings: Findings }) => Findings;
  applyImport: (params: { project?: string | null; request: ImportRequest; preview: Plan; findings: Findings }) => Plan;
  planRestore: (params: { project?: string | null; request: RestoreRequest }) => RestorePlan;
  applyRestore: (params: { project?: string | null; request: RestoreRequest; preview: RestorePlan }) => RestorePlan;
  held: (params: { project?: string | null }) => Array<HeldServer>;
  acceptHeld: (params: { project?: string | null; catalog: string; name: string; digest: string }) => null;
  skills: () => SkillsOverview;
  fetchSkills: () => null;
  /** `secret` is its token or authorization, which goes to the secret store. Gives its id. */
  addSkillSource: (params: { source: NewSource; secret?: string | null }) => string;
  removeSkillSource: (params: { id: string }) => null;
  readSkill: (params: { folder: string }) => SkillText;
  /** Gives its file. */
  createSkill: (params: { name: string; description: string; body: string }) => string;
  setSkillOn: (params: { name: string; on: boolean }) => null;
  /** `digest` is what `readSkill` gave. */
  pinSkill: (params: { name: string; digest: string }) => null;
  unpinSkill: (params: { name: string }) => null;
  worlds: () => WorldsOverview;
  setWorldsRoot: (params: { root?: string | null }) => null;
  /** With their needs as they stand in this project. */
  teams: (params: { project?: string | null }) => Array<TeamRow>;
  teamOffer: (params: { url: string; authorization?: string | null }) => TeamOffer;
  /** `text` is the offer's. */
  joinTeam: (params: { url: string; authorization?: string | null; text: string }) => null;
  leaveTeam: (params: { team: string }) => null;
  authorizeTeam: (params: { team: string; value: string }) => null;
  updateTeams: () => null;
  acceptTeamLaunch: (params: { team: string; name: string; digest: string }) => null;
  setTeamServerExcluded: (params: { team: string; name: string; excluded: boolean }) => null;
  /** With a project, for that one alone. */
  setTeamValue: (params: { team: string; project?: string | null; name: string; value?: string | null }) => null;
  setTeamSecret: (params: { team: string; project?: string | null; name: string; value: string }) => null;
  answerTeam: (params: { team: string; project?: string | null; answers: Answers }) => null;
  /** A unified diff, from the version before or with `current` from the one in force. */
  teamChanges: (params: { team: string; number: number; current: boolean }) => string;
  useTeamVersion: (params: { team: string; number: number; follow: boolean }) => null;
  centralCatalog: (params: { project: string }) => Central;
  serving: () => Serving;
  setServing: (params: { to: ServingSwitch }) => null;
  farSideLines: (params: { side: FarSide; port: number }) => FarSideLines;
  tokens: () => Array<TokenRow>;
  /** Gives its text, this once. */
  addToken: (params: { name: string; reach: TokenReach; terms: TokenTerms }) => string;
  setTokenReach: (params: { name: string; reach: TokenReach }) => null;
  removeToken: (params: { name: string }) => null;
  secrets: () => Secrets;
  setSecret: (params: { name: string; value: string }) => StoredSecret;
  /** Gives the servers that still name it. */
  removeSecret: (params: { name: string }) => Array<string>;
  history: () => Array<HistoryRow>;
  planUndo: (params: { id: number }) => Undoing;
  undo: (params: { id: number }) => Undoing;
  clearHistory: () => number;
  summary: (params: { days: number }) => Usage;
  activity: (params: { filter: ActivityFilter }) => Array<LogEntry>;
  /** Erases every call's arguments, error and stderr. */
  forgetTexts: () => null;
  suggestions: () => Array<Suggestion>;
  takeSuggestion: (params: { id: string }) => Taken;
  dismissSuggestion: (params: { id: string }) => null;
  export: (params: { path: string; passphrase: string; leaving: boolean }) => Exported;
  /** `projects` pairs a missing project's folder with where it is. */
  planUnpack: (params: { path: string; passphrase: string; projects: Array<[string, string]> }) => Arrival;
  unpack: (params: { path: string; passphrase: string; projects: Array<[string, string]>; preview: Arrival }) => Arrival;
  hostsToOffer: () => Array<HostStatus>;
  /** With `all`, also those that were gone before Usher saw them. */
  missingProjects: (params: { all: boolean }) => Array<MissingProject>;
  relocate: (params: { from: string; to: string }) => Relocated;
  giveUpOnProject: (params: { folder: string }) => null;
  about: () => About;
  /** With `download` events. */
  fetchModel: () => null;
  /** Starts each server once. */
  diagnose: () => Diagnosis;
}

export type About = { version: string, catalog: string, model: ModelStatus, };

export type ActivityFilter = { host: string | null, server: string | null, kind: EventKind | null,
/**
 * Only errors, failures and refusals.
 */
problems: boolean,
/**
 * Only records that ended at this time or later.
 */
since: number | null,
/**
 * Only records with a lower id: the next page.
 */
before: number | null,
/**
 * Only records with a higher id: what is new.
 */
after: number | null, limit: number | null, };

export type Adjustment = { "kind": "enable", isOn: boolean, } | { "kind": "listHosts", hosts: Array<string> | null, } | { "kind": "decide", tool: string, decision: Decision, } | { "kind": "dropRule", field: string, text: string, } | { "kind": "guard", guard: Guard, isOn: boolean, } | { "kind": "share", sharing: "session" | "project" | "machine", } | { "kind": "recordArguments", isOn: boolean, } | { "kind": "wait", isForStart: boolean, seconds: number, };

/**
 * A failure's next step, for a person.
 */
export type Advice = { text: string,
/**
 * What takes the step at a terminal.
 */
command: string | null, };

/**
 * What the agent would get.
 */
export type Answer = { text: string, isError: boolean,
/**
 * Whether `text` is only the start.
 */
isCut: boolean, tokens: number, milliseconds: number, };

/**
 * By [`Input::id`].
 */
export type Answers = { [key in string]: string };

/**
 * A tool that the user has allowed for good, and the rule that would otherwise ask.
 */
export type ApprovalRow = { server: string, tool: string, rule: string, };

/**
 * What unpacking will do, or did.
 */
export type Arrival = { servers: Array<ArrivingServer>,
/**
 * Each of these counts or lists only what is new here.
 */
secrets: number, teams: Array<string>, skills: Array<string>,
/**
 * Those in the export, and once it is unpacked, those that were taken.
 */
signIns: number,
/**
 * Their servers and rules are kept under the folder named here, until it exists or is relocated.
 */
missingProjects: Array<MissingProject>, notes: Array<string>,
/**
 * Names the catalog as it was and as it would be.
 */
digest: string, };

export type ArrivalFate = "new" | "merged" | "same" | "leftOut";

export type ArrivingServer = { name: string, nameHere: string, fate: ArrivalFate,
/**
 * What it starts or contacts, without credentials, or else its fault.
 */
detail: string, };

/**
 * Where secrets are kept.
 */
export type Backend = "keyring" | "file";

export type Benefit = "tokens" | "memory" | "startUp";

export type Cause = "unknownServer" | "unknownTool" | "misaddressed" | "off" | "paused" | "unreviewed" | "rule" | "notApproved" | "token" | "setup" | "secret" | "signIn" | "sandbox" | "timeout" | "exit" | "serverError" | "other";

export type Central = { text: string,
/**
 * Which servers were left out and why, and what teammates may lack.
 */
notes: Array<string>, };

/**
 * A server with changes to review.
 */
export type ChangedServer = {
/**
 * What [`accept`] takes.
 */
id: string, name: string,
/**
 * The catalog that defines it.
 */
catalog: string, changes: Array<ToolChange>, };

export type Check = { verdict: Verdict, subject: string, finding: string,
/**
 * A host's id, and the command for that host which deals with it.
 */
remedy: [string, Remedy] | null, };

export type Choice = "once" | "session" | "always" | "deny";

/**
 * What holds in every host and project.
 */
export type Controls = { readOnly: boolean, askDestructive: boolean, locked: boolean, recordArguments: boolean, sharing: "session" | "project" | "machine", };

/**
 * For the UI's types.
 */
export type Decision = "allow" | "ask" | "deny";

/**
 * One field of a definition.
 */
export type DefinitionLine = { kind: LineKind, text: string, };

/**
 * A file that still launches Usher, or still waits for its servers.
 */
export type Dependence = {
/**
 * The host's name.
 */
host: string, file: string,
/**
 * What to do, unless one of the plan's problems says so.
 */
advice: string | null, };

export type Diagnosis = { checks: Array<Check>,
/**
 * The log's last warnings and errors.
 */
log: Array<string>, };

export type DiffKind = "heading" | "removed" | "added";

export type DiffLine = { kind: DiffKind, text: string, };

export type DirectoryListing = {
/**
 * What the user types, such as `github`.
 */
name: string,
/**
 * With its maker's namespace.
 */
id: string, title: string, description: string, maker: string | null, website: string | null, isRemote: boolean,
/**
 * The version that was started before it was listed.
 */
tried: string | null,
/**
 * Its `server.json`, for [`crate::adding`].
 */
text: string, };

export type Event = { "kind": "changed", topics: Array<Topic>, } | { "kind": "asked", question: Question, } | { "kind": "trial", progress: Progress, } | { "kind": "signInPage", page: string, } | { "kind": "download", percent: number, };

/**
 * The numbers are stored.
 */
export type EventKind = "call" | "search" | "browse" | "list" | "skill";

/**
 * The numbers are stored.
 */
export type EventOutcome = "ok" | "error" | "failed" | "refused" | "cancelled" | "empty";

export type Exported = { path: string, servers: number, secrets: number, signIns: number, teams: number, skills: number,
/**
 * The servers whose sign-in stays on this machine.
 */
signInsLeft: Array<string>,
/**
 * What else was left behind, and why.
 */
notes: Array<string>, };

export type FarSide = "url" | "docker" | "devcontainer" | "ssh";

export type FarSideLines = {
/**
 * The command that serves them, where the app does not.
 */
serve: string, steps: Array<FarSideStep>, };

export type FarSideStep = { about: string, text: string, };

export type Fate = { "action": "moves" } & Move | { "action": "stays" } & Reason | { "action": "returns" };

export type FileAction = "create" | "edit" | "revert" | "delete";

export type FileChange = { path: string, host: string, action: FileAction, diff: Array<DiffLine>, };

export type FileProblem = { path: string, message: string, };

/**
 * What starting the servers showed, by [`crate::ServerChange::id`].
 */
export type Findings = { heldBack: { [key in string]: Reason }, summaries: { [key in string]: string }, };

/**
 * A step that the user can take. It names no server, so it still holds after a rename.
 */
export type Fix = { "kind": "enable" } | { "kind": "resume" } | { "kind": "review" } | { "kind": "rules" } | { "kind": "edit" } | { "kind": "signIn" } | { "kind": "setSecret", name: string, } | { "kind": "wait", isForStart: boolean, seconds: number, } | { "kind": "advice", text: string, command: string | null, };

export type Group = {
/**
 * A day as `YYYY-MM-DD`, or a host. Months over 90 days old are under their first day.
 */
name: string,
/**
 * One that is used on several days counts on each.
 */
sessions: number,
/**
 * The sessions whose host would have deferred tools by itself, and is compared with that.
 */
deferringSessions: number,
/**
 * What the hosts would have carried for the servers' tools without Usher.
 */
baseline: number,
/**
 * The parts of results that never reached the agent, less what it read of them later.
 */
keptOut: number,
/**
 * Usher's own tools and instructions, and the servers that the hosts still list.
 */
resting: number,
/**
 * Usher's answers to the agent.
 */
discovery: number,
/**
 * The requests that the hosts would not have made without Usher.
 */
extraTurns: number,
/**
 * An estimate of their tokens, spread over the session's other requests.
 */
turnCost: number,
/**
 * `baseline + keptOut - resting - discovery - turnCost`; negative where Usher costs more.
 */
freed: number,
/**
 * `freed / sessions`.
 */
freedPerRequest: number, searches: number,
/**
 * Without those that were refused.
 */
calls: number,
/**
 * Calls that a server answered with an error, or did not answer.
 */
errors: number,
/**
 * Calls that Usher did not send. They are counted for no server.
 */
refused: number, };

export type Guard = "readOnly" | "askDestructive" | "locked";

export type GuardInPlace = { place: Place, guard: Guard, };

export type HeldServer = { name: string, catalog: string,
/**
 * Nothing is masked, since a payload could pass for a credential.
 */
definition: string,
/**
 * Accepting names this, so that only the launch that was shown is let through.
 */
digest: string, isChanged: boolean,
/**
 * The Teams view has it.
 */
isFromTeam: boolean, };

export type HistoryRow = { id: number,
/**
 * In milliseconds since 1970.
 */
time: number, title: string,
/**
 * What it did besides what the title says.
 */
details: Array<string>, undoes: number | null, isUndone: boolean,
/**
 * Usher was stopped during it, so it may have been made only in part.
 */
wasCutShort: boolean, };

/**
 * A host whose files change.
 */
export type HostChange = { id: string, name: string,
/**
 * Of no meaning in a restore.
 */
mode: Mode,
/**
 * False where every server keeps its own tools, so no saving is to be promised.
 */
savesTokens: boolean,
/**
 * It is running with the old settings. Known only once the change is made.
 */
needsRestart: boolean, };

export type HostFile = { path: string, project: string | null, hasRelay: boolean,
/**
 * Servers that an import would move, such as those added since the last one.
 */
importable: Array<string>, staying: Array<[string, Reason]>, };

export type HostNotice = { kind: NoticeKind, text: string, remedy: Remedy | null,
/**
 * What to dismiss it by.
 */
keys: Array<string>, };

/**
 * The tokens in one host's request.
 */
export type HostProfile = { id: string, name: string,
/**
 * How many of its servers were measured, and how many of those go behind the meta-tools.
 */
servers: number, routed: number,
/**
 * It has a tool search of its own, so both figures are from before any search.
 */
defers: boolean, withoutUsher: number, resting: number,
/**
 * One answer of Usher's search.
 */
discovery: number,
/**
 * An estimate of that search's turn, spread over a task's requests.
 */
turnCost: number, };

export type HostStatus = { id: string, name: string, installed: boolean, running: boolean,
/**
 * It launches the relay, in this mode.
 */
connected: Mode | null,
/**
 * How it reaches each server.
 */
ways: Array<ServerWay>,
/**
 * There is an import or a connection to undo.
 */
canRestore: boolean, files: Array<HostFile>, problems: Array<FileProblem>,
/**
 * The servers of its plugins or extensions that stay with it.
 */
addons: Array<[string, Reason]>, notices: Array<HostNotice>, };

export type HostsProfile = { hosts: Array<HostProfile>, unmeasured: Array<Unmeasured>, };

export type ImportRequest = {
/**
 * Ids or names. Every host when empty.
 */
hosts: Array<string>,
/**
 * Only add the relay, and leave every server where it is.
 */
connectOnly: boolean,
/**
 * Offer the servers to every host, and give the relay to each chosen host that is installed.
 */
allHosts: boolean,
/**
 * Turn `mcp-remote` wrappers into remote servers.
 */
nativeRemotes: boolean,
/**
 * When absent, the mode that was chosen for each host before, or else auto.
 */
mode: Mode | null, wishes: Array<ServerWish>,
/**
 * Entries to leave in their host, by id or name.
 */
leave: Array<string>,
/**
 * Also change the files of hosts that should be quit first.
 */
whileRunning: boolean,
/**
 * To the inputs of an earlier plan.
 */
answers: Answers, marks: Array<Mark>,
/**
 * The offered servers that a newly connected host is to get, by name. `*` is all of them.
 */
add: Array<string>, };

/**
 * One question for the user.
 */
export type Input = {
/**
 * What its answer is filed under.
 */
id: string, description: string,
/**
 * The answer is hidden as it is typed, and goes to the secret store.
 */
isSecret: boolean,
/**
 * Its servers can do without it.
 */
isOptional: boolean,
/**
 * The answer has a value on each line.
 */
isList: boolean,
/**
 * A suggestion, which counts only if the user takes it. A secret has none.
 */
default: string | null,
/**
 * The answers to choose among. Any text will do if there are none.
 */
options: Array<string>,
/**
 * The names of the servers that need it.
 */
servers: Array<string>, };

export type LineKind = "same" | "removed" | "added";

export type LogEntry = { advice: Advice | null, id: number, ended: number, session: number,
/**
 * The host's id or its client's name; or `token:` and the name of the token that called.
 */
host: string, kind: EventKind, outcome: EventOutcome, server: string | null, tool: string | null, durationMs: number, requestBytes: number, responseBytes: number,
/**
 * Of Usher's own text in the answer.
 */
tokens: number,
/**
 * Absent also from the records of the first release, and from all but the latest 10,000 failures.
 */
problem: Problem | null,
/**
 * JSON, which may be cut short. Only a server with `recordArguments` has any.
 */
arguments: string | null, };

export type Mark = {
/**
 * Its name in the catalog.
 */
server: string,
/**
 * That of a [`ShownValue`].
 */
label: string, isSecret: boolean, };

/**
 * Bytes, by process id.
 */
export type Memory = {
/**
 * Each relay alone.
 */
relays: { [key in number]: number },
/**
 * Each server with all its descendants, since `npx` and `uvx` only launch the real one.
 */
servers: { [key in number]: number }, hub: number, };

/**
 * A folder that a backup is for, and that is not there.
 */
export type MissingFolder = { folder: string,
/**
 * It may have moved, which a host's own folder does not.
 */
isProject: boolean, };

export type MissingProject = { folder: string,
/**
 * The same folder under another path, or else the only one nearby that has its name.
 */
found: string | null,
/**
 * Whether `found` is the very folder.
 */
isCertain: boolean, };

/**
 * How a host reaches its servers.
 */
export type Mode = "auto" | "named" | "meta" | "direct";

export type ModelStatus = { name: string, folder: string,
/**
 * The size of the download.
 */
bytes: number,
/**
 * Whether the files are there. [`check`] says whether they are sound.
 */
installed: boolean, };

export type Move = {
/**
 * Its name in the catalog.
 */
name: string,
/**
 * The catalog has, or is getting, the same definition from elsewhere.
 */
merges: boolean,
/**
 * This very entry became that server before, and the server keeps what was changed in Usher.
 */
wasImported: boolean,
/**
 * The secrets that the entry has a new value for, which replaces the stored one.
 */
updates: Array<string>,
/**
 * The command line or address, with placeholders.
 */
launch: string,
/**
 * The names of its secrets in the secret store.
 */
secrets: Array<string>,
/**
 * Empty if the catalog has the server already.
 */
values: Array<ShownValue>, enabled: boolean, only: Array<string>, deny: Array<string>, ask: Array<string>,
/**
 * Projects in which its switch or rules differ.
 */
differsIn: Array<string>,
/**
 * It is an `mcp-remote` wrapper that `nativeRemotes` would turn into a remote server.
 */
canBeNative: boolean, };

export type MovedFolder = { from: string, to: string, };

export type Need = { name: string,
/**
 * Whether it is kept in the secret store.
 */
isSecret: boolean, state: NeedState,
/**
 * What the user entered, unless it is a secret.
 */
value: string | null, usedBy: Array<string>,
/**
 * The text that it is only a part of, such as `Bearer ${secret:token}`.
 */
within: string | null, };

export type NeedState = "missing" | "default" | "environment" | "set";

export type NewHostOffer = { server: string, host: string,
/**
 * It has rules in other hosts, which come along.
 */
hasRules: boolean, isTaken: boolean, };

export type NewSource = {
/**
 * A folder, a git repository, or an index whose name ends in `.json`.
 */
place: string,
/**
 * Taken from the place when absent.
 */
id: string | null,
/**
 * `directory`, `git` or `http`, where the place does not tell.
 */
kind: string | null, reference: string | null,
/**
 * A placeholder for a git token or an `Authorization` value.
 */
credential: string | null, };

export type NoticeKind = "newServer" | "plainToken" | "dropped" | "oneEntry";

export type PackageOutcome = "changed" | "unchanged" | "heldBack" | "waiting" | "failed";

/**
 * What became of one server, or of several that share their packages.
 */
export type PackageReport = {
/**
 * Of the first of them.
 */
name: string, outcome: PackageOutcome,
/**
 * Sentences for the user, which name the servers.
 */
text: string, waiting: WaitingUpdate | null, };

export type PackageStatus = {
/**
 * Empty if the launch names no registry's package.
 */
name: string,
/**
 * `None` unless it is locked.
 */
version: string | null,
/**
 * How many packages its tree has.
 */
count: number,
/**
 * Why it is not locked, if it cannot be or an attempt failed. Completes "It is not locked, because …".
 */
refusal: string | null, canLock: boolean,
/**
 * The user took it out of the lock.
 */
isUnwanted: boolean,
/**
 * Whether its lock is a team's, or for a project's server the user's own.
 */
isLockedElsewhere: boolean,
/**
 * Whether its launch names one version.
 */
isExact: boolean,
/**
 * In seconds since 1970.
 */
checkedAt: number | null,
/**
 * Sentences on what the last check found, or on a lock that cannot be read.
 */
remark: string | null,
/**
 * Whether that was a release which is too young, and can be taken now.
 */
isHeldBack: boolean, waiting: WaitingUpdate | null,
/**
 * The version that a rollback goes to.
 */
earlier: string | null, };

/**
 * One host, one project, both, or with neither everywhere: the catalog's `Place`, with a type for the UI.
 */
export type Place = { host: string | null, project: string | null, };

export type Plan = { catalog: string, hosts: Array<HostChange>, servers: Array<ServerChange>,
/**
 * How the hosts that change will reach their servers.
 */
ways: Array<ServerWay>, files: Array<FileChange>,
/**
 * Files that are left alone. The rest goes on.
 */
problems: Array<FileProblem>, notes: Array<string>,
/**
 * What some entries need from the user before they can move, answered or not.
 */
inputs: Array<Input>,
/**
 * The catalog's servers that a host which is being connected can be given.
 */
newHostOffers: Array<NewHostOffer>,
/**
 * The names of running hosts that would write their old settings back. Their files are changed only
 * once they have quit.
 */
quitFirst: Array<string>,
/**
 * A digest of each file that was read, so that applying can tell which have changed.
 */
read: { [key in string]: string }, };

export type Problem = { cause: Cause,
/**
 * Whole sentences, for a person.
 */
message: string,
/**
 * The start of the error that the agent was given. May be empty.
 */
error: string,
/**
 * The end of what the server wrote to stderr during the call. May be empty.
 */
stderr: string, fix: Fix | null, };

/**
 * Tokens that each request carries.
 */
export type Profile = {
/**
 * Most tokens first.
 */
servers: Array<ServerCost>,
/**
 * Without Usher, every server loaded.
 */
baseline: number,
/**
 * Without Usher, in a host that lists only tools' names until one is used.
 */
baselineToolNames: number,
/**
 * Without Usher, in a host that lists only servers' names until a tool is used.
 */
baselineServerNames: number,
/**
 * Usher's own tools and instructions, which is also the best case: no tool is needed.
 */
resting: number,
/**
 * After one search that finds a tool of median size.
 */
oneSearch: number,
/**
 * After listing every server, browsing each, and reading every signature.
 */
worstCase: number,
/**
 * Whether Usher is ahead: over the trace if there is one, or else after one search.
 */
favorable: boolean, };

export type Progress = {
/**
 * The server's name in the catalog.
 */
name: string,
/**
 * The entries of the plan that it stands for.
 */
ids: Array<string>,
/**
 * How many servers are being tried in all.
 */
total: number, state: TrialState, };

export type Question = { server: string, tool: string,
/**
 * The JSON that will be sent, with invisible characters spelled out.
 */
arguments: string,
/**
 * The rule that asks.
 */
rule: string, host: string, project: string,
/**
 * Whether it is about a connection that the server's sandbox does not list. `tool` is then the host.
 */
connects: boolean, };

/**
 * Why an entry stays in its host.
 */
export type Reason = { kind: ReasonKind,
/**
 * Completes "It stays because …".
 */
reason: string, };

export type ReasonKind = "unsupported" | "notApproved" | "rules" | "tracked" | "file" | "needsLogin" | "needsInput" | "failed" | "chosen";

/**
 * A recipe to add, and what to call its server.
 */
export type RecipePick = {
/**
 * Counted from 0.
 */
position: number, name: string, marks: Array<Mark>, };

/**
 * A recipe, fit to show.
 */
export type RecipeRow = { name: string,
/**
 * The command line or address, with credentials masked.
 */
launch: string,
/**
 * Its variables and headers, in the same way.
 */
settings: Array<string>,
/**
 * How many credentials that are written in it would go to the secret store.
 */
secrets: number,
/**
 * The values that are written in it, which the user can mark.
 */
values: Array<ShownValue>, inputs: Array<Input>, notes: Array<string>,
/**
 * Completes "It cannot be added, because …".
 */
problem: string | null,
/**
 * It is the first way to start its server that Usher can use.
 */
isUsual: boolean, };

/**
 * It has no `Debug`, since the text may hold secrets.
 */
export type RecipeSource = { "text": string } | { "file": string };

export type Recipes = {
/**
 * Adding names this, so that only what was shown is added.
 */
revision: string, rows: Array<RecipeRow>, };

export type Refusal = { kind: Refused,
/**
 * A path, or a host as `sandbox.network` has it.
 */
target: string,
/**
 * A way to the user's keys or to other programs is never offered.
 */
canAllow: boolean, };

export type Refused = "read" | "write" | "network" | "socket" | "listen";

/**
 * What followed the folder.
 */
export type Relocated = {
/**
 * How many of the catalog's paths.
 */
paths: number,
/**
 * Whether any of a project's accepted servers, pauses or answers did.
 */
trust: boolean, secrets: number, backups: number,
/**
 * The hosts' files whose entry for the relay named the folder.
 */
hostFiles: Array<string>, };

/**
 * The command that deals with a notice, given its host.
 */
export type Remedy = "import" | "connect" | "moveToAuto";

export type RestorePlan = { offers: Array<ServerOffer>,
/**
 * The projects that were found in another place, or that the user pointed to.
 */
moved: Array<MovedFolder>, missing: Array<MissingFolder>,
/**
 * Files that git tracks, and that are left alone because they would get a token.
 */
tracked: Array<string>,
/**
 * What will not work without Usher afterwards. A restore has succeeded only if there is nothing.
 */
stillNeeded: Array<Dependence>, catalog: string, hosts: Array<HostChange>, servers: Array<ServerChange>,
/**
 * How the hosts that change will reach their servers.
 */
ways: Array<ServerWay>, files: Array<FileChange>,
/**
 * Files that are left alone. The rest goes on.
 */
problems: Array<FileProblem>, notes: Array<string>,
/**
 * What some entries need from the user before they can move, answered or not.
 */
inputs: Array<Input>,
/**
 * The catalog's servers that a host which is being connected can be given.
 */
newHostOffers: Array<NewHostOffer>,
/**
 * The names of running hosts that would write their old settings back. Their files are changed only
 * once they have quit.
 */
quitFirst: Array<string>,
/**
 * A digest of each file that was read, so that applying can tell which have changed.
 */
read: { [key in string]: string }, };

export type RestoreRequest = {
/**
 * Ids or names. Every host when empty.
 */
hosts: Array<string>,
/**
 * Also undo `usher init` in projects other than this one.
 */
allProjects: boolean,
/**
 * The offers to take, by id or by their server's name.
 */
add: Array<string>,
/**
 * Where missing projects are now.
 */
moved: Array<MovedFolder>,
/**
 * Missing folders that will not come back. Their servers stay in the catalog.
 */
gone: Array<string>,
/**
 * Restore files that git tracks too, with a variable or a blank in the place of each token.
 */
withoutTokens: boolean,
/**
 * Also change the files of hosts that should be quit first.
 */
whileRunning: boolean, };

export type RulesInPlace = { place: Place, decision: Decision,
/**
 * The rule that decided, if any did.
 */
rule: string | null,
/**
 * The rules that are stricter for some arguments.
 */
conditions: Array<string>, };

export type SandboxOverview = { isConfined: boolean,
/**
 * What it can reach.
 */
sentences: Array<string>,
/**
 * The one in the user's own catalog.
 */
own: SandboxPolicy | null,
/**
 * Whether it is a project's or a team's, with a sandbox of theirs.
 */
isSetByOthers: boolean,
/**
 * Completes "It cannot be confined, because …".
 */
obstacle: string | null,
/**
 * The newest first.
 */
refusals: Array<Refusal>, };

/**
 * A sandbox as the window edits it.
 */
export type SandboxPolicy = { read: Array<string>, write: Array<string>, network: Array<string>, };

/**
 * A policy, and how the server fared when it was started under it.
 */
export type SandboxTrial = { policy: SandboxPolicy, sentences: Array<string>, tools: number,
/**
 * Completes "Server X …".
 */
problem: string | null, refusals: Array<Refusal>, };

/**
 * Tokens summed over sessions. Divided by `sessions`, each is what one request carries at the end
 * of an average session.
 */
export type Savings = {
/**
 * One that is used on several days counts on each.
 */
sessions: number,
/**
 * The sessions whose host would have deferred tools by itself, and is compared with that.
 */
deferringSessions: number,
/**
 * What the hosts would have carried for the servers' tools without Usher.
 */
baseline: number,
/**
 * The parts of results that never reached the agent, less what it read of them later.
 */
keptOut: number,
/**
 * Usher's own tools and instructions, and the servers that the hosts still list.
 */
resting: number,
/**
 * Usher's answers to the agent.
 */
discovery: number,
/**
 * The requests that the hosts would not have made without Usher.
 */
extraTurns: number,
/**
 * An estimate of their tokens, spread over the session's other requests.
 */
turnCost: number,
/**
 * `baseline + keptOut - resting - discovery - turnCost`; negative where Usher costs more.
 */
freed: number,
/**
 * `freed / sessions`.
 */
freedPerRequest: number, searches: number,
/**
 * Without those that were refused.
 */
calls: number,
/**
 * Calls that a server answered with an error, or did not answer.
 */
errors: number,
/**
 * Calls that Usher did not send. They are counted for no server.
 */
refused: number, };

export type SecretUse = { name: string,
/**
 * The servers that name it.
 */
usedBy: Array<string>, };

export type Secrets = { store: Backend,
/**
 * Where the file store is, or would be.
 */
file: string, stored: Array<SecretUse>,
/**
 * Named by a server, but not set.
 */
missing: Array<SecretUse>,
/**
 * Read from a password manager when their server starts.
 */
references: Array<SecretUse>,
/**
 * False while the catalog cannot be read, so that a secret with no user may have one.
 */
isUseKnown: boolean, };

/**
 * One entry of one host's file.
 */
export type ServerChange = {
/**
 * The same from one plan to the next.
 */
id: string,
/**
 * What the host calls it.
 */
name: string, host: string, file: string, project: string | null, outcome: Fate, notes: Array<string>, };

/**
 * A server as one session runs it.
 */
export type ServerCopy = {
/**
 * `None` for a remote server.
 */
pid: number | null, host: string, project: string, };

export type ServerCost = { name: string, tools: number,
/**
 * Its definitions and instructions, all loaded.
 */
tokens: number,
/**
 * The same, with all that it lists beyond what a model is sent.
 */
tokensAsListed: number,
/**
 * What Usher would show if the agent read everything about it.
 */
tokensThroughUsher: number, };

/**
 * The fields that the app's form shows. The entry's other fields stay as they are.
 */
export type ServerForm = { name: string, summary: string, instructions: string, command: string, args: Array<string>, workingDirectory: string, env: Array<[string, string]>, url: string, headers: Array<[string, string]>, only: Array<string>, deny: Array<string>, ask: Array<string>,
/**
 * Names what the form was filled from, so that saving it undoes no later edit.
 */
revision?: string, };

export type ServerInfo = { name: string, summary: string,
/**
 * The command line or address, with credentials masked.
 */
launch: string, isRemote: boolean,
/**
 * False for a team's server.
 */
isEditable: boolean,
/**
 * `None` until it has been started once.
 */
tools: number | null,
/**
 * `None` is every host.
 */
hosts: Array<string> | null,
/**
 * `None` is every project.
 */
projects: Array<string> | null, secrets: Array<string>,
/**
 * The hosts and projects in which it has a pause of its own.
 */
pausedIn: Array<Place>,
/**
 * A sentence, if another catalog has a server of this name.
 */
clash: string | null,
/**
 * The hosts and projects that it has overrides for.
 */
places: Array<Place>,
/**
 * Each host that it names, and each project in which it is switched the other way.
 */
switches: Array<SwitchInPlace>, isInOtherHosts: boolean,
/**
 * Those that are on in one host or project.
 */
guards: Array<GuardInPlace>, controls: Controls,
/**
 * How long it may take to start, and to answer a call.
 */
startSeconds: number, callSeconds: number,
/**
 * Whether it is known to be safe to share.
 */
holdsNoState: boolean,
/**
 * `None` unless it has a launcher.
 */
package: PackageStatus | null, };

/**
 * A server that a host had only through Usher, and can be given an entry for.
 */
export type ServerOffer = { id: string, server: string,
/**
 * The host's name.
 */
host: string, file: string,
/**
 * Usher has rules or a sandbox for it, which the host would not get.
 */
hasRules: boolean,
/**
 * Why it cannot be taken. Completes "… because".
 */
obstacle: string | null, isTaken: boolean, };

export type ServerStatus = { name: string, state: State,
/**
 * Completes "Server X …".
 */
problem: string | null, callsRunning: number, copies: Array<ServerCopy>, };

/**
 * A server's part. Usher's resting cost belongs to no server, so the parts exceed the total by it.
 */
export type ServerUse = { name: string, tools: number,
/**
 * Its definitions and instructions, fully loaded, when last seen.
 */
tokens: number,
/**
 * The sessions that had it and never started it.
 */
asleep: number,
/**
 * From 0 to 1; `None` without calls.
 */
errorRate: number | null, medianMs: number | null, p95Ms: number | null, lastCall: number | null,
/**
 * One that is used on several days counts on each.
 */
sessions: number,
/**
 * The sessions whose host would have deferred tools by itself, and is compared with that.
 */
deferringSessions: number,
/**
 * What the hosts would have carried for the servers' tools without Usher.
 */
baseline: number,
/**
 * The parts of results that never reached the agent, less what it read of them later.
 */
keptOut: number,
/**
 * Usher's own tools and instructions, and the servers that the hosts still list.
 */
resting: number,
/**
 * Usher's answers to the agent.
 */
discovery: number,
/**
 * The requests that the hosts would not have made without Usher.
 */
extraTurns: number,
/**
 * An estimate of their tokens, spread over the session's other requests.
 */
turnCost: number,
/**
 * `baseline + keptOut - resting - discovery - turnCost`; negative where Usher costs more.
 */
freed: number,
/**
 * `freed / sessions`.
 */
freedPerRequest: number, searches: number,
/**
 * Without those that were refused.
 */
calls: number,
/**
 * Calls that a server answered with an error, or did not answer.
 */
errors: number,
/**
 * Calls that Usher did not send. They are counted for no server.
 */
refused: number, };

export type ServerWay = {
/**
 * The same as the entry's [`crate::ServerChange::id`].
 */
id: string, host: string,
/**
 * What the host calls it.
 */
name: string,
/**
 * Its name in the catalog.
 */
server: string, project: string | null, way: Way, reason: string, wish: Wish,
/**
 * Whether another wish could change the way.
 */
canChange: boolean, };

/**
 * The user's choice for one server.
 */
export type ServerWish = {
/**
 * A [`ServerWay::id`], or the server's name in the host or in the catalog.
 */
server: string, wish: Wish, };

export type Serving = { url: string | null, socket: string | null,
/**
 * Why one of the two is missing although the switch is on.
 */
problem: string | null, isOn: boolean, port: number, };

/**
 * Whether the app serves, for as long as it runs.
 */
export type ServingSwitch = { isOn: boolean, port: number, };

/**
 * A running relay.
 */
export type SessionReport = { pid: number,
/**
 * The host's id, or else the name that it gave.
 */
host: string, project: string,
/**
 * The catalogs that it reads besides the user's own.
 */
catalogs: Array<string>, };

/**
 * A value as the catalog will have it.
 */
export type ShownValue = { label: string, text: string, isSecret: boolean, };

export type SignedIn = { name: string, scopes: Array<string>,
/**
 * How many tools the server lists now, if it could be asked.
 */
tools: number | null,
/**
 * Why it could not be. Completes "Server X …".
 */
problem: string | null,
/**
 * To be shown: this system has no keyring.
 */
notice: string | null, };

export type SkillRow = { name: string, description: string, source: string, folder: string, standing: "served" | "denied" | "notAllowed" | "changed" | "shadowed",
/**
 * Why it is not served, or that it is served although it changed.
 */
remark: string | null,
/**
 * Where it departs from the format.
 */
advice: Array<string>, pinned: boolean,
/**
 * Its `SKILL.md`, in cl100k_base tokens.
 */
tokens: number,
/**
 * How often it or one of its files was served in the last 30 days.
 */
reads: number, };

export type SkillSourceRow = { id: string, kind: "directory" | "git" | "http",
/**
 * Its folder, or its address without credentials.
 */
place: string,
/**
 * The team or project whose catalog names it, unless that is the one being edited.
 */
owner: string | null, skills: number,
/**
 * When a remote source was last reached, in seconds since 1970.
 */
checkedAt: number | null, };

export type SkillText = { text: string, files: Array<string>,
/**
 * Names exactly this content, for pinning it. A skill that is too large to pin has none.
 */
digest: string | null, };

export type SkillsOverview = { sources: Array<SkillSourceRow>, skills: Array<SkillRow>,
/**
 * Each skill that is skipped or fails its pin, and each fault in a source or the catalog.
 */
problems: Array<string>,
/**
 * What the three skill tools add to every request.
 */
restingTokens: number, };

/**
 * In an average session.
 */
export type Sleep = {
/**
 * How many servers it never started.
 */
servers: number,
/**
 * What those would have held, and what its relays did hold.
 */
serverBytes: number, relayBytes: number,
/**
 * The difference; negative where Usher takes more.
 */
freedBytes: number,
/**
 * Of the servers that most sessions never started. A host starts all at once, and waits for this one.
 */
slowest: Slowest | null,
/**
 * How many sleeping servers count as nothing, since no start of theirs has been measured.
 */
unmeasured: number, };

export type Slowest = { name: string, startMs: number, };

export type State = "asleep" | "starting" | "running" | "paused" | "off" | "failing";

export type Status = {
/**
 * The user's catalog, in its order.
 */
servers: Array<ServerStatus>, sessions: Array<SessionReport>,
/**
 * Faults in whole files.
 */
problems: Array<string>, allPaused: boolean, today: Today, };

export type StoredSecret = { backend: Backend,
/**
 * The servers that had another value, and restart with this one.
 */
restarted: Array<string>,
/**
 * To be shown: this system has no keyring.
 */
notice: string | null, };

export type SuggestedStep = "route" | "name" | "switchOff";

export type Suggestion = { id: string, step: SuggestedStep, server: string, host: string | null, title: string, reason: string,
/**
 * About how many it would save in each request, or 0 if next to none.
 */
tokens: number, };

export type SwitchInPlace = { place: Place, isOn: boolean, };

export type Taken = {
/**
 * What was done, for the user.
 */
text: string,
/**
 * For `undo`.
 */
change: number | null, };

/**
 * One of a team's servers, skill sources or worlds.
 */
export type TeamLaunch = { name: string,
/**
 * Each field on a line, as JSON with invisible characters spelled out.
 */
definition: string,
/**
 * Names exactly this launch, for accepting it.
 */
digest: string, isHeld: boolean,
/**
 * Only a server can be excluded.
 */
isServer: boolean,
/**
 * For one that is held: the definition, marked where it differs from the one that was accepted.
 */
changes: Array<DefinitionLine> | null, };

/**
 * What joining would accept.
 */
export type TeamOffer = { label: string,
/**
 * The catalog as it was fetched. Joining takes this, so that what was shown is what is accepted.
 */
text: string, launches: Array<TeamLaunch>, };

export type TeamRow = {
/**
 * What names it in other operations.
 */
key: string,
/**
 * Its address without credentials.
 */
label: string,
/**
 * The project folders that it is limited to.
 */
projects: Array<string> | null,
/**
 * When it was last reached, in seconds since 1970.
 */
checkedAt: number | null,
/**
 * Why the last attempt failed.
 */
error: string | null,
/**
 * Newest first.
 */
versions: Array<TeamVersion>,
/**
 * Whether the user went back, so that newer versions are not used.
 */
isHeldBack: boolean, launches: Array<TeamLaunch>,
/**
 * The names of the servers that the user does without.
 */
excluded: Array<string>, needs: Array<Need>,
/**
 * The needs that are missing, as questions.
 */
inputs: Array<Input>, };

export type TeamVersion = { number: number, fetchedAt: number, isInForce: boolean, };

export type TestResult = { name: string, tools: number,
/**
 * Completes "Server X …".
 */
problem: string | null, };

export type Today = { sessions: number, calls: number,
/**
 * Net of Usher's own cost, so it can be negative.
 */
freedPerRequest: number, };

/**
 * What a token may reach. The default is nothing.
 */
export type TokenReach = { servers: Array<string>,
/**
 * Those that are added later included.
 */
allServers: boolean, skills: boolean, };

export type TokenRow = { name: string,
/**
 * In seconds since 1970.
 */
created: number,
/**
 * Sentences on why it reaches less than it may.
 */
remarks: Array<string>, servers: Array<string>,
/**
 * Those that are added later included.
 */
allServers: boolean, skills: boolean,
/**
 * Where its sessions are. With none, every project's restrictions hold.
 */
project: string | null,
/**
 * Whether its client may answer `ask` rules and name roots.
 */
trusted: boolean, inUrl: boolean, };

/**
 * What is fixed when a token is made.
 */
export type TokenTerms = {
/**
 * Where its sessions are. With none, every project's restrictions hold.
 */
project: string | null,
/**
 * Whether its client may answer `ask` rules and name roots.
 */
trusted: boolean, inUrl: boolean, };

export type ToolChange = {
/**
 * `None` for the server's instructions.
 */
tool: string | null, isNew: boolean, newlyReadOnly: boolean,
/**
 * A unified diff without its headers. Invisible characters are spelled out.
 */
diff: string,
/**
 * What [`accept`] takes.
 */
fingerprint: string, };

export type ToolInfo = { name: string, description: string, readOnly: boolean,
/**
 * The loosest decision that the user can make.
 */
floor: Decision,
/**
 * The hosts and projects in which it differs.
 */
elsewhere: Array<RulesInPlace>, tokens: number,
/**
 * Its JSON Schema, as the server wrote it.
 */
inputSchema: string, place: Place, decision: Decision,
/**
 * The rule that decided, if any did.
 */
rule: string | null,
/**
 * The rules that are stricter for some arguments.
 */
conditions: Array<string>, };

export type Topic = "catalog" | "live" | "ledger" | "questions" | "hosts" | "secrets";

export type TrialState = { "kind": "starting" } | { "kind": "installing" } | { "kind": "connected", tools: number, packages: string | null, } | { "kind": "failed", reason: Reason, };

/**
 * What an undo will do, or has done.
 */
export type Undoing = { change: HistoryRow,
/**
 * None if all is as it was before that change.
 */
actions: Array<string>, notes: Array<string>,
/**
 * What could not be taken back. Undoing again tries that again.
 */
problems: Array<string>, };

export type UnmatchedRule = {
/**
 * Completes "The rule …".
 */
message: string, field: string, text: string, place: Place,
/**
 * Whether it is the user's own, and can go without letting any tool in.
 */
isRemovable: boolean, };

/**
 * A server that is left out of the figures.
 */
export type Unmeasured = { name: string,
/**
 * Completes "Server X …".
 */
problem: string, };

/**
 * What the lock of the catalog that edits go to says of updates.
 */
export type UpdateSettings = { minimumAgeDays: number, isAutomatic: boolean, };

export type Usage = {
/**
 * `None` until a session and its servers have been measured.
 */
sleep: Sleep | null,
/**
 * What has helped this user most, if anything has notably.
 */
benefit: Benefit | null,
/**
 * The first day covered.
 */
since: string, total: Savings,
/**
 * Oldest first, without the days on which nothing happened.
 */
days: Array<Group>, hosts: Array<Group>,
/**
 * Most tokens first.
 */
servers: Array<ServerUse>,
/**
 * Offered in the range, and not called in it.
 */
neverUsed: Array<string>, };

export type Verdict = "ok" | "note" | "problem";

export type WaitingQuestion = {
/**
 * Holds the hub's process id too, so that an answer meant for an earlier hub approves nothing.
 */
id: string, question: Question, };

/**
 * An update that was not taken unasked.
 */
export type WaitingUpdate = { version: string,
/**
 * The digest of the tree that it would replace.
 */
replaces: string, tree: string,
/**
 * Each completes "It waits, because …".
 */
reasons: Array<string>, changes: Array<ToolChange>,
/**
 * Names all that is shown here, so that no more than that is accepted.
 */
revision: string,
/**
 * Whether it did not install or start. Accepting it only tries again.
 */
isBroken: boolean, };

export type Way = "named" | "meta" | "bySize";

/**
 * What the user chose for a server in a host.
 */
export type Wish = "auto" | "named" | "meta";

export type WorldRow = { name: string, stack: string, status: string, tasks: Array<{ stage: "backlog" | "doing" | "review", text: string }>, };

export type WorldsOverview = { root: string | null, worlds: Array<WorldRow>, problems: Array<string>, };
