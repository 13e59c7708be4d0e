//! The files that a program needs in order to run, found without running it.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use usher_catalog::Process;
use usher_catalog::sandbox::Bounds;
use usher_home::files::{canonical, link_chain};

/// What belongs to an installation beside its `bin`. Not `share` or `etc`, which in `~/.local` are the user's.
const BESIDE_BIN: [&str; 10] = [
    "bin",
    "conf",
    "include",
    "lib",
    "lib64",
    "libexec",
    "pyvenv.cfg",
    "share/git-core",
    "share/zoneinfo",
    "ssl",
];
/// What version managers read to choose a runtime, in the user's home folder.
const FOR_SHIMS: [&str; 4] = [".tool-versions", ".config/mise/config.toml", ".local/bin/mise", ".asdfrc"];
const INTERPRETERS: [&str; 13] =
    ["bash", "bun", "deno", "dotnet", "java", "node", "perl", "php", "python", "ruby", "sh", "tsx", "zsh"];
const CERTIFICATES: [&str; 8] = [
    "AWS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
    "GIT_SSL_CAINFO",
    "NIX_SSL_CERT_FILE",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
];
/// How many interpreters may stand behind one another.
const DEEPEST: usize = 4;
const LARGEST_BUNDLE: u64 = 4 << 20;
const FIRST_LINES: u64 = 1024;

struct Search<'a> {
    process: &'a Process,
    home: Option<PathBuf>,
    found: Vec<PathBuf>,
}

pub(crate) fn of(program: &Path, process: &Process, bounds: &Bounds, home: Option<&Path>) -> Vec<PathBuf> {
    let mut search = Search { process, home: home.map(canonical), found: Vec::new() };
    search.program(&process.cwd.join(program), DEEPEST);
    if let Some(script) = script_of(process) {
        search.found.extend(packages_around(&script).into_iter().chain([script]));
    }
    if program.file_name().is_some_and(|name| name == "uv" || name == "uvx") {
        ["uv", "python3"].into_iter().for_each(|name| search.named(name, DEEPEST));
        search.found.extend(home.map(|home| home.join(".local/share/uv/python")));
    }
    let certificates = CERTIFICATES.iter().filter_map(|name| process.env.get(name)).map(PathBuf::from);
    let certificates: BTreeSet<_> = certificates.collect();
    search.found.extend(certificates.into_iter().filter(|path| path.is_absolute() && has_certificates(path)));
    // What is listed it has anyway. The server, or a commit, could swap it for a link to something that is not.
    let listed: Vec<_> = bounds.write.iter().chain(&bounds.read).map(|path| canonical(path)).collect();
    let is_listed = |path: &Path| {
        let path = canonical(path);
        listed.iter().any(|folder| path.starts_with(folder))
    };
    search.found.sort();
    search.found.dedup();
    search.found.retain(|path| path.exists() && (listed.is_empty() || !path.ancestors().any(is_listed)));
    search.found
}

/// A launch can set those variables to any path. OpenSSL finds a folder's certificates by names such as `5ad8a5d6.0`.
fn has_certificates(path: &Path) -> bool {
    let is_hash = |name: &str| name.len() == 8 && name.bytes().all(|byte| byte.is_ascii_hexdigit());
    if let Ok(entries) = std::fs::read_dir(path) {
        let mut names = entries.flatten().filter_map(|entry| entry.file_name().into_string().ok());
        return names.any(|name| name.strip_suffix(".0").is_some_and(is_hash));
    }
    let text = if path.is_file() { start_of(path, LARGEST_BUNDLE) } else { String::new() };
    text.contains("CERTIFICATE-----") && !text.contains("PRIVATE KEY-----")
}

/// The file that an interpreter is told to run.
pub fn script_of(process: &Process) -> Option<PathBuf> {
    let name = Path::new(&process.command).file_name()?.to_str()?;
    if !INTERPRETERS.contains(&name.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.')) {
        return None;
    }
    let own = process.args.iter().take_while(|arg| !["-m", "-c", "-e", "--eval"].contains(&arg.as_str()));
    own.map(|arg| process.cwd.join(arg)).find(|path| path.is_file())
}

/// The outermost `node_modules` that a file is in.
fn packages_around(file: &Path) -> Option<PathBuf> {
    file.ancestors().filter(|folder| folder.ends_with("node_modules")).last().map(Path::to_owned)
}

