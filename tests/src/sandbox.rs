//! A throwaway home. Nothing run in it can see this machine's configs or keyring.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::{Value, json};

use crate::{Era, Host, binary, tools};

/// A catalog entry for `mock-server` with these flags. It records its events under its name.
pub fn mock(name: &str, flags: &[&str]) -> Value {
    let events = format!("${{HOME}}/{name}.events");
    let args = [&["--events", &events], flags].concat();
    json!({"name": name, "command": binary("mock-server"), "args": args})
}

pub struct Sandbox {
    /// The whole environment of what is run here.
    pub env: BTreeMap<String, OsString>,
    /// The words put before each command, such as `prlimit --data=1000000`.
    pub wrapper: Vec<String>,
    root: PathBuf,
    _folder: tempfile::TempDir,
}

/// A finished command.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Self { code: output.status.code(), stdout: text(&output.stdout), stderr: text(&output.stderr) }
    }

    /// Its stdout, given that it succeeded.
    #[track_caller]
    pub fn ok(self) -> String {
        assert_eq!(self.code, Some(0), "{}\n{}", self.stdout, self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn json(self) -> Value {
        serde_json::from_str(&self.ok()).unwrap()
    }

    /// All that it printed, given that it failed.
    #[track_caller]
    pub fn failed(self) -> String {
        assert_eq!(self.code, Some(1), "{}\n{}", self.stdout, self.stderr);
        self.stdout + &self.stderr
    }
}

impl Default for Sandbox {
    fn default() -> Self {
        Self::new()
    }
}

impl Sandbox {
    pub fn new() -> Self {
        let folder = tempfile::Builder::new().prefix("usher-").tempdir().unwrap();
        let root = usher_os::real_path(folder.path()).unwrap();
        let mut sandbox = Self { env: BTreeMap::new(), wrapper: Vec::new(), root, _folder: folder };
        for folder in [sandbox.home(), sandbox.project(), sandbox.path("run"), sandbox.path("temp")] {
            fs::create_dir(folder).unwrap();
        }
        for (name, path) in [
            ("HOME", "home"),
            ("USERPROFILE", "home"),
            ("APPDATA", "home/AppData/Roaming"),
            ("LOCALAPPDATA", "home/AppData/Local"),
            ("TEMP", "temp"),
            ("USHER_HOME", "usher"),
            ("USHER_SYSTEM_ROOT", "system"),
            ("XDG_RUNTIME_DIR", "run"),
        ] {
            sandbox.set_env(name, sandbox.path(path));
        }
        // Nothing listens there unless the test starts a bus of its own.
        sandbox
            .set_env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", sandbox.path("run/bus").display()));
        sandbox.set_env("USHER_SECRETS", "file");
        // On macOS and Windows, git's system-wide settings keep passwords in the user's keyring.
        sandbox.set_env("GIT_CONFIG_NOSYSTEM", "1");
        // An import or an add installs the package of an `npx` or `uvx` launch.
        sandbox.set_env("npm_config_offline", "true");
        sandbox.set_env("UV_OFFLINE", "1");
        sandbox.set_env("PATH", tools::path());
        for name in ["SystemRoot", "ComSpec", "PATHEXT", "USHER_LANDLOCK_ABI"] {
            sandbox.env.extend(std::env::var_os(name).map(|value| (name.to_owned(), value)));
        }
        sandbox
    }

    /// A sandbox whose catalog has these servers.
    pub fn with(servers: impl IntoIterator<Item = Value>) -> Self {
        let sandbox = Self::new();
        sandbox.set_servers(servers);
        sandbox
    }

    pub fn set_env(&mut self, name: &str, value: impl Into<OsString>) {
        self.env.insert(name.to_owned(), value.into());
    }

    pub fn path(&self, relative: impl AsRef<Path>) -> PathBuf {
        // Part by part, so that it has the system's own separators.
        self.root.join(relative).components().collect()
    }

    pub fn home(&self) -> PathBuf {
        self.path("home")
    }

    /// Where commands are run.
    pub fn project(&self) -> PathBuf {
        self.path("project")
    }

    pub fn usher_home(&self) -> PathBuf {
        self.path("usher")
    }

    pub fn catalog(&self) -> PathBuf {
        self.usher_home().join("orchestrator.config.json")
    }

    /// Saves a file as editors do, by rename, making its folder if need be.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) -> PathBuf {
        let (path, draft) = (self.path(path), self.path("draft"));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&draft, content).unwrap();
        fs::rename(draft, &path).unwrap();
        path
    }

    /// A file's text, or nothing if it does not exist.
    pub fn read(&self, path: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(path)).unwrap_or_default()
    }

    pub fn set_servers(&self, servers: impl IntoIterator<Item = Value>) {
        self.write(self.catalog(), json!({"capabilities": Vec::from_iter(servers)}).to_string());
    }

    /// The process ids with which a [`mock`] server recorded an event: `start`, `cancelled`, or a tool's name.
    pub fn events(&self, server: &str, event: &str) -> Vec<u32> {
        let lines = self.read(format!("home/{server}.events"));
        lines.lines().filter_map(|line| line.strip_prefix(event)?.strip_prefix(' ')?.parse().ok()).collect()
    }

    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        self.assert_sealed();
        let words: Vec<&OsStr> = self.wrapper.iter().map(AsRef::as_ref).chain([program.as_ref()]).collect();
        let mut command = Command::new(words[0]);
        command.args(&words[1..]);
        command.env_clear().envs(&self.env).current_dir(self.project()).stdin(Stdio::null());
        command
    }

    /// Without its variable, the system names the real home folder. And only Linux lets a test have a keyring
    /// of its own: elsewhere it is the real user's, which is for throwaway machines alone.
    fn assert_sealed(&self) {
        let home = if cfg!(windows) { "USERPROFILE" } else { "HOME" };
        assert!(self.env.get(home).is_some_and(|home| !home.is_empty()), "a sandbox must keep {home}");
        let is_throwaway = std::env::var_os("USHER_TEST_KEYRING").is_some_and(|kind| kind == "throwaway");
        let uses_file = self.env.get("USHER_SECRETS").is_some_and(|store| store == "file");
        assert!(cfg!(target_os = "linux") || uses_file || is_throwaway, "this would use the real keyring");
    }

    /// For third-party programs: on Linux they get a network of their own, with loopback alone.
    pub fn offline_command(&self, program: impl AsRef<OsStr>) -> Command {
        if !cfg!(target_os = "linux") {
            return self.command(program);
        }
        let mut command = self.command("unshare");
        let script = r#"PATH="$PATH:/usr/sbin:/sbin" ip link set lo up && exec "$@""#;
        command.args(["--net", "--map-root-user", "sh", "-c", script, "sh"]).arg(program);
        command
    }

    /// Fills the launcher's cache from the real registry, and runs none of the packages. All else can then be offline.
    pub fn fetch_package(&self, launcher: &str, packages: &[&str]) {
        let run = |program, args: &[&str]| {
            let mut command = self.command(program);
            let is_for_network =
                |name: &str| ["CERT", "PROXY"].iter().any(|it| name.to_uppercase().contains(it));
            command.envs(std::env::vars().filter(|(name, _)| is_for_network(name)));
            command.env_remove("npm_config_offline").env_remove("UV_OFFLINE").env("UV_SYSTEM_CERTS", "1");
            Run::of(command.args(args)).ok();
        };
        if launcher == "npx" {
            run("npx", &["-y", "--ignore-scripts", "--package", packages[0], "node", "--version"]);
            // To install from a lock with no addresses, npm asks for each package's page in another form.
            let manifest = self.write("fetched/package.json", "{}");
            let folder = format!("--prefix={}", manifest.parent().unwrap().display());
            let plainly = [&*folder, "--ignore-scripts", "--no-audit", "--omit-lockfile-registry-resolved"];
            run("npm", &[&["install", "--package-lock-only", packages[0]], &plainly[..]].concat());
            return run("npm", &[&["ci"], &plainly[..]].concat());
        }
        let with: Vec<_> = packages[1..].iter().flat_map(|other| ["--with", other]).collect();
        run("uvx", &[&with[..], &["--from", packages[0], "python", "-I", "-S", "--version"]].concat());
        // A lock also has the packages of other systems.
        let wanted = self.write("wanted.in", packages.join("\n"));
        run(
            "uv",
            &["pip", "compile", "--universal", "--generate-hashes", "--system", wanted.to_str().unwrap()],
        );
    }

    pub fn usher(&self, args: &[&str]) -> Run {
        Run::of(self.command(binary("usher")).args(args))
    }

    /// A legacy host connected to `usher serve`.
    pub fn serve(&self) -> Host {
        self.serve_as(Era::Legacy, &[])
    }

    pub fn serve_as(&self, era: Era, flags: &[&str]) -> Host {
        let mut host = self.launch(era, flags);
        host.open();
        host
    }

    /// The same, before the handshake.
    pub fn launch(&self, era: Era, flags: &[&str]) -> Host {
        Host::spawn(self.command(binary("usher")).arg("serve").args(flags), era)
    }
}
