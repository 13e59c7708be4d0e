//! How an entry launches the relay, and the one entry that a host's servers share.

use indexmap::IndexSet;
use serde_json::{Value, json};
use usher_catalog::Server;

use crate::document::{Document, Edit, Format, Member, lookup, member, members};
use crate::entry::{command_line, strings};
use crate::host::Forwarding;
use crate::sources::{Source, containers};
use crate::{Host, Machine, Mode, launcher, own_entry, variables, wsl};

/// The same in every file, so that a host which reads two files keeps one relay.
pub const NAME: &str = "usher";
pub const PROJECT_CATALOG: &str = "--project-config";
/// With this, Codex does not start where the relay is missing, as in a container.
pub const REQUIRED: &str = "required";
/// These keep a host from deferring the meta-tools.
pub const ALWAYS_LOADED: [&str; 2] = ["alwaysLoad", "deferTools"];
/// A project's shared entry that serves only those who have none of their own.
pub const STAND_IN: &str = "usher-project";
const SECOND_NAME: &str = "usher-relay";
/// Settings of Usher's own that a relay needs too, whatever its host strips.
pub const OWN_VARIABLES: [&str; 3] = ["USHER_HOME", "USHER_SECRETS", "USHER_MODEL_DIR"];
/// Without these, a relay on Linux cannot reach the keyring.
const KEYRING_VARIABLES: [&str; 2] = ["DBUS_SESSION_BUS_ADDRESS", "XDG_RUNTIME_DIR"];
/// No host gives up on a call sooner than this unless told to.
const SHORTEST_PATIENCE_SECONDS: f64 = 60.0;

/// What all of Usher's entries in one file say.
pub struct Launch {
    pub host: &'static Host,
    pub command: String,
    /// Flags and their values, after `serve`.
    pub flags: Vec<(&'static str, String)>,
    env: Vec<(String, String)>,
    /// Variables that the host must hand on, whichever the servers are.
    forwarded: Vec<String>,
    /// The host is inside WSL, and the relay outside.
    crosses: bool,
}

/// The entry that a host's servers share.
pub struct Shared<'a> {
    pub launch: &'a Launch,
    /// What it is called, unless it exists or the name is taken.
    pub name: String,
    pub mode: Mode,
    pub servers: Vec<&'a Server>,
    /// Entries whose calls it takes, for their timeouts.
    pub replaces: &'a [Value],
}

/// Whether an entry starts Usher, directly or through a shell.
pub fn is_relay(entry: &Value) -> bool {
    let line = command_line(entry).join(" ").replace(['"', '\''], "").to_lowercase();
    let words: Vec<_> = line.split_whitespace().collect();
    let is_usher = |word: &str| matches!(word.rsplit(['/', '\\']).next(), Some("usher" | "usher.exe"));
    words.windows(2).any(|pair| is_usher(pair[0]) && pair[1] == "serve")
}

pub fn flag(entry: &Value, name: &str) -> Option<String> {
    let words = command_line(entry);
    let joined = words.iter().find_map(|word| word.strip_prefix(name)?.strip_prefix('=').map(str::to_owned));
    joined.or_else(|| words.windows(2).find(|pair| pair[0] == name).map(|pair| pair[1].clone()))
}

pub fn mode_flag(entry: &Value) -> Option<Mode> {
    let word = flag(entry, "--mode")?;
    Mode::ALL.into_iter().find(|mode| mode.word().eq_ignore_ascii_case(&word))
}

pub fn mode_of(entry: &Value) -> Mode {
    mode_flag(entry).unwrap_or(Mode::Meta)
}

/// Whether the shared entry's mode is more than what Usher 0.1.0 gave it unasked.
pub fn has_chosen_mode(entry: &Value) -> bool {
    mode_flag(entry).is_some_and(|mode| mode != Mode::Direct || entry[REQUIRED] != true)
}

/// The shared entry that serves the user's catalog, which one with `--config` does not.
pub fn find<'a>(root: &'a Value, key: &str) -> Option<(&'a str, &'a Value)> {
    find_at(root, &place(root, key))
}

/// The container that has the relay, or else the usual one.
pub fn place(root: &Value, key: &str) -> Vec<String> {
    containers(root, key)
        .into_iter()
        .rfind(|at| find_at(root, at).is_some())
        .unwrap_or_else(|| vec![key.to_owned()])
}

fn find_at<'a>(root: &'a Value, at: &[String]) -> Option<(&'a str, &'a Value)> {
    let is_shared =
        |entry: &Value| ["--config", own_entry::SERVER].iter().all(|name| flag(entry, name).is_none());
    members(lookup(root, at)?).into_iter().find(|(_, entry)| is_relay(entry) && is_shared(entry))
}

