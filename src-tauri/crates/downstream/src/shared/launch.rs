//! What a relay asks the hub to run. Sessions share a process only if they ask for exactly the same.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use usher_application::App;
use usher_catalog::sandbox::Bounds;
use usher_catalog::template::escape;
use usher_catalog::trust::{ServerId, Trust};
use usher_catalog::{Entry, Launch, LaunchSpec, Process, Sharing};
use usher_home::switches::Switches;
use usher_home::{Stored, files};
use usher_wire::Raw;

use super::source::Source;
use usher_secrets::detect::is_credential_name;

/// Variables that only say which terminal, window or host session this is. A shared server belongs to
/// none, and with them no two sessions would ever be alike. Any other variable may choose an account, so
/// sessions that differ in one get a process each.
const SESSION_NAMES: [&str; 24] = [
    "_",
    "CHROME_CRASHPAD_PIPE_NAME",
    "COLORTERM",
    "COLUMNS",
    "DESKTOP_STARTUP_ID",
    "GPG_TTY",
    "INIT_CWD",
    "INVOCATION_ID",
    "JOURNAL_STREAM",
    "LaunchInstanceID",
    "LINES",
    "OLDPWD",
    "PWD",
    "SECURITYSESSIONID",
    "SHLVL",
    "SSH_CLIENT",
    "SSH_CONNECTION",
    "SSH_TTY",
    "STY",
    "SYSTEMD_EXEC_PID",
    "TERM",
    "WINDOWID",
    "XDG_ACTIVATION_TOKEN",
    "XDG_SESSION_ID",
];
const SESSION_PREFIXES: [&str; 24] = [
    "=",
    "ALACRITTY_",
    "ATUIN_",
    "CLAUDE",
    "CODEX_",
    "COPILOT_",
    "CURSOR_",
    "GEMINI_CLI",
    "GHOSTTY_",
    "GIO_LAUNCHED_",
    "GNOME_TERMINAL_",
    "ITERM_",
    "KITTY_",
    "KONSOLE_",
    "OPENCODE",
    "STARSHIP_",
    "TERM_",
    "TMUX",
    "VSCODE_",
    "WEZTERM_",
    "WT_",
    "XPC_",
    "ZELLIJ",
    "__CF",
];

/// It holds secrets, so it has no `Debug`, and it crosses only the hub's private connection.
#[derive(Serialize, Deserialize)]
pub(super) struct SharedLaunch {
    pub identity: Identity,
    pub source: Source,
    /// The secrets among the arguments and variables, for the hub to keep out of its log.
    pub secrets: Vec<String>,
    /// Whether the session's client may answer in the user's place.
    #[serde(default)]
    pub is_trusted: bool,
    pub connect_timeout_seconds: Option<f64>,
    pub idle_timeout_seconds: Option<f64>,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Identity {
    pub server: ServerId,
    pub name: String,
    /// `None` when the whole machine shares it.
    pub project: Option<PathBuf>,
    /// The whole launch, but for what has become `cwd` and `env`. Its placeholders are expanded.
    pub spec: LaunchSpec,
    pub cwd: PathBuf,
    pub env: BTreeMap<String, String>,
    /// So that `usher reload` gives a new process.
    reloads: u64,
}

impl SharedLaunch {
    pub fn of(app: &App, entry: &Entry, process: &Process) -> std::io::Result<Self> {
        let (context, server) = (&app.context, &entry.server);
        let is_inherited =
            |name: &str, value: &str| !server.env.contains_key(name) && context.env.get(name) == Some(value);
        let env = process
            .env
            .iter()
            .map(|(name, value)| (name.to_string_lossy().into_owned(), value.to_string_lossy().into_owned()));
        let env: BTreeMap<_, _> =
            env.filter(|(name, value)| !(is_session_detail(name) && is_inherited(name, value))).collect();
        let project = files::canonical(&entry.project);
        let needs_cwd = server.needs_folder(&process.cwd);
        let cwd = if needs_cwd {
            files::canonical(&process.cwd)
        } else if server.sharing == Sharing::Project {
            project.clone()
        } else {
            // Not the home folder, which a server that serves its working folder would then expose.
            let empty = context.home.path().join("shared");
            files::create_private_dir(&empty)?;
            empty
        };
        let secrets = crate::redaction::secrets_in(app, &Launch::Process(process.clone()));
        let identity = Identity {
            server: entry.id.clone(),
            name: entry.name().to_owned(),
            project: (server.sharing == Sharing::Project).then_some(project),
            spec: LaunchSpec {
                command: Some(escape(&process.command)),
                args: process.args.iter().map(|arg| escape(arg)).collect(),
                working_directory: (process.sandbox.is_some() && needs_cwd)
                    .then(|| escape(&cwd.to_string_lossy())),
                env: Default::default(),
                env_file: None,
                // A confined server inherits only what it names, and `env` is narrowed already.
                private_env: process.sandbox.iter().flat_map(|_| env.keys().cloned()).collect(),
                sandbox: process.sandbox.as_ref().map(Bounds::written),
                ..server.launch_spec()
            },
            cwd,
            env,
            reloads: Switches::load(&context.home).map_or(0, |switches| switches.reloads),
        };
        let (connect_timeout_seconds, idle_timeout_seconds) =
            (server.connect_timeout_seconds, server.idle_timeout_seconds);
        Ok(Self {
            identity,
            source: Source::of(context, entry),
            secrets,
            is_trusted: context.token().is_none()
                || Trust::load(&context.home).is_ok_and(|trust| trust.trusts_client(context)),
            connect_timeout_seconds,
            idle_timeout_seconds,
        })
    }
}

impl Identity {
    pub fn key(&self) -> String {
        files::digest(Raw::of(self).as_str())
    }

    /// The same for every launch of one catalog entry in one project.
    pub fn family(&self) -> String {
        files::digest(Raw::of(&(&self.server, &self.project)).as_str())
    }
}

fn is_session_detail(name: &str) -> bool {
    let is_of_a_window = ["SESSION", "_IPC_", "_IDE_", "_PUBLIC_"].iter().any(|part| name.contains(part));
    let is_an_accounts = (is_credential_name(name) && !is_of_a_window)
        || name.ends_with("_HOME")
        || name.ends_with("_CONFIG_DIR");
    SESSION_NAMES.contains(&name)
        || (SESSION_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) && !is_an_accounts)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_hosts_variable_stays_if_it_chooses_an_account() {
        for name in ["CODEX_HOME", "CLAUDE_CONFIG_DIR", "CLAUDE_CODE_OAUTH_TOKEN", "CURSOR_API_KEY"] {
            assert!(!is_session_detail(name), "{name}");
        }
        for name in [
            "CLAUDE_PROJECT_DIR",
            "STARSHIP_SESSION_KEY",
            "VSCODE_GIT_IPC_AUTH_TOKEN",
            "XDG_ACTIVATION_TOKEN",
            "KITTY_PUBLIC_KEY",
            "GEMINI_CLI_IDE_AUTH_TOKEN",
        ] {
            assert!(is_session_detail(name), "{name}");
        }
    }
}
