//! Finds a server's program, also when the host was started from the Dock with a short PATH.

use std::env::{join_paths, split_paths};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use usher_application::App;
use usher_catalog::{Entry, Environment, Launch, Process};

/// The program to run. Where the user's own PATH was needed, the process gets it too, since `npx` goes
/// on to look for `node`.
pub(crate) async fn program(app: &App, process: &mut Process) -> Result<PathBuf, String> {
    let given = OsString::from(process.env.get("PATH").unwrap_or_default());
    let find = |path: &OsString| usher_os::find_program(&process.command, path, &process.cwd);
    let found = find(&given);
    let is_inherited = process.env.get("PATH") == app.context.env.get("PATH");
    if let Some(program) = &found
        && !(is_inherited && is_bare(&given))
    {
        return Ok(program.clone());
    }
    let login = app.login_path.get_or_init(|| login_path(&app.context.env)).await;
    // A program that only the user's PATH has should also get the interpreter that that PATH has.
    let order = if found.is_some() { [&given, login] } else { [login, &given] };
    let mut folders: Vec<PathBuf> = Vec::new();
    for folder in order.into_iter().flat_map(split_paths) {
        if !folder.as_os_str().is_empty() && !folders.contains(&folder) {
            folders.push(folder);
        }
    }
    let path = join_paths(folders).unwrap_or(given);
    let program = found.or_else(|| find(&path)).ok_or_else(|| not_found(process, &path))?;
    process.env.set("PATH", path);
    Ok(program)
}

/// Why a start would not find the server's program, completing "Server X …". It reads no secret and starts no
/// server, but it blocks: for a program that is not on the PATH, until the login shell has given its own.
pub fn missing_program(app: &App, entry: &Entry) -> Option<String> {
    const UNREAD: &str = "${secret}";
    let secrets = entry.secret_names().into_iter().map(|name| (name, UNREAD.to_owned())).collect();
    let Ok(Launch::Process(mut process)) = entry.launch(&app.context, &secrets) else { return None };
    let (command, path) = (Path::new(&process.command), process.env.get("PATH").unwrap_or_default());
    // Only a session knows which folder a relative path starts from.
    let is_unknowable = (command.is_relative() && command.components().count() > 1)
        || process.command.contains(UNREAD)
        || path.contains(UNREAD);
    if is_unknowable || usher_os::find_program(&process.command, path.as_ref(), &process.cwd).is_some() {
        return None;
    }
    // On a thread of its own, since the caller's may belong to a runtime.
    let search = move || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
        runtime.block_on(program(app, &mut process)).err()
    };
    let cause = std::thread::scope(|scope| scope.spawn(search).join()).ok()??;
    Some(format!("cannot start: {cause}"))
}

fn not_found(Process { command, cwd, .. }: &Process, path: &OsString) -> String {
    let is_path = Path::new(command).components().count() > 1;
    let cause = match is_path {
        true if cwd.join(command).exists() => format!("{} is not executable", cwd.join(command).display()),
        true => format!("{} does not exist", cwd.join(command).display()),
        false => format!("\"{command}\" was not found in {}", path.display()),
    };
    let advice = match command.contains(' ') {
        true => "`command` is the program alone; its arguments go in `args`.",
        false => "Install it, or give its full path in `command`.",
    };
    format!("{cause}. {advice}")
}

/// Whether this is the PATH that the system gives a program which no shell started.
fn is_bare(path: &OsString) -> bool {
    const SYSTEM: [&str; 9] = [
        "",
        "/bin",
        "/sbin",
        "/usr/bin",
        "/usr/sbin",
        "/usr/local/bin",
        "/usr/local/sbin",
        "/usr/games",
        "/snap/bin",
    ];
    cfg!(unix) && split_paths(path).all(|folder| SYSTEM.iter().any(|system| folder == Path::new(system)))
}

/// The login shell's PATH, then the folders that installers use, in case the shell gave nothing.
async fn login_path(env: &Environment) -> OsString {
    let from_shell = shell_path(env).await.unwrap_or_default();
    let under = |variable: &str, folders: &[&str]| -> Vec<PathBuf> {
        let base = env.get(variable).map(Path::new);
        base.iter().flat_map(|base| folders.iter().map(|folder| base.join(folder))).collect()
    };
    let in_home = [".local/bin", ".cargo/bin", ".bun/bin", ".volta/bin", ".deno/bin"];
    let usual = if cfg!(windows) {
        [under("USERPROFILE", &in_home), under("APPDATA", &["npm"]), under("ProgramFiles", &["nodejs"])]
    } else {
        let system = ["/opt/homebrew/bin", "/usr/local/bin", "/usr/bin", "/bin"].map(PathBuf::from).into();
        [
            under("HOME", &in_home),
            under("HOME", &[".nvm/versions/node"]).iter().filter_map(newest_node).collect(),
            system,
        ]
    };
    let usual = usual.into_iter().flatten().filter(|folder| folder.is_dir());
    join_paths(split_paths(&from_shell).chain(usual)).unwrap_or_default()
}

/// The `bin` of the highest version that nvm has installed.
fn newest_node(versions: impl AsRef<Path>) -> Option<PathBuf> {
    let number = |version: &std::fs::DirEntry| -> Vec<u32> {
        version.file_name().to_string_lossy().split(['v', '.']).filter_map(|part| part.parse().ok()).collect()
    };
    Some(std::fs::read_dir(versions).ok()?.flatten().max_by_key(number)?.path().join("bin"))
}

/// Windows programs get the user's whole PATH however they are started.
#[cfg(not(unix))]
async fn shell_path(_: &Environment) -> Option<String> {
    None
}

#[cfg(unix)]
async fn shell_path(env: &Environment) -> Option<String> {
    use std::process::Stdio;

    use process_wrap::tokio::{CommandWrap, KillOnDrop, ProcessSession};
    use usher_wire::LineReader;

    const MARK: &str = "usher-environment";
    const PATIENCE: std::time::Duration = std::time::Duration::from_secs(3);

    // Interactive, because version managers set themselves up in `.zshrc` and `.bashrc`; in a session
    // of its own, because an interactive shell would take over the host's terminal.
    let mut command = tokio::process::Command::new(env.get("SHELL").unwrap_or("/bin/sh"));
    command.args(["-i", "-l", "-c", &format!("echo {MARK}; /usr/bin/env")]).env_clear().envs(env.iter());
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut shell = CommandWrap::from(command).wrap(ProcessSession).wrap(KillOnDrop).spawn().ok()?;
    let mut lines = LineReader::new(shell.stdout().take()?);
    let read = async {
        let mut is_past_greeting = false;
        while let Ok(Some(line)) = lines.next().await {
            let line = String::from_utf8_lossy(line.trim_ascii_end());
            match line.strip_prefix("PATH=") {
                Some(path) if is_past_greeting => return Some(path.to_owned()),
                _ => is_past_greeting |= line.ends_with(MARK),
            }
        }
        None
    };
    tokio::time::timeout(PATIENCE, read).await.unwrap_or_else(|_| {
        tracing::warn!("the login shell gave no PATH within {PATIENCE:?}");
        let _ = shell.start_kill();
        None
    })
}
