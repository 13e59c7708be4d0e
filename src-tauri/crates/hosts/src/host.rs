//! What Usher knows of a host. Each host fills this in, in its own file in `known`.
//!
//! A *place* names files. It starts with `~`, `/` or a `$VARIABLE` (a host's `home`, or one that
//! `machine.rs` has a default for; `$CONFIG` is the system's folder for application settings), may hold `*` and
//! `**`, and may be limited to one system,
//! as in `macos:/Library`. Of choices separated by `|`, the first that applies is taken.

mod lookup;

use serde::{Deserialize, Serialize};
use usher_catalog::Transport;

use crate::addons::Addon;
use crate::files::Files;
use crate::placement::routing::{self, Routing};
use crate::policy::{self, Policy};
use crate::variables::Syntax;

/// How a host reaches its servers.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub enum Mode {
    /// Named or meta, chosen for each server.
    Auto,
    /// Each server keeps its entry and its own tools.
    Named,
    /// One entry, with the meta-tools.
    Meta,
    /// One entry, with every tool.
    Direct,
}

impl Mode {
    pub const ALL: [Self; 4] = [Self::Auto, Self::Named, Self::Meta, Self::Direct];

    /// As `--mode` spells it.
    pub fn word(self) -> &'static str {
        match self {
            Self::Auto => "auto",
            Self::Named => "named",
            Self::Meta => "meta",
            Self::Direct => "direct",
        }
    }
}

/// One of the user's own files that holds servers.
#[derive(Debug)]
pub(crate) struct UserFile {
    pub place: &'static str,
    pub set: Set,
}

/// Which of a host's separate sets of servers a file holds. Each set has a host id of its own in the
/// catalog, such as `vscode:insiders`, so that one set's servers never show in another.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Set {
    Main,
    Named(&'static str),
    /// Named after what the place's wildcards matched.
    Matched,
    /// Read and reported, but left alone for this reason.
    Fixed(&'static str),
}

/// Another host's file that this host loads too.
#[derive(Debug)]
pub(crate) struct Borrowed {
    pub owner: &'static str,
    /// One of the owner's project files, or `None` for its user file.
    pub project_file: Option<&'static str>,
    pub opt_in: Option<OptIn>,
}

/// The setting that makes a host load another's file: `true`, or an object in which `source` is.
#[derive(Debug, Clone, Copy)]
pub(crate) struct OptIn {
    pub file: &'static str,
    pub setting: &'static str,
    pub source: &'static str,
}

/// How a host learns of a variable that it must hand on to the relay.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Forwarding {
    /// Its servers inherit everything, or its entries cannot name variables.
    None,
    /// By name, in `env_vars`.
    List,
    /// As a reference in `env`, in the host's own syntax.
    Env,
    /// The same, though only its command line strips variables, so none is a server's own.
    EnvForCommandLine,
    /// As `$NAME` in `env`, and only the names that this picks need it.
    SensitiveEnv(fn(&str) -> bool),
}