/// Whether a file has its entries in a list, or would.
pub fn is_list(host: &Host, document: &Document) -> bool {
    let container = &document.value[host.key];
    container.is_array() || (container.is_null() && host.takes_list && document.format() == Format::Yaml)
}

impl Launch {
    /// For the user's catalog, on this machine.
    pub fn of_user(machine: &Machine, source: &Source) -> Self {
        let own_value = |name: &str| match name {
            "USHER_HOME" => {
                machine.variable(name).map(|_| machine.usher_home.path().to_string_lossy().into_owned())
            }
            _ => machine.variable(name).map(str::to_owned),
        };
        let project = source.project.iter().filter(|_| !source.host.runs_in_project);
        let project = project.map(|project| ("--project", project.to_string_lossy().into_owned()));
        Self {
            host: source.dialect,
            command: match &machine.distro {
                Some(distro) => distro.launcher.clone(),
                None => launcher::launcher_path(&machine.usher_home).to_string_lossy().into_owned(),
            },
            flags: std::iter::once(("--host", source.id.clone())).chain(project).collect(),
            env: OWN_VARIABLES.iter().filter_map(|name| Some((name.to_string(), own_value(name)?))).collect(),
            forwarded: match machine.distro {
                Some(_) => Vec::new(),
                None => keyring_variables(source.host, |name| machine.variable(name).is_some()),
            },
            crosses: machine.distro.is_some(),
        }
    }

    /// For a file that teammates share, and so with nothing of this machine.
    pub fn of_project(source: &Source, catalog: Option<String>) -> Self {
        let catalog = catalog.map(|catalog| (PROJECT_CATALOG, catalog));
        Self {
            host: source.dialect,
            command: "usher".into(),
            flags: catalog.into_iter().chain([("--host", source.id.clone())]).collect(),
            env: Vec::new(),
            forwarded: keyring_variables(source.dialect, |_| false),
            crosses: false,
        }
    }

    /// Makes `entry` launch the relay for these servers. It keeps whatever else the user gave it.
    pub fn write<'a>(
        &self,
        mut entry: Value,
        first_flags: &[(&str, Option<&str>)],
        mode: Option<Mode>,
        servers: impl Iterator<Item = &'a Server>,
    ) -> Value {
        let old = command_line(&entry);
        let is_plain = old.get(1).is_some_and(|word| word == "serve");
        let mut words = if is_plain { old[1..].to_vec() } else { vec!["serve".to_owned()] };
        first_flags.iter().for_each(|(flag, value)| set_flag(&mut words, flag, *value));
        self.flags.iter().for_each(|(flag, value)| set_flag(&mut words, flag, Some(value)));
        set_flag(&mut words, "--mode", mode.map(Mode::word));
        // A project's shared file names the program without a path, and must go on doing so.
        let keeps_command = is_plain && flag(&entry, PROJECT_CATALOG).is_some();
        let command = if keeps_command { &old[0] } else { &self.command };
        if let Some(members) = entry.as_object_mut() {
            members.retain(|key, _| key != "transport" && key != REQUIRED);
        }
        if entry["command"].is_array() {
            entry["command"] = std::iter::once(command.clone()).chain(words).collect();
        } else {
            let key = if entry.get("cmd").is_some() { "cmd" } else { "command" };
            (entry[key], entry["args"]) = (json!(command), json!(words));
        }
        let mut forwarded: IndexSet<_> = self.forwarded.iter().cloned().collect();
        let servers: Vec<_> = servers.collect();
        for server in &servers {
            forwarded.extend(server.private_env.iter().filter(|name| self.host.may_strip(name)).cloned());
            let named = variables::named_in(server.templates());
            forwarded.extend(named.into_iter().filter(|name| self.host.must_forward(name)));
        }
        self.add_variables(&mut entry, &forwarded);
        if self.crosses {
            let names = self.env.iter().map(|(name, _)| name.clone()).chain(wsl::shared_names(&servers));
            let list = Vec::from_iter(names).join(":");
            if !list.is_empty() {
                entry[self.host.env_key][wsl::SHARED_NAMES] = list.into();
            }
        }
        entry
    }

    fn add_variables(&self, entry: &mut Value, forwarded: &IndexSet<String>) {
        let key = self.host.env_key;
        let reference = |name: &String| match self.host.forwarding {
            Forwarding::Env | Forwarding::EnvForCommandLine => {
                Some((name.clone(), self.host.syntax.reference(name)?))
            }
            Forwarding::SensitiveEnv(_) => Some((name.clone(), format!("${name}"))),
            Forwarding::List | Forwarding::None => None,
        };
        let references =
            forwarded.iter().filter_map(reference).filter(|(name, _)| entry[key].get(name).is_none());
        for (name, value) in references.collect::<Vec<_>>().into_iter().chain(self.env.clone()) {
            if !entry[key].is_object() {
                entry[key] = json!({});
            }
            entry[key][name] = value.into();
        }
        if matches!(self.host.forwarding, Forwarding::List) {
            let mut listed = entry["env_vars"].as_array().cloned().unwrap_or_default();
            let known = strings(&entry["env_vars"]);
            listed.extend(forwarded.iter().filter(|name| !known.contains(name)).map(|name| json!(name)));
            entry["env_vars"] = listed.into();
        }
    }
}

