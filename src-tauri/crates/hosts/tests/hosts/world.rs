//! A throwaway computer: a home, a project, a second project, and the system's folders.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use usher_catalog::{Catalog, Context, Decision, Environment};
use usher_home::{Home, files};
use usher_hosts::*;
use usher_secrets::{Scope, Store};

pub const CURSOR: &str = "home/.cursor/mcp.json";
/// A host's file with one server, whose secret is called `gh-token`.
pub const ONE_SERVER: &str =
    r#"{"mcpServers": {"gh": {"command": "gh-mcp", "env": {"TOKEN": "first-token"}}}}"#;

pub struct World {
    _folder: Option<tempfile::TempDir>,
    pub root: PathBuf,
    pub machine: Machine,
    pub store: Store,
    /// What an import or an init asks for, unless its request says.
    pub mode: Option<Mode>,
}

impl World {
    pub fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let world = Self::at(&files::canonical(folder.path()));
        ["home", "project"].iter().for_each(|name| fs::create_dir(world.path(name)).unwrap());
        world.write("download/usher", "the program");
        Self { _folder: Some(folder), ..world }
    }

    pub fn at(root: &Path) -> Self {
        let mut env =
            Environment::from_iter([("USHER_SYSTEM_ROOT", root.join("system")), ("HOME", root.join("home"))]);
        env.set("PATH", std::env::var_os("PATH").unwrap_or_default());
        // So that every system gives the same results: VS Code's sandbox is imported only where one can be enforced.
        env.set("USHER_LANDLOCK_ABI", "1");
        let machine = Machine {
            os: Os::Linux,
            user_home: root.join("home"),
            usher_home: Home::new(root.join("usher")),
            env,
            folder: root.join("project"),
            executable: root.join("download/usher"),
            facts: Default::default(),
            distro: None,
        };
        Self {
            _folder: None,
            root: root.to_owned(),
            store: Store::new(&root.join("usher"), Some("file")),
            machine,
            mode: None,
        }
    }

    /// A world with the files of a sample, each of which starts at a line `--- PATH`.
    pub fn with(sample: &str) -> Self {
        let world = Self::new();
        for file in format!("\n{sample}").split("\n--- ").skip(1) {
            let (path, content) = file.split_once('\n').unwrap();
            world.write(
                path,
                format!("{}\n", content.trim_end())
                    .replace("@ROOT@", &world.root.to_string_lossy().replace('\\', "/")),
            );
        }
        world
    }

    /// In this mode entries leave their files, so the catalog has to carry the hosts' rules.
    pub fn in_meta_mode(self) -> Self {
        Self { mode: Some(Mode::Meta), ..self }
    }

    /// A world in which [`ONE_SERVER`] has been imported from Cursor.
    pub fn imported() -> Self {
        let world = Self::new();
        world.write(CURSOR, ONE_SERVER);
        world.import(&[]);
        world
    }

    pub fn sample(host: &str) -> Self {
        Self::with(
            &fs::read_to_string(
                Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/samples/{host}.txt")),
            )
            .unwrap(),
        )
    }

    pub fn path(&self, below: &str) -> PathBuf {
        self.root.join(below).components().collect()
    }

    pub fn write(&self, below: &str, content: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(below).parent().unwrap()).unwrap();
        fs::write(self.path(below), content).unwrap();
    }

    pub fn read(&self, below: &str) -> String {
        fs::read_to_string(self.path(below)).unwrap()
    }

    pub fn json(&self, below: &str) -> Value {
        self.read(below).parse().unwrap()
    }

    pub fn edit(&self, below: &str, old: &str, new: &str) {
        let text = self.read(below);
        assert!(text.contains(old), "{old} is not in {text}");
        self.write(below, text.replacen(old, new, 1));
    }

    pub fn git(&self, arguments: &[&str]) {
        self.git_in("project", arguments);
    }

    pub fn git_in(&self, folder: &str, arguments: &[&str]) {
        let mut git = std::process::Command::new("git");
        git.args(arguments).current_dir(self.path(folder)).env_clear().envs(self.machine.env.iter());
        assert!(git.output().unwrap().status.success());
    }

    pub fn rename(&self, from: &str, to: &str) {
        fs::rename(self.path(from), self.path(to)).unwrap();
    }

    /// Edits the first server of the user's catalog by hand.
    pub fn amend(&self, fields: Value) {
        let path = self.machine.usher_home.catalog();
        let mut catalog: Value = fs::read_to_string(&path).unwrap().parse().unwrap();
        for (field, value) in fields.as_object().unwrap() {
            catalog["capabilities"][0][field] = value.clone();
        }
        fs::write(path, catalog.to_string()).unwrap();
    }

    pub fn secret(&self, name: &str) -> Option<String> {
        self.store.get(&Scope::user(), name).unwrap().map(|value| value.expose().to_owned())
    }

    pub fn set_secret(&self, name: &str, value: &str) {
        self.store.set(&Scope::user(), name, &value.into()).unwrap();
    }

    /// Every file and folder below these, with a folder as `None`.
    pub fn tree(&self, tops: &[&str]) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        let (mut found, mut pending) =
            (BTreeMap::new(), tops.iter().map(|top| self.path(top)).collect::<Vec<_>>());
        while let Some(path) = pending.pop() {
            pending.extend(fs::read_dir(&path).into_iter().flatten().map(|entry| entry.unwrap().path()));
            found.insert(path.strip_prefix(&self.root).unwrap().to_owned(), fs::read(&path).ok());
        }
        found
    }

    pub fn users_files(&self) -> BTreeMap<PathBuf, Option<Vec<u8>>> {
        self.tree(&["home", "project", "other"])
    }

    fn in_own_mode(&self, request: &ImportRequest) -> ImportRequest {
        ImportRequest { mode: request.mode.or(self.mode), ..request.clone() }
    }

    pub fn plan(&self, request: &ImportRequest) -> Plan {
        plan_job(&self.machine, &self.store, &self.in_own_mode(request)).unwrap()
    }

    pub fn apply(&self, request: &ImportRequest, preview: &Plan) -> Plan {
        let request = &self.in_own_mode(request);
        apply_job(&self.machine, &self.store, request, preview, &Findings::default(), &mut drop).unwrap()
    }

    pub fn run(&self, request: ImportRequest) -> Plan {
        self.apply(&request, &self.plan(&request))
    }

    pub fn import(&self, hosts: &[&str]) -> Plan {
        self.run(ImportRequest { hosts: names(hosts), ..ImportRequest::default() })
    }

    pub fn init(&self, request: InitRequest) -> Result<Plan, Error> {
        let request = InitRequest { mode: request.mode.or(self.mode), ..request };
        let preview = plan_job(&self.machine, &self.store, &request)?;
        apply_job(&self.machine, &self.store, &request, &preview, &Findings::default(), &mut drop)
    }

    pub fn restore(&self, hosts: &[&str]) -> Plan {
        self.restore_with(RestoreRequest { hosts: names(hosts), ..RestoreRequest::default() }).plan
    }

    pub fn restore_with(&self, request: RestoreRequest) -> RestorePlan {
        let preview = plan_restore(&self.machine, &self.store, &request).unwrap();
        apply_restore(&self.machine, &self.store, &request, &preview, &mut drop).unwrap()
    }

    pub fn context(&self, host: &str, folder: &str) -> Context {
        let context =
            Context::new(self.machine.usher_home.clone(), self.machine.env.clone(), self.path(folder));
        Context { host: Some(host.into()), ..context }
    }

    /// The servers that a host's relay offers in a folder.
    pub fn offered(&self, host: &str, folder: &str) -> Vec<String> {
        Catalog::load(&self.context(host, folder))
            .entries
            .iter()
            .map(|entry| entry.name().to_owned())
            .collect()
    }

    pub fn decision(&self, host: &str, folder: &str, server: &str, tool: &str) -> Decision {
        Catalog::load(&self.context(host, folder)).find(server).unwrap().rules.decide(tool)
    }
}

pub fn names(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| name.to_string()).collect()
}

/// Each entry that stays, with the kind of reason.
pub fn staying(plan: &Plan) -> Vec<(&str, ReasonKind)> {
    let stays = plan.servers.iter().filter_map(|server| match &server.outcome {
        Outcome::Stays(reason) => Some((server.name.as_str(), reason.kind)),
        _ => None,
    });
    stays.collect()
}
