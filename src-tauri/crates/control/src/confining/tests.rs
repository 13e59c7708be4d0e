use serde_json::{Value, json};
use usher_catalog::{Origin, Server};
use usher_home::Home;

use super::*;

/// The proposal for a server, in a home that has a few files.
fn proposed(server: Value) -> Result<Value, String> {
    let folder = tempfile::tempdir().unwrap();
    let home = usher_home::files::canonical(folder.path());
    for file in [
        "notes/a.txt",
        "code/package.json",
        "code/dist/index.js",
        "key.json",
        ".ssh/id",
        "shop/mcp/a",
        ".config/weather-mcp/a",
    ] {
        usher_home::files::write_atomic(&home.join(file), b"").unwrap();
    }
    let env = [("HOME", &home)].into_iter().collect();
    let context = Context::new(Home::new(home.join(".usher")), env, home.join("shop"));
    let server: Server = serde_json::from_value(server).unwrap();
    let entry = Entry::new(server.clone(), Arc::new(Origin::edited(&context)), &context);
    let secrets = [("url".to_owned(), "postgres://me:p/a?s@s@db.test/shop".to_owned())].into();
    let Ok(Launch::Process(process)) = entry.launch(&context, &secrets) else { panic!() };
    let sandbox = proposal::of(&context, &server, &process)?;
    sandbox.validate().unwrap();
    Ok(json!(sandbox).to_string().replace(home.to_str().unwrap(), "HOME").parse().unwrap())
}

#[test]
fn paths_keep_their_placeholders_and_a_database_gets_its_folder() {
    for (args, expected) in [
        (
            json!(["${HOME}/notes", "mcp", "/v1", "--key=~/key.json"]),
            json!({"read": ["~/key.json"], "write": ["${HOME}/notes"]}),
        ),
        (json!(["--db-path", "${PROJECT_DIR}/data/app.db"]), json!({"write": ["${PROJECT_DIR}/data"]})),
        (json!(["--db-path", "app.db"]), json!({"write": ["${PROJECT_DIR}"]})),
        (json!(["~/app.db", "~/.ssh/id", "${CONFIG_DIR}/x.db"]), json!({"write": ["~/app.db"]})),
        (json!(["--read-only", "~/notes"]), json!({"read": ["~/notes"]})),
    ] {
        assert_eq!(proposed(json!({"command": "server", "args": args})), Ok(expected));
    }
    let fetched = json!({"command": "npx", "args": ["-y", "@acme/weather-mcp@1"]});
    assert_eq!(proposed(fetched), Ok(json!({"write": ["~/.config/weather-mcp"]})));
    let script = json!({"command": "node", "args": ["${HOME}/code/dist/index.js"]});
    assert_eq!(proposed(script), Ok(json!({"read": ["HOME/code"]})));
}

#[test]
fn hosts_come_from_addresses_and_variables_with_no_part_of_a_password() {
    let env = json!({
        "A_URL": "${secret:url}", "B_URL": "https://api.test/v1?mail=a@b.test", "C_URL": "http://127.0.0.1:3000",
        "GITHUB_TOKEN": "t", "MYSQL_HOST": "m.test", "REDIS_HOST": "::1", "X_HOST": "x.test", "X_PORT": "9",
        "Y_HOST": "0.0.0.0",
    });
    let network = &proposed(json!({"command": "server", "env": env})).unwrap()["network"];
    let expected = [
        "db.test:5432",
        "api.test",
        "localhost:3000",
        "api.github.com",
        "m.test:3306",
        "localhost:6379",
        "x.test:9",
    ];
    assert_eq!(*network, json!(expected));
}

#[test]
fn the_directory_knows_a_package_however_it_is_started() {
    for (command, args) in [
        ("uvx", json!(["mcp-server-fetch==1"])),
        ("python3", json!(["-m", "mcp_server_fetch"])),
        ("/opt/bin/mcp-server-fetch", json!([])),
    ] {
        assert_eq!(proposed(json!({"command": command, "args": args})), Ok(json!({"network": ["*"]})));
    }
    let git = |args| proposed(json!({"command": "mcp-server-git", "args": args})).unwrap()["write"].take();
    assert_eq!(
        [git(json!([])), git(json!(["-r", "~/code"]))],
        [json!(["${PROJECT_DIR}"]), json!(["~/code"])]
    );
}

#[test]
fn some_kinds_are_refused_with_the_reason() {
    let why = |command, args| proposed(json!({"command": command, "args": args}));
    assert!(why("/usr/bin/docker", json!(["run"])).unwrap_err().contains("container"));
    assert!(why("npx", json!(["@playwright/mcp@latest"])).unwrap_err().contains("browser"));
    assert!(
        why("npx", json!(["@modelcontextprotocol/server-memory"])).unwrap_err().contains("MEMORY_FILE_PATH")
    );
    assert_eq!(why("server", json!(["--topic", "docker"])), Ok(json!({})));
}

#[test]
fn each_shipped_package_has_a_sound_policy_or_a_reason() {
    for (name, meta) in crate::directory::shipped_packages() {
        let known: proposal::Known = serde_json::from_value(meta).unwrap();
        assert_ne!(known.sandbox.is_some(), known.unconfinable.is_some(), "{name}");
        known.sandbox.unwrap_or_default().validate().unwrap();
    }
}
