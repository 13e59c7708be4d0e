//! Runs `wsl.exe`, and asks each distribution what Usher needs to know of it.

use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use usher_catalog::Environment;

use super::Distro;
use crate::{Machine, launcher_path};

const PATIENCE: Duration = Duration::from_secs(30);
/// The starts of the names of distributions that only hold other programs' containers.
const NOT_THE_USERS: [&str; 3] = ["docker-desktop", "rancher-desktop", "podman-"];
/// Prints four fields, the plain variables, an empty field and the variables of the user's shell, each ending in NUL.
/// The shell writes to a file, since what it starts in the background would keep a pipe open.
const PROBE: &str = r#"printf '%s\0' "$(wslpath -w /)" "$(wslpath -u "$3")" "$(wslpath -u "$1")" "$("$(wslpath -u "$2")" --version)"
cat /proc/self/environ; printf '\0'
export USHER_PROBE="$(mktemp)"
setsid timeout -k 1 10 "${SHELL:-/bin/sh}" -lic 'cat /proc/self/environ > "$USHER_PROBE"' < /dev/null > /dev/null 2>&1
cat "$USHER_PROBE"; rm -f "$USHER_PROBE""#;

/// By the relay's path and the distribution's name. The hub plans many times in its life.
type Known = Vec<(PathBuf, Instant, Arc<Distro>)>;
static KNOWN: Mutex<Known> = Mutex::new(Vec::new());

/// `USHER_WSL` names another program than `wsl.exe`, or is `off`.
pub fn program(machine: &Machine) -> Option<&str> {
    match machine.variable("USHER_WSL") {
        _ if machine.distro.is_some() => None,
        Some("off") => None,
        Some(program) => Some(program),
        // This machine's distributions say nothing about another root.
        None => (machine.variable("USHER_SYSTEM_ROOT").is_none() && has_distros()).then_some("wsl.exe"),
    }
}

/// Where there are none, `wsl.exe` may offer to install WSL, and wait for a key.
#[cfg(windows)]
fn has_distros() -> bool {
    let key = windows_registry::CURRENT_USER.open(r"Software\Microsoft\Windows\CurrentVersion\Lxss");
    key.is_ok_and(|key| key.keys().is_ok_and(|mut distros| distros.next().is_some()))
}

#[cfg(not(windows))]
fn has_distros() -> bool {
    false
}

/// One that does not answer is passed over.
pub fn running(machine: &Machine, age: Duration) -> Vec<Arc<Distro>> {
    let Some(listed) =
        program(machine).and_then(|_| run(machine, &["--list", "--running", "--quiet"], b"").ok())
    else {
        return Vec::new();
    };
    // It is UTF-16 unless `WSL_UTF8` is set, and a name has only ASCII.
    let listed = String::from_utf8_lossy(&listed).replace('\0', "");
    let names = listed.lines().map(str::trim).filter(|name| !name.is_empty() && !name.contains(' '));
    let launcher = launcher_path(&machine.usher_home);
    let mut known = KNOWN.lock().unwrap_or_else(PoisonError::into_inner);
    known.retain(|(_, when, _)| when.elapsed() < age);
    let describe = |name: &str| {
        if let Some((.., distro)) =
            known.iter().find(|(of, _, distro)| *of == launcher && distro.name == name)
        {
            return Some(Arc::clone(distro));
        }
        let distro = Arc::new(ask(machine, name, &launcher)?);
        known.push((launcher.clone(), Instant::now(), Arc::clone(&distro)));
        Some(distro)
    };
    names
        .filter(|name| !NOT_THE_USERS.iter().any(|start| name.starts_with(start)))
        .filter_map(describe)
        .collect()
}

fn ask(machine: &Machine, name: &str, launcher: &Path) -> Option<Distro> {
    let drive = launcher.ancestors().last()?;
    let words = [launcher.to_str()?, machine.executable.to_str()?, drive.to_str()?];
    let printed = in_shell(machine, name, PROBE, &words, b"").ok()?;
    let printed = String::from_utf8_lossy(&printed);
    let mut fields = printed.split('\0');
    let (root, drive, launcher, version) = (fields.next()?, fields.next()?, fields.next()?, fields.next()?);
    let mut variables = || -> Environment {
        fields
            .by_ref()
            .take_while(|field| !field.is_empty())
            .filter_map(|field| field.split_once('='))
            .collect()
    };
    let (plain, login) = (variables(), variables());
    let drives = drive.trim_end_matches('/').rsplit_once('/').map_or("/mnt", |(drives, _)| drives);
    (!root.is_empty()).then(|| Distro {
        name: name.to_owned(),
        root: root.into(),
        drives: format!("{drives}/"),
        launcher: launcher.to_owned(),
        can_launch: version.starts_with("usher ") && !launcher.is_empty(),
        login: if login.get("HOME").is_some() { login } else { plain.clone() },
        plain,
    })
}

/// Runs a script of Usher's own as the distribution's default user. `words` are its `$1` and on.
pub fn in_shell(
    machine: &Machine,
    distro: &str,
    script: &str,
    words: &[&str],
    input: &[u8],
) -> io::Result<Vec<u8>> {
    let shell = ["--distribution", distro, "--cd", "~", "--exec", "/bin/sh", "-c", script, "sh"];
    run(machine, &[&shell, words].concat(), input)
}

/// What it printed, or why it failed.
fn run(machine: &Machine, words: &[&str], input: &[u8]) -> io::Result<Vec<u8>> {
    let mut command = Command::new(program(machine).unwrap_or("wsl.exe"));
    command.args(words).env_clear().envs(machine.env.iter()).env("WSL_UTF8", "1").env_remove("WSLENV");
    #[cfg(windows)]
    std::os::windows::process::CommandExt::creation_flags(&mut command, usher_os::CREATE_NO_WINDOW);
    let mut complaints = tempfile::tempfile()?;
    let mut child =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(complaints.try_clone()?).spawn()?;
    let (stdin, stdout, input) = (child.stdin.take(), child.stdout.take(), input.to_vec());
    let (sender, printed) = std::sync::mpsc::channel();
    std::thread::spawn(move || {
        // Its exit code says whether it got everything.
        let _ = stdin.map(|mut stdin| stdin.write_all(&input));
        let mut bytes = Vec::new();
        let _ = stdout.map(|mut stdout| stdout.read_to_end(&mut bytes));
        let _ = sender.send(bytes);
    });
    let Ok(printed) = printed.recv_timeout(PATIENCE) else {
        child.kill()?;
        child.wait()?;
        return Err(io::Error::other("WSL does not answer"));
    };
    if child.wait()?.success() {
        return Ok(printed);
    }
    let mut why = String::new();
    complaints.rewind().and_then(|()| complaints.read_to_string(&mut why))?;
    Err(io::Error::other(format!("WSL says: {}", why.lines().last().unwrap_or("it failed"))))
}
