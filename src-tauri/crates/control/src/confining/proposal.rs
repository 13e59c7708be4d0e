//! A sandbox made from a server's arguments, variables and directory entry. Nothing here runs the server.

use std::collections::HashMap;
use std::net::Ipv6Addr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use usher_catalog::sandbox::AddressRule;
use usher_catalog::template::escape;
use usher_catalog::{Context, Entry, Launch, Origin, Process, Sandbox, Server};
use usher_sandbox::{Access, Closed};

const CONTAINERS: &str =
    "its container is started by a service outside the sandbox, which would do anything for it";
const BROWSERS: &str = "a browser needs the display, sockets and a sandbox of its own, and goes to any site";
/// By a word of the launch. The directory names more.
const UNCONFINABLE: [(&str, &str); 7] = [
    ("docker", CONTAINERS),
    ("podman", CONTAINERS),
    ("nerdctl", CONTAINERS),
    ("@modelcontextprotocol/server-puppeteer", BROWSERS),
    ("@executeautomation/playwright-mcp-server", BROWSERS),
    ("mcp-remote", "it listens on a port to sign in. Add its address as a remote server instead"),
    ("ssh", "it needs your SSH keys, and the server itself runs on another machine"),
];
/// By how an address's scheme or a variable's name begins.
const PORTS: [(&str, u16); 11] = [
    ("postgres", 5432),
    ("pg", 5432),
    ("mysql", 3306),
    ("mariadb", 3306),
    ("redis", 6379),
    ("mongo", 27017),
    ("mssql", 1433),
    ("sqlserver", 1433),
    ("amqp", 5672),
    ("bolt", 7687),
    ("neo4j", 7687),
];
/// The service that a variable's name stands for.
const SERVICES: [(&str, &str); 8] = [
    ("ANTHROPIC_", "api.anthropic.com"),
    ("FIGMA_", "api.figma.com"),
    ("GITHUB_", "api.github.com"),
    ("GITLAB_", "gitlab.com"),
    ("LINEAR_", "api.linear.app"),
    ("NOTION_", "api.notion.com"),
    ("OPENAI_", "api.openai.com"),
    ("SLACK_", "slack.com"),
];
/// Files that are written by way of a journal or a draft beside them.
const STORES: [&str; 7] = ["db", "db3", "duckdb", "jsonl", "log", "sqlite", "sqlite3"];
const HOME_FOLDERS: [&str; 4] = ["~/.", "~/.config/", "~/.local/share/", "~/Library/Application Support/"];
const PROJECT_FILES: [&str; 4] = ["package.json", "pyproject.toml", "requirements.txt", "deno.json"];

/// What a directory says of a server under `_meta.usher`.
#[derive(Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Known {
    pub sandbox: Option<Sandbox>,
    /// What it needs as well if its launch names no folder.
    pub without_folder: Sandbox,
    /// Without this variable, it keeps its data inside its own package.
    pub data_variable: Option<String>,
    /// Completes "It cannot be confined, because …".
    pub unconfinable: Option<String>,
}

/// Whether a launch starts this package or program.
fn starts(server: &Server, name: &str) -> bool {
    let is_it = |word: &String| {
        let word = word.replace('_', "-");
        let rest = word.strip_prefix(name).or_else(|| Some(word.split_once(&format!("/{name}"))?.1));
        rest.is_some_and(|rest| {
            rest.is_empty()
                || rest.starts_with(['@', '=', '['])
                || word.contains(&format!("node-modules/{name}/"))
        })
    };
    // A package's name has a dash or a scope, and a plainer word among the arguments may be anything.
    let is_package = name.contains(['-', '/'])
        || server.command.as_deref().is_some_and(|command| command.ends_with("npx"));
    server.command.iter().chain(server.args.iter().filter(|_| is_package)).any(is_it)
}

fn known(server: &Server) -> Known {
    let mut packages = crate::directory::shipped_packages();
    let found = packages.find(|(name, _)| starts(server, name));
    found.and_then(|(_, meta)| serde_json::from_value(meta).ok()).unwrap_or_default()
}