impl Search<'_> {
    fn named(&mut self, name: &str, depth: usize) {
        let path = self.process.env.get("PATH").unwrap_or_default();
        if let Some(program) = usher_os::find_program(name, path.as_ref(), &self.process.cwd) {
            self.program(&program, depth);
        }
    }

    fn program(&mut self, program: &Path, depth: usize) {
        for link in link_chain(program) {
            let Some(folder) = link.parent().map(canonical) else { continue };
            self.found.extend(packages_around(&folder));
            self.installation(&folder);
        }
        self.found.push(canonical(program));
        if depth > 0 {
            interpreters(program).iter().for_each(|name| self.named(name, depth - 1));
        }
    }

    /// `folder` has a program in it.
    fn installation(&mut self, folder: &Path) {
        let Some(root) = folder.parent().filter(|root| self.home.as_deref() != Some(root)) else { return };
        if folder.ends_with("shims") || root.ends_with(".volta") {
            self.found.push(root.to_owned());
            self.found.extend(self.home.iter().flat_map(|home| FOR_SHIMS.map(|path| home.join(path))));
        } else if folder.ends_with("bin") && root.parent().is_some() && root != Path::new("/usr") {
            let base = python_home(root).map(|bin| canonical(&bin));
            for root in [root].into_iter().chain(base.as_deref().and_then(Path::parent)) {
                self.found.extend(BESIDE_BIN.map(|part| root.join(part)));
            }
        }
    }
}

fn start_of(file: &Path, bytes: u64) -> String {
    let mut start = Vec::new();
    let _ = usher_os::open(file).and_then(|file| file.take(bytes).read_to_end(&mut start));
    String::from_utf8_lossy(&start).into_owned()
}

/// The `bin` of the Python that a virtual environment was made from.
fn python_home(root: &Path) -> Option<PathBuf> {
    let settings = start_of(&root.join("pyvenv.cfg"), FIRST_LINES);
    let (_, folder) =
        settings.lines().filter_map(|line| line.split_once('=')).find(|(key, _)| key.trim() == "home")?;
    Some(PathBuf::from(folder.trim())).filter(|folder| folder.ends_with("bin"))
}

/// The programs that a script's first line names.
fn interpreters(script: &Path) -> Vec<String> {
    let start = start_of(script, FIRST_LINES);
    let line = start.strip_prefix("#!").and_then(|text| text.lines().next()).unwrap_or_default();
    let words = line.split_whitespace().filter(|word| !word.starts_with('-') && !word.contains('='));
    words.take(if line.contains("/env ") { 2 } else { 1 }).map(str::to_owned).collect()
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn executable(path: &Path, text: &str) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    fn needs(home: &Path, command: &str, args: &[&str], write: &[&str]) -> Vec<String> {
        let process = Process {
            command: command.into(),
            args: args.iter().map(|arg| (*arg).into()).collect(),
            cwd: home.into(),
            env: [("PATH", home.join("node/bin"))].into_iter().collect(),
            sandbox: None,
        };
        let bounds =
            Bounds { write: write.iter().map(|path| home.join(path)).collect(), ..Bounds::default() };
        let found = of(&home.join(command), &process, &bounds, Some(home));
        found.iter().filter_map(|path| Some(path.strip_prefix(home).ok()?.to_str()?.to_owned())).collect()
    }

    #[test]
    fn a_launcher_brings_its_packages_and_its_interpreter_and_nothing_beside_them() {
        let folder = tempfile::tempdir().unwrap();
        let home = &canonical(folder.path());
        executable(&home.join("node/bin/node"), "");
        executable(&home.join("tools/node_modules/a/cli.js"), "#!/usr/bin/env -S node --flag\n");
        executable(&home.join("bin/other"), "");
        executable(&home.join("node/share/notes"), "");
        symlink("../tools/node_modules/a/cli.js", home.join("bin/a")).unwrap();
        assert_eq!(
            needs(home, "bin/a", &[], &[]),
            ["node/bin", "node/bin/node", "tools/node_modules", "tools/node_modules/a/cli.js"]
        );
    }

    #[test]
    fn a_link_that_the_server_could_have_made_gives_it_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let home = &canonical(folder.path());
        executable(&home.join("work/.venv/bin/python"), "");
        executable(&home.join("private/key"), "");
        symlink(home.join("private"), home.join("work/.venv/lib")).unwrap();
        symlink(home.join("private/key"), home.join("work/server.py")).unwrap();
        assert_eq!(needs(home, "work/.venv/bin/python", &["work/server.py"], &["work"]), [""; 0]);
    }
}