fn keyring_variables(host: &Host, is_set: impl Fn(&str) -> bool) -> Vec<String> {
    // A name in a list costs nothing while it is unset, and a reference to it would be left as text.
    let is_due = |name: &&str| {
        host.must_forward(name) && (matches!(host.forwarding, Forwarding::List) || is_set(name))
    };
    KEYRING_VARIABLES.into_iter().filter(is_due).map(str::to_owned).collect()
}

impl Shared<'_> {
    /// The edit that gives a file this entry. `is_leaving` tells the entries that the same change removes.
    pub fn edit(&self, document: &Document, is_leaving: impl Fn(&str) -> bool) -> Edit {
        let host = self.launch.host;
        let at = place(&document.value, host.key);
        let existing = find_at(&document.value, &at);
        let is_free = |name: &str| {
            is_leaving(name) || !member(&document.value, &at, name).is_some_and(crate::entry::is_server)
        };
        let name = match existing {
            // Usher 0.1.0 gave it the same name in every host.
            Some((name, _)) if ![NAME, STAND_IN].contains(&name) || !is_free(&self.name) => name,
            _ if is_free(&self.name) => &self.name,
            _ => SECOND_NAME,
        };
        let mut entry = self.entry(name, existing.map(|(_, entry)| entry));
        self.add_timeout(&mut entry, &document.value);
        let mut edit = Edit { at: at.clone(), is_list: is_list(host, document), ..Edit::default() };
        if existing != Some((name, &entry)) {
            let old_name = existing.map_or(name, |(name, _)| name);
            if member(&document.value, &at, old_name).is_some() && !is_leaving(old_name) {
                edit.remove.insert(old_name.to_owned());
            }
            edit.add.push(Member::new(name, entry));
        }
        edit
    }

    fn entry(&self, name: &str, existing: Option<&Value>) -> Value {
        let host = self.launch.host;
        let fresh: Value = host.relay.parse().unwrap_or_default();
        let mut fields = existing.unwrap_or(&fresh).as_object().cloned().unwrap_or_default();
        if let Some(own) = fields.get_mut("name") {
            *own = name.into();
        }
        let (was, lists_all) = (existing.map(mode_of), |mode| matches!(mode, Mode::Direct | Mode::Named));
        for key in ALWAYS_LOADED {
            // With every tool listed, the host's own deferral is what saves tokens.
            if lists_all(self.mode) {
                fields.shift_remove(key);
            } else if let Some(value) = fresh.get(key).filter(|_| was.is_some_and(lists_all)) {
                fields.insert(key.into(), value.clone());
            }
        }
        // In a window of many projects, it has that name because its folder is called `project`.
        let is_stand_in = name == STAND_IN && !host.opens_many_projects;
        let flags = [(own_entry::ENTRY, is_stand_in.then_some(name))];
        self.launch.write(fields.into(), &flags, Some(self.mode), self.servers.iter().copied())
    }

    /// The host must wait for the relay as long as it waited for its slowest server.
    fn add_timeout(&self, entry: &mut Value, settings: &Value) {
        let host = self.launch.host;
        let patience = host.patience_with([settings].into_iter()).unwrap_or(SHORTEST_PATIENCE_SECONDS);
        let usual = ("timeout", host.timeout_units_per_second.unwrap_or(1000.0));
        for (key, units) in [usual].into_iter().chain(crate::entry::CALL_TIMEOUTS) {
            let given = self
                .replaces
                .iter()
                .chain([&*entry])
                .map(|entry| entry[key].get("execution").unwrap_or(&entry[key]))
                .filter_map(|written| Some((written.as_f64()?, written)));
            let longest =
                given.filter(|(amount, _)| amount / units > patience).max_by(|a, b| a.0.total_cmp(&b.0));
            if let Some(longest) = longest.map(|(_, written)| written.clone()) {
                entry[key] = longest;
            }
        }
    }
}

fn set_flag(words: &mut Vec<String>, flag: &str, value: Option<&str>) {
    let new = match value {
        // It would be read as a flag.
        Some(value) if value.starts_with('-') => vec![format!("{flag}={value}")],
        Some(value) => vec![flag.to_owned(), value.to_owned()],
        None => Vec::new(),
    };
    let old = match words.iter().position(|word| word == flag || word.starts_with(&format!("{flag}="))) {
        Some(at) => at..words.len().min(at + if words[at] == flag { 2 } else { 1 }),
        None => words.len()..words.len(),
    };
    words.splice(old, new);
}
