//! Hosts inside WSL. A script stands in for `wsl.exe`: it runs its command with the distribution's folders mounted at
//! `/srv` and `/mnt`, and with only the variables that `WSLENV` names. The tests play the host and WSL's interop.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, symlink};

use serde_json::{Value, json};
use usher_tests::{Era, Host, Sandbox, assert_has, binary, text_of};

const ROOT: &str = "wsl.localhost/Ubuntu-24.04";
const CLAUDE: &str = "wsl.localhost/Ubuntu-24.04/srv/ada/.claude.json";
const CODEX: &str = "wsl.localhost/Ubuntu-24.04/srv/ada/codex/config.toml";
const WSL: &str = r#"#!/bin/sh
if [ "$1" = --list ]; then cat "@ROOT@/running"; exit; fi
[ "$1 $2" = "--distribution Ubuntu-24.04" ] || exit 1
shift 2; folder=${PWD#@ROOT@}
if [ "$1" = --cd ]; then folder=$2; shift 2; fi
if [ "$folder" = "~" ]; then folder=/srv/ada; fi
shift
for name in $(echo "$WSLENV" | tr : ' '); do
  if value=$(printenv "$name"); then set -- "$name=$value" "$@"; fi
done
exec unshare --map-root-user --mount sh -c 'mount --bind "$0/srv" /srv && mount --bind "$0/mnt" /mnt && cd "$1" && shift &&
  exec env -i HOME=/srv/ada SHELL=/bin/sh PATH=/srv/bin:/usr/bin:/bin "$@"' "@ROOT@" "$folder" "$@"
"#;
const WSLPATH: &str = "#!/bin/sh\nif [ \"$1\" = -w ]; then echo \"@ROOT@$2\"; else echo \"/mnt/c$2\"; fi\n";
const PROFILE: &str = "echo Welcome\nexport PATH=$HOME/tools:$PATH REGION=eu FROM_SHELL=the-shells-token CODEX_HOME=$HOME/codex\n";

fn with_ubuntu() -> Sandbox {
    let mut sandbox = Sandbox::new();
    let root = sandbox.path(ROOT).to_string_lossy().into_owned();
    let server = format!("#!/bin/sh\nexec {} \"$@\"\n", binary("mock-server").display());
    for (path, text) in [
        ("windows/wsl.exe".to_owned(), WSL),
        (format!("{ROOT}/srv/bin/wslpath"), WSLPATH),
        (format!("{ROOT}/srv/ada/tools/linux-server"), &server),
        (format!("{ROOT}/srv/ada/.profile"), PROFILE),
    ] {
        let file = sandbox.write(path, text.replace("@ROOT@", &root));
        fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
    }
    set_running(&sandbox, "Ubuntu-24.04\r\ndocker-desktop\r\n");
    sandbox.write(format!("{ROOT}/srv/ada/app/README"), "");
    fs::create_dir(sandbox.path(format!("{ROOT}/mnt"))).unwrap();
    symlink("/", sandbox.path(format!("{ROOT}/mnt/c"))).unwrap();
    let path = format!("{}:{}", sandbox.path("windows").display(), usher_tests::tools::path().display());
    sandbox.set_env("PATH", path);
    sandbox.set_env("USHER_WSL", "wsl.exe");

    let env = json!({"API_KEY": "the-entrys-token", "OTHER": "${FROM_SHELL}"});
    let own = json!({"command": "linux-server", "args": ["${HOME}/a b"], "env": env});
    let local = json!({"command": "linux-server", "args": ["${CLAUDE_PROJECT_DIR}/db"]});
    let file =
        json!({"mcpServers": {"notes": own}, "projects": {"/srv/ada/app": {"mcpServers": {"db": local}}}});
    let file = sandbox.write(CLAUDE, format!("{file:#}"));
    fs::set_permissions(file, fs::Permissions::from_mode(0o600)).unwrap();
    sandbox
}

fn set_running(sandbox: &Sandbox, names: &str) {
    sandbox.write(format!("{ROOT}/running"), Vec::from_iter(names.encode_utf16().flat_map(u16::to_le_bytes)));
}

/// Launches an entry as Claude Code would in `/srv/ada/app`, having been started from the user's shell.
fn open(sandbox: &Sandbox, pointer: &str) -> Host {
    let file: Value = sandbox.read(CLAUDE).parse().unwrap();
    let entry = file.pointer(pointer).unwrap_or_else(|| panic!("no {pointer} in {file:#}"));
    let mut command = sandbox.command(entry["command"].as_str().unwrap().strip_prefix("/mnt/c").unwrap());
    command.args(entry["args"].as_array().unwrap().iter().map(|word| word.as_str().unwrap()));
    let inside = json!({"REGION": "changed-since", "FROM_SHELL": "the-shells-token"});
    for name in entry["env"]["WSLENV"].as_str().unwrap().split(':') {
        command.envs(entry["env"][name].as_str().or(inside[name].as_str()).map(|value| (name, value)));
    }
    let mut host = Host::spawn(command.current_dir(sandbox.path(format!("{ROOT}/srv/ada/app"))), Era::Legacy);
    host.open();
    host
}

fn whoami(host: &mut Host) -> Value {
    let answer = text_of(&host.call("whoami", json!({})));
    answer.parse().unwrap_or_else(|_| panic!("{answer}"))
}

#[test]
fn a_linux_server_runs_as_it_did_and_its_file_comes_back() {
    let sandbox = with_ubuntu();
    let before = sandbox.read(CLAUDE);
    assert_has!(sandbox.usher(&["hosts"]).ok(), "Claude Code", "notes");
    assert_has!(
        sandbox.usher(&["import", "--yes", "--mode", "meta"]).ok(),
        "Imported 2 servers",
        "Inside WSL every server"
    );
    let is_private = || fs::metadata(sandbox.path(CLAUDE)).unwrap().mode() & 0o777 == 0o600;
    assert!(is_private() && !sandbox.path("home/.claude.json").exists());
    for file in [sandbox.path(CLAUDE), sandbox.catalog()] {
        assert!(!sandbox.read(&file).contains("s-token"), "{}", sandbox.read(&file));
    }

    let seen = whoami(&mut open(&sandbox, "/mcpServers/notes"));
    assert_eq!((&seen["cwd"], &seen["args"]), (&json!("/srv/ada/app"), &json!(["/srv/ada/a b"])));
    let variables =
        ["API_KEY", "OTHER", "REGION", "HOME", "USHER_HOME"].map(|name| seen["env"][name].clone());
    assert_eq!(
        json!(variables),
        json!(["the-entrys-token", "the-shells-token", "changed-since", "/srv/ada", null])
    );
    let local = whoami(&mut open(&sandbox, "/projects/~1srv~1ada~1app/mcpServers/db"));
    assert_eq!(local["args"], json!(["/srv/ada/app/db"]));
    let status = sandbox.usher(&["hosts", "claude-code"]).ok();
    assert_has!(status, "outside WSL");
    assert!(!status.contains("is gone") && !status.contains("no longer"), "{status}");

    let imported = sandbox.read(CLAUDE);
    sandbox.usher(&["import", "--yes"]).ok();
    assert_eq!(sandbox.read(CLAUDE), imported);
    set_running(&sandbox, "");
    sandbox.usher(&["restore", "--yes"]).ok();
    assert!(sandbox.read(CLAUDE) == before && is_private());
    assert!(!sandbox.read(sandbox.catalog()).contains("linux-server"));
}

#[test]
fn both_sides_reach_the_one_catalog() {
    let sandbox = with_ubuntu();
    sandbox.usher(&["import", "--yes"]).ok();
    sandbox.usher(&["add", "windows", "--yes", "--", binary("mock-server").to_str().unwrap()]).ok();
    assert_eq!(whoami(&mut open(&sandbox, "/mcpServers/windows"))["env"]["HOME"], json!(sandbox.home()));

    sandbox.write("home/skills/deploy/SKILL.md", "---\nname: deploy\ndescription: Ships it.\n---\nShip.\n");
    sandbox.usher(&["skills", "add", sandbox.path("home/skills").to_str().unwrap(), "--yes"]).ok();
    let shared = open(&sandbox, "/mcpServers/usher").tool_names();
    assert!(!shared.is_empty() && shared.iter().all(|name| name.contains("skill")), "{shared:?}");

    sandbox.usher(&["connect", "cursor", "--mode", "named", "--add", "notes", "--yes"]).ok();
    let mut sandbox = sandbox;
    sandbox.set_env("FROM_SHELL", "set-in-windows");
    let seen = whoami(&mut crate::open_entry(&sandbox, "home/.cursor/mcp.json", "notes", "project"));
    assert_eq!(seen["env"]["HOME"], "/srv/ada");

    sandbox.usher(&["remove", "windows", "--yes"]).ok();
    assert!(!sandbox.read(CLAUDE).contains("\"windows\""));
}

#[test]
fn a_hosts_own_variable_and_a_link_are_followed() {
    let sandbox = with_ubuntu();
    let before = "[mcp_servers.logs]\ncommand = \"linux-server\"\nenv_vars = [\"FROM_SHELL\"]\ndisabled_tools = [\"crash\"]\n";
    let real = sandbox.write(format!("{ROOT}/srv/ada/codex/dotfiles.toml"), before);
    symlink("dotfiles.toml", sandbox.path(CODEX)).unwrap();
    assert_has!(sandbox.usher(&["import", "codex", "--yes"]).ok(), "Imported 1 server");
    assert_has!(sandbox.read(&real), "codex:wsl-ubuntu-24.04", "WSLENV", "FROM_SHELL", "disabled_tools");
    assert!(sandbox.path(CODEX).is_symlink() && !sandbox.read(&real).contains("DBUS"));
    sandbox.usher(&["restore", "codex", "--yes"]).ok();
    assert_eq!(sandbox.read(CODEX), before);
}

#[test]
fn nothing_is_changed_where_the_relay_could_not_be_launched() {
    let mut sandbox = with_ubuntu();
    let before = sandbox.read(CLAUDE);
    set_running(&sandbox, "There are no running distributions.\r\n");
    assert!(!sandbox.usher(&["hosts"]).ok().contains("notes"));
    set_running(&sandbox, "Ubuntu-24.04\r\n");
    fs::remove_file(sandbox.path(format!("{ROOT}/mnt/c"))).unwrap();
    assert_has!(sandbox.usher(&["import", "--yes"]).stdout, "cannot start Windows programs");
    assert_has!(
        sandbox.usher(&["connect", "claude-code", "--yes"]).failed(),
        "cannot start Windows programs"
    );
    assert_eq!(sandbox.read(CLAUDE), before);
    sandbox.set_env("USHER_WSL", "off");
    assert!(!sandbox.usher(&["hosts"]).ok().contains("notes"));
}