#[derive(Debug)]
pub struct Host {
    pub id: &'static str,
    pub name: &'static str,
    pub(crate) aliases: &'static [&'static str],
    /// What places call its own folder, and where that is.
    pub(crate) home: Option<(&'static str, &'static str)>,
    /// The first one is made when a relay is needed and none of the main set exists.
    pub(crate) user: &'static [UserFile],
    pub(crate) project: &'static [&'static str],
    /// It asks before it runs a project's servers, and Usher cannot read the answer or would void it.
    pub(crate) hides_project_approvals: bool,
    /// The name of a file that is its own only if it holds `key`, since another host uses that name too.
    pub(crate) shared_file_name: Option<&'static str>,
    /// Its user file also holds entries for single projects, under `projects`.
    pub(crate) has_local_entries: bool,
    /// The name of a file that it rewrites while it holds a folder called `NAME.lock`.
    pub(crate) locked_file: Option<&'static str>,
    /// It saves its whole file from memory, and so undoes a change that is made while it runs.
    pub(crate) saves_from_memory: bool,
    /// Where it keeps old copies of its file, secrets included.
    pub(crate) old_copies: Option<&'static str>,
    /// One session loads all of its user files, so one relay in any of them is enough.
    pub(crate) merges_user_files: bool,
    pub(crate) borrows: &'static [Borrowed],
    /// Hosts whose files only some of its programs load. It gets none of those servers, but its rules hold them back.
    pub(crate) may_load: &'static [&'static str],
    /// Finds the servers of its plugins or extensions.
    pub(crate) addons: fn(&mut Files) -> Vec<Addon>,
    /// Places whose existence shows that the host is installed, besides its user files.
    pub(crate) marks: &'static [&'static str],
    pub(crate) processes: &'static [&'static str],
    /// Parts of its program's path, where the name alone is another host's.
    pub(crate) program_folders: &'static [&'static str],
    /// The starts of the names that it gives in `clientInfo`.
    pub(crate) clients: &'static [&'static str],
    pub(crate) key: &'static str,
    /// It also reads entries one level below `key`, under this name.
    pub(crate) nested_key: Option<&'static str>,
    /// `key` may hold a list of entries that each have a `name`, and does in a new YAML file.
    pub(crate) takes_list: bool,
    /// Where an entry has its variables.
    pub(crate) env_key: &'static str,
    pub(crate) syntax: Syntax,
    /// Marks in a launch that stand for what only the host can work out.
    pub(crate) own_values: &'static [&'static str],
    /// Whether `syntax` holds in a command, its arguments and an address, as it does in variables and headers.
    pub(crate) expands_everywhere: bool,
    /// Names in an entry's variables or headers that are settings of the host's own.
    pub(crate) settings_in_env: &'static [&'static str],
    /// It asks the user for each `${input:ID}` that the file declares under `inputs`.
    pub(crate) has_inputs: bool,
    /// How an entry names the project, if it does not promise to start a project's servers there.
    pub(crate) project_variable: Option<&'static str>,
    /// It takes a whole command line as the `command`.
    pub(crate) splits_command: bool,
    /// An entry's `PATH` is added to its own, where other hosts replace theirs.
    pub(crate) adds_to_path: bool,
    pub(crate) expands_home_in_args: bool,
    pub(crate) loads_remotes: bool,
    /// It tries the older transport when an entry of type `http` fails.
    pub(crate) falls_back_to_sse: bool,
    /// What a `url` without a `type` means; an error if the host would not load it.
    pub(crate) untyped_url: Result<Option<Transport>, &'static str>,
    /// Whether `disabled: true` and `enabled: false` in an entry switch it off.
    pub(crate) has_switch: bool,
    /// An entry's `tools` lists the only tools that it offers. Copilot CLI also reads that in Claude Code's files.
    pub(crate) has_tool_list: bool,
    /// An empty list of the only tools is no limit.
    pub(crate) ignores_empty_list: bool,
    /// An entry's `timeout` is the seconds that the server may take to start.
    pub(crate) timeout_is_for_start: bool,
    /// Of an entry's `timeout`. `None` if the host is not known to read one.
    pub(crate) timeout_units_per_second: Option<f64>,
    /// How long it waits for a call, where that is longer than the relay's default.
    pub(crate) patience_seconds: Option<f64>,
    /// Where its settings change that for every server, in the same units, the one that counts most last.
    pub(crate) patience_settings: &'static [&'static str],
    pub(crate) forwarding: Forwarding,
    /// It can put the relay's question to the user.
    pub(crate) can_ask: bool,
    /// It starts its servers in the project's folder, so the relay needs no telling where it is.
    pub runs_in_project: bool,
    /// The relay's entry, as JSON. `relay.rs` fills in the launch.
    pub(crate) relay: &'static str,
    /// What that entry is called.
    pub(crate) relay_name: &'static str,
    /// It warns when a project's entry has the name of one of the user's.
    pub(crate) warns_of_namesakes: bool,
    /// One window can hold several projects, and of their entries that share a name it runs one.
    pub(crate) opens_many_projects: bool,
    /// An entry for a remote server, as JSON, with `NAME`, `URL` and `HEADERS` to be filled in.
    pub(crate) http_entry: &'static str,
    /// The same for the older transport, if it has that.
    pub(crate) sse_entry: Option<&'static str>,
    /// It starts a server in its entry's `cwd`.
    pub(crate) reads_cwd: bool,
    /// What a new file holds besides the relay, as JSON.
    pub(crate) new_file: &'static str,
    pub(crate) policy: Policy,
    /// It has rules of its own for single servers, so each server keeps its entry.
    pub keeps_entries: bool,
    pub(crate) routing: Routing,
}

pub(crate) const fn main(place: &'static str) -> UserFile {
    UserFile { place, set: Set::Main }
}

pub(crate) const fn borrowed(owner: &'static str, project_file: Option<&'static str>) -> Borrowed {
    Borrowed { owner, project_file, opt_in: None }
}

/// What most hosts do.
pub(crate) const USUAL: Host = Host {
    id: "",
    name: "the host",
    aliases: &[],
    home: None,
    user: &[],
    project: &[],
    hides_project_approvals: false,
    shared_file_name: None,
    has_local_entries: false,
    locked_file: None,
    saves_from_memory: false,
    old_copies: None,
    merges_user_files: false,
    borrows: &[],
    may_load: &[],
    addons: |_| Vec::new(),
    marks: &[],
    processes: &[],
    program_folders: &[],
    clients: &[],
    key: "mcpServers",
    nested_key: None,
    takes_list: false,
    env_key: "env",
    syntax: Syntax::Any,
    own_values: &[],
    expands_everywhere: true,
    settings_in_env: &[],
    has_inputs: false,
    project_variable: None,
    splits_command: false,
    adds_to_path: false,
    expands_home_in_args: false,
    loads_remotes: true,
    falls_back_to_sse: false,
    untyped_url: Ok(None),
    has_switch: true,
    has_tool_list: false,
    ignores_empty_list: false,
    timeout_is_for_start: false,
    timeout_units_per_second: None,
    patience_seconds: None,
    patience_settings: &[],
    forwarding: Forwarding::None,
    can_ask: false,
    runs_in_project: false,
    relay: r#"{"command":"","args":[]}"#,
    relay_name: crate::relay::NAME,
    warns_of_namesakes: false,
    opens_many_projects: false,
    http_entry: PLAIN_REMOTE,
    sse_entry: Some(PLAIN_REMOTE),
    reads_cwd: false,
    new_file: "{}",
    policy: policy::NONE,
    keeps_entries: true,
    routing: routing::USUAL,
};

const PLAIN_REMOTE: &str = r#"{"url":"URL","headers":"HEADERS"}"#;
pub(crate) const TYPED_HTTP: &str = r#"{"type":"http","url":"URL","headers":"HEADERS"}"#;
pub(crate) const TYPED_SSE: Option<&str> = Some(r#"{"type":"sse","url":"URL","headers":"HEADERS"}"#);
pub(crate) const SECONDS: Option<f64> = Some(1.0);
pub(crate) const MILLISECONDS: Option<f64> = Some(1000.0);
/// For a host that waits for a day, or for ever.
pub(crate) const AN_HOUR: Option<f64> = Some(3600.0);
pub(crate) const TYPED_RELAY: &str = r#"{"type":"stdio","command":"","args":[]}"#;