/// The variable for want of which a server keeps its data inside its own package.
pub(crate) fn missing_data_variable(server: &Server) -> Option<String> {
    let is_given = |name: &String| {
        server.env.contains_key(name) || server.private_env.contains(name) || server.env_file.is_some()
    };
    known(server).data_variable.filter(|name| !is_given(name))
}

/// Why no sandbox would suit a server of this kind.
pub(super) fn obstacle(server: &Server) -> Option<String> {
    let kind = UNCONFINABLE.iter().find(|(name, _)| starts(server, name));
    kind.map(|(_, why)| (*why).to_owned()).or_else(|| known(server).unconfinable)
}

pub(super) fn of(context: &Context, server: &Server, process: &Process) -> Result<Sandbox, String> {
    obstacle(server).map_or_else(|| with(context, server, process, known(server)), Err)
}

/// For a server that is added from the `server.json` in `text`, if that has a policy and this system is known to
/// enforce one. `secrets` are those that it is about to get.
pub(crate) fn by_default(
    context: &Context,
    text: &str,
    server: &Server,
    secrets: &HashMap<String, String>,
) -> Option<Sandbox> {
    let mut listing: serde_json::Value = text.parse().ok()?;
    let known: Known = serde_json::from_value(listing.pointer_mut("/_meta/usher")?.take()).ok()?;
    if known.sandbox.is_none() || !usher_sandbox::IS_PROVEN || usher_sandbox::check(&context.env).is_err() {
        return None;
    }
    let entry = Entry::new(server.clone(), Arc::new(Origin::edited(context)), context);
    let stand_ins = entry.secret_names().into_iter().map(|name| (name, "secret".to_owned()));
    match entry.launch(context, &stand_ins.chain(secrets.clone()).collect()).ok()? {
        Launch::Process(process) => with(context, server, &process, known).ok(),
        Launch::Remote(_) => None,
    }
}

/// One argument or variable.
struct Setting<'a> {
    /// The variable's or the flag's, in lower case.
    name: String,
    value: &'a str,
    /// With its placeholders.
    written: Option<&'a str>,
}

fn settings<'a>(context: &Context, server: &'a Server, process: &'a Process) -> Vec<Setting<'a>> {
    let mut found = Vec::new();
    for (at, (value, written)) in process.args.iter().zip(&server.args).enumerate() {
        let before =
            at.checked_sub(1).map(|at| process.args[at].as_str()).filter(|flag| flag.starts_with('-'));
        found.push(match value.split_once('=').filter(|_| value.starts_with('-')) {
            Some((name, value)) => {
                Setting { name: name.to_lowercase(), value, written: written.split_once('=').map(|it| it.1) }
            }
            None => {
                Setting { name: before.unwrap_or_default().to_lowercase(), value, written: Some(written) }
            }
        });
    }
    for (name, value) in process.env.iter().filter_map(|(name, value)| name.to_str().zip(value.to_str())) {
        let is_given = server.env.contains_key(name) || server.private_env.iter().any(|asked| asked == name);
        if is_given || context.env.get(name) != Some(value) {
            let written = server.env.get(name).and_then(Option::as_deref);
            found.push(Setting { name: name.to_lowercase(), value, written });
        }
    }
    // These tell a launcher where to fetch from, or Usher's proxy where to go.
    let is_for_others = |name: &str| {
        ["--from", "--with", "--registry", "--index-url", "--index", "path", "home"].contains(&name)
            || name.ends_with("_proxy")
    };
    found.retain(|setting| !is_for_others(&setting.name) && !setting.value.is_empty());
    found
}

struct Draft<'a> {
    context: &'a Context,
    process: &'a Process,
    closed: Closed,
    sandbox: Sandbox,
}

fn with(context: &Context, server: &Server, process: &Process, known: Known) -> Result<Sandbox, String> {
    if let Some(name) = known.data_variable.filter(|name| process.env.get(name).is_none()) {
        return Err(format!(
            "it keeps its data inside its own package, which a sandbox cannot change. Set {name} to a file in a folder of its own, and move its data there"
        ));
    }
    let mut draft = Draft { context, process, closed: Closed::of(context), sandbox: Sandbox::default() };
    let (settings, script) = (settings(context, server, process), usher_sandbox::script_of(process));
    for setting in &settings {
        if setting.value.starts_with("mongodb+srv://") {
            return Err("its `mongodb+srv` address needs lookups that a sandbox does not make. List the hosts, with `mongodb://`".to_owned());
        }
        draft.hosts(setting, &settings);
        if script != Some(process.cwd.join(setting.value)) {
            draft.path(setting);
        }
    }
    if draft.sandbox.write.is_empty() {
        draft.sandbox.extend(known.without_folder);
    }
    draft.code(server, script);
    draft.folders_in_home(server);
    draft.sandbox.extend(known.sandbox.unwrap_or_default());
    Ok(draft.sandbox)
}

impl Draft<'_> {
    fn host(&mut self, rule: &str) {
        let parsed = AddressRule::parse(rule).filter(|_| !rule.contains('*')).map(|rule| rule.to_string());
        // That would be every port of this machine. The user is asked about the one that it turns out to need.
        let network = Vec::from_iter(parsed.filter(|rule| rule != "localhost"));
        self.sandbox.extend(Sandbox { network, ..Sandbox::default() });
    }

    fn hosts(&mut self, Setting { name, value, .. }: &Setting, all: &[Setting]) {
        let usual = |word: &str| {
            PORTS.iter().find(|(start, _)| word.starts_with(start)).map(|(_, port)| port.to_string())
        };
        let with_port = |host: &str, port: Option<String>| match port {
            Some(port) if host.ends_with(']') || !host.contains(':') => format!("{host}:{port}"),
            Some(port) if host.parse::<Ipv6Addr>().is_ok() => format!("[{host}]:{port}"),
            _ => host.to_owned(),
        };
        if let Some((scheme, rest)) = value.trim_start_matches("jdbc:").split_once("://") {
            // A password may have any of the marks in it that end a host.
            let rest = rest.split('?').next().filter(|_| scheme.starts_with("http")).unwrap_or(rest);
            let rest = if scheme.starts_with("http") { rest.split('/').next().unwrap_or(rest) } else { rest };
            let hosts = rest
                .rsplit('@')
                .next()
                .and_then(|rest| rest.split(['/', '?', '#', ';']).next())
                .unwrap_or_default();
            for host in hosts
                .split(',')
                .filter(|_| !["file", "sqlite", "git"].iter().any(|it| scheme.starts_with(it)))
            {
                let on_this_machine = ["localhost", "127.0.0.1"]
                    .contains(&host)
                    .then(|| if scheme == "https" { "443" } else { "80" }.to_owned());
                self.host(&with_port(host, usual(scheme).or(on_this_machine)));
            }
        } else if let Some(stem) = name.strip_suffix("host").or(name.strip_suffix("hostname")) {
            let port = all
                .iter()
                .find(|other| other.name == format!("{stem}port"))
                .map(|other| other.value.to_owned());
            self.host(&with_port(value, port.or_else(|| usual(stem))));
        } else if let Some((_, host)) =
            SERVICES.iter().find(|(start, _)| name.to_uppercase().starts_with(start))
        {
            self.host(host);
        }
    }

    fn path(&mut self, Setting { name, value, written }: &Setting) {
        let text = value.strip_prefix("sqlite:///").or(value.strip_prefix("file://")).unwrap_or(value);
        let path = self.context.expand_home(text).unwrap_or_else(|| self.process.cwd.join(text));
        let is_store =
            path.extension().is_some_and(|extension| STORES.iter().any(|known| extension == *known));
        // A word such as `mcp` is no path because a folder happens to have that name, and `/v1` is an API's.
        let is_spelled_as_one = text.contains('/') || ["~", ".", ".."].contains(&text) || path.is_file();
        let is_rooted = text.starts_with(['/', '~']) || text.starts_with("./");
        let will_be_made = is_store
            || (is_rooted
                && path.parent().is_some_and(|parent| parent.is_dir() && parent.parent().is_some()));
        if !((is_spelled_as_one && path.exists()) || (will_be_made && !text.contains("://"))) {
            return;
        }
        let written = written.filter(|written| text == *value && !written.contains("${secret:"));
        let written = written.map_or_else(|| escape(text), str::to_owned);
        let only_reads = self
            .process
            .args
            .iter()
            .any(|arg| ["--readonly", "--read-only"].contains(&arg.to_lowercase().as_str()))
            || ["pythonpath", "node_path", "classpath"].contains(&name.as_str());
        if !is_store && (only_reads || path.is_file()) {
            return self.add(Access::Read, &path, written);
        }
        let folder = path.parent().filter(|folder| {
            (is_store || (!path.exists() && path.extension().is_some())) && !self.is_too_wide(folder)
        });
        match (folder, written.rsplit_once('/').filter(|(_, file)| !file.contains('}'))) {
            (Some(folder), Some((written, _))) => self.add(Access::Write, folder, written.to_owned()),
            (Some(folder), None) if Path::new(text).is_relative() && !text.contains('/') => {
                self.add(Access::Write, folder, "${PROJECT_DIR}".to_owned())
            }
            (Some(folder), None) => self.add(Access::Write, folder, escape(&folder.to_string_lossy())),
            (None, _) => self.add(Access::Write, &path, written),
        }
    }

    /// A script needs the files around it, and a working folder is there to be read.
    fn code(&mut self, server: &Server, script: Option<PathBuf>) {
        if let Some(written) = &server.working_directory {
            let written = if written.starts_with(['/', '~', '$']) { written } else { "." };
            if !self.is_too_wide(&self.process.cwd) {
                self.add(Access::Read, &self.process.cwd, written.to_owned());
            }
        }
        let Some(script) = script.filter(|script| !script.iter().any(|part| part == "node_modules")) else {
            return;
        };
        let script: PathBuf = script.components().collect();
        let folders: Vec<_> =
            script.ancestors().skip(1).take_while(|folder| !self.is_too_wide(folder)).collect();
        let root = folders.iter().find(|folder| PROJECT_FILES.iter().any(|file| folder.join(file).exists()));
        if let Some(folder) = root.or(folders.first()) {
            let is_portable = server.names_project() || server.is_relative_to(&self.process.cwd);
            let written = match folder.strip_prefix(&self.context.project).ok().filter(|_| is_portable) {
                Some(inner) => format!("${{PROJECT_DIR}}/{}", escape(&inner.to_string_lossy()))
                    .trim_end_matches('/')
                    .to_owned(),
                None => escape(&folder.to_string_lossy()),
            };
            self.add(Access::Read, folder, written);
        }
    }

    /// What it has kept in the user's home so far would be missing from its own. A plainer name may be another
    /// program's.
    fn folders_in_home(&mut self, server: &Server) {
        let words = server.command.iter().chain(&server.args).filter(|word| !word.starts_with('-')).take(2);
        let names = words.filter_map(|word| word.rsplit('/').next()?.split(['@', '=']).next());
        for name in names.filter(|name| name.contains("mcp") && name.len() > "mcp-server".len()) {
            for written in HOME_FOLDERS.map(|start| format!("{start}{}", escape(name))) {
                if let Some(folder) = self.context.expand_home(&written).filter(|folder| folder.is_dir()) {
                    self.add(Access::Write, &folder, written);
                }
            }
        }
    }

    /// For a folder that the launch does not name itself.
    fn is_too_wide(&self, folder: &Path) -> bool {
        self.closed.holds_home(folder) || folder.components().count() <= 2
    }

    /// A way to the user's keys is theirs to add.
    fn add(&mut self, access: Access, path: &Path, written: String) {
        let is_bundle = path.starts_with(self.context.home.bundles()) && access == Access::Read;
        if (self.closed.is_never_offered(path) && !is_bundle) || written.contains('*') {
            return;
        }
        self.sandbox.extend(match access {
            Access::Read => Sandbox { read: vec![written], ..Sandbox::default() },
            Access::Write => Sandbox { write: vec![written], ..Sandbox::default() },
        });
    }
}
