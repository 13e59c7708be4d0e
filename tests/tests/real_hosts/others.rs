//! The other hosts that run against a scripted model. Each has the same calls made directly, after an import and in
//! meta mode, by every name and route, and the same tools must run.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Value, json};
use usher_tests::mocks::{listing, tool, with};
use usher_tests::{Run, Sandbox, assert_has, binary, tools};

use crate::driver::{MODEL, PROMPT};

/// `ruled` has a rule against `denied`, and `hooked` a hook against `guarded`.
const CALLS: [(&str, &str); 5] =
    [("plain", "open"), ("ruled", "open"), ("ruled", "denied"), ("hooked", "open"), ("hooked", "guarded")];
const TOKEN: &str = "t0k3n-of-the-servers";

struct Other {
    id: &'static str,
    /// Below the tools' folder, with its words.
    command: &'static str,
    variables: &'static [(&'static str, &'static str)],
    /// Its files below the home, given the servers' entries and the command of a hook. The first has the servers.
    files: fn(Value, &str) -> Vec<(&'static str, String)>,
    spell: fn(&str, &str) -> String,
    /// The steps by which its model calls a tool with these arguments.
    call: fn(&str, Value) -> Vec<Value>,
    has_hook: bool,
    routes: bool,
}

fn api() -> String {
    format!("{MODEL}/v1")
}

fn claudes_hooks(matcher: &str, command: &str) -> Value {
    json!({"PreToolUse": [{"matcher": matcher, "hooks": [{"type": "command", "command": command}]}]})
}

fn each(servers: Value, change: fn(&str, Value) -> Value) -> Value {
    servers.as_object().unwrap().iter().map(|(name, entry)| (name, change(name, entry.clone()))).collect()
}

const USUAL: Other = Other {
    id: "",
    command: "",
    variables: &[],
    files: |_, _| Vec::new(),
    spell: |server, tool| format!("mcp__{server}__{tool}"),
    call: |name, arguments| vec![json!([name, arguments])],
    has_hook: true,
    routes: false,
};

const QWEN_CODE: Other = Other {
    id: "qwen-code",
    command: "other-hosts/node_modules/.bin/qwen --yolo -p",
    variables: &[("OPENAI_API_KEY", "mock"), ("OPENAI_MODEL", "mock")],
    files: |servers, hook| {
        let settings = json!({
            "mcpServers": servers,
            "security": {"auth": {"selectedType": "openai"}},
            "env": {"OPENAI_BASE_URL": api()},
            "memory": {"enableManagedAutoMemory": false},
            "permissions": {"deny": ["mcp__ruled__denied"]},
            "hooks": claudes_hooks("mcp__hooked__guarded", hook),
            "$version": 4,
        });
        vec![(".qwen/settings.json", format!("{settings:#}"))]
    },
    call: |name, arguments| {
        vec![
            json!(["tool_search", {"query": format!("select:{name}")}]),
            json!(["tool_call", {"name": name, "arguments": arguments}]),
        ]
    },
    ..USUAL
};

const KILO_CODE: Other = Other {
    id: "kilo-code",
    command: "other-hosts/node_modules/.bin/kilo run -m mock/m",
    variables: &[("KILO_DISABLE_MODELS_FETCH", "1"), ("npm_config_offline", "true")],
    files: |servers, _| {
        let local = |_: &str, entry: Value| {
            let words = [&[entry["command"].clone()][..], entry["args"].as_array().unwrap()].concat();
            json!({"type": "local", "command": words, "environment": entry["env"]})
        };
        let options = json!({"baseURL": api(), "apiKey": "mock"});
        let settings = json!({
            "$schema": "https://app.kilo.ai/config.json",
            "mcp": each(servers, local),
            "provider": {"mock": {"npm": "@ai-sdk/openai-compatible", "options": options, "models": {"m": {}}}},
            "permission": {"bash": "allow", "ruled_denied": "deny"},
        });
        vec![(".config/kilo/kilo.json", format!("{settings:#}"))]
    },
    spell: |server, tool| format!("{server}_{tool}"),
    has_hook: false,
    routes: true,
    ..USUAL
};

const DROID: Other = Other {
    id: "droid",
    command: "other-hosts/node_modules/.bin/droid exec --skip-permissions-unsafe -m custom:m-0",
    files: |mut servers, hook| {
        servers["ruled"]["disabledTools"] = json!(["denied"]);
        let model = json!({"model": "m", "displayName": "m", "baseUrl": api(), "apiKey": "mock", "provider": "generic-chat-completion-api"});
        vec![
            (".factory/mcp.json", format!("{:#}", json!({"mcpServers": servers}))),
            (".factory/settings.json", json!({"customModels": [model], "blockOnMcpLoad": true}).to_string()),
            (".factory/hooks.json", claudes_hooks("hooked___guarded", hook).to_string()),
        ]
    },
    spell: |server, tool| format!("{server}___{tool}"),
    call: |name, arguments| {
        vec![json!(["ToolSearch", {"query": format!("select:{name}")}]), json!([name, arguments])]
    },
    ..USUAL
};

const KIMI_CODE: Other = Other {
    id: "kimi-code",
    command: "other-hosts/node_modules/.bin/kimi -p",
    files: |servers, hook| {
        let settings = format!(
            "default_model = \"m\"\n\
             providers.mock = {{ type = \"openai\", base_url = {:?}, api_key = \"mock\" }}\n\
             models.m = {{ provider = \"mock\", model = \"m\", max_context_size = 900000 }}\n\
             permission.rules = [{{ decision = \"deny\", pattern = \"mcp__ruled__denied\" }}]\n\
             hooks = [{{ event = \"PreToolUse\", matcher = \"mcp__hooked__guarded\", command = {hook:?} }}]\n",
            api()
        );
        vec![
            (".kimi-code/mcp.json", format!("{:#}", json!({"mcpServers": servers}))),
            (".kimi-code/config.toml", settings),
        ]
    },
    routes: true,
    ..USUAL
};

const CODEBUDDY: Other = Other {
    id: "codebuddy",
    command: "other-hosts/node_modules/.bin/codebuddy -y --model m -p",
    files: |servers, hook| {
        let url = format!("{}/chat/completions", api());
        let model = json!({"id": "m", "name": "m", "vendor": "OpenAI", "apiKey": "mock", "url": url, "supportsToolCall": true, "maxInputTokens": 900_000});
        let settings = json!({"permissions": {"deny": ["mcp__ruled__denied"]}, "hooks": claudes_hooks("mcp__hooked__guarded", hook)});
        vec![
            (".codebuddy/.mcp.json", format!("{:#}", json!({"mcpServers": servers}))),
            (".codebuddy/models.json", json!({"models": [model]}).to_string()),
            (".codebuddy/settings.json", settings.to_string()),
        ]
    },
    call: |name, arguments| {
        vec![
            json!(["ToolSearch", {"tool_names": [name]}]),
            json!(["DeferExecuteTool", {"toolName": name, "params": arguments}]),
        ]
    },
    ..USUAL
};

const HERMES: Other = Other {
    id: "hermes",
    command: "hermes/bin/hermes chat -Q -q",
    files: |mut servers, _| {
        servers["ruled"]["tools"] = json!({"exclude": ["denied"]});
        let entries = servers.as_object().unwrap().iter().map(|(name, entry)| format!("  {name}: {entry}\n"));
        let model = json!({"provider": "custom", "default": "m", "base_url": api(), "api_key": "mock", "context_length": 900_000});
        let hooks = json!({"pre_tool_call": [{"matcher": "mcp__hooked__guarded", "command": r#"echo '{"decision": "block"}'"#}]});
        let settings = format!(
            "model: {model}\nhooks_auto_accept: true\nhooks: {hooks}\nmcp_discovery_timeout: 30\nmcp_servers:\n{}",
            entries.collect::<String>()
        );
        vec![(".hermes/config.yaml", settings)]
    },
    routes: true,
    ..USUAL
};

const CRUSH: Other = Other {
    id: "crush",
    command: "crush/bin/crush run -q",
    files: |servers, _| {
        let typed = |name: &str, entry: Value| {
            with(
                entry,
                json!({"type": "stdio", "disabled_tools": if name == "ruled" { &["denied"][..] } else { &[] }}),
            )
        };
        let model = json!({"id": "m", "name": "m", "context_window": 900_000, "default_max_tokens": 100});
        let settings = json!({
            "mcp": each(servers, typed),
            "options": {"disable_provider_auto_update": true, "disable_metrics": true},
            "providers": {"mock": {"type": "openai-compat", "base_url": api(), "api_key": "mock", "models": [model]}},
        });
        vec![(".config/crush/crush.json", format!("{settings:#}"))]
    },
    spell: |server, tool| format!("mcp_{server}_{tool}"),
    has_hook: false,
    routes: true,
    ..USUAL
};

impl Other {
    fn set_up(&self) -> (Sandbox, PathBuf) {
        let mut sandbox = Sandbox::new();
        self.variables.iter().for_each(|(name, value)| sandbox.set_env(name, value));
        Run::of(sandbox.command("git").arg("init")).ok();
        let entry = |name: &'static str| {
            let fillers =
                (0..12).map(|number| tool(&format!("filler{number}"), &"Sorts the records. ".repeat(50)));
            let tools = ["open", "denied", "guarded"].map(|name| tool(name, "Probes."));
            let server = listing(&sandbox, name, tools.into_iter().chain(fillers).collect());
            let args = server["args"].to_string().replace("${HOME}", &sandbox.home().to_string_lossy());
            let args: Value = args.parse().unwrap();
            (name, json!({"command": server["command"], "args": args, "env": {"API_TOKEN": TOKEN}}))
        };
        let servers = ["plain", "ruled", "hooked"].map(entry).into_iter().collect();
        let files = (self.files)(servers, "echo guarded >&2; exit 2");
        let paths: Vec<_> =
            files.iter().map(|(path, text)| sandbox.write(format!("home/{path}"), text)).collect();
        (sandbox, paths[0].clone())
    }

    /// Runs one turn, and gives the tools that ran and what the model saw.
    fn turn(&self, sandbox: &Sandbox, names: &[&str]) -> (BTreeSet<String>, String) {
        let mut script = Vec::new();
        for (server, tool) in CALLS {
            sandbox.write(format!("home/{server}.events"), "");
            for name in names {
                script.extend(match *name {
                    "own" => (self.call)(&(self.spell)(server, tool), json!({})),
                    "route" => (self.call)(&(self.spell)(server, "route"), json!({"tool": tool})),
                    _ => (self.call)(
                        &(self.spell)("usher", "route"),
                        json!({"capability": server, "tool": tool}),
                    ),
                });
            }
        }
        let mut words = self.command.split(' ');
        let program = tools::folder().join(words.next().unwrap());
        assert!(program.exists(), "{} is not installed; run `cargo xtask hosts`", program.display());
        let mut model = sandbox.offline_command(binary("mock-model"));
        model.args([
            "--port",
            MODEL.rsplit(':').next().unwrap(),
            "--script",
            &Value::from(script).to_string(),
        ]);
        model
            .arg("--report")
            .arg(sandbox.write("report.json", ""))
            .arg("--")
            .arg(program)
            .args(words)
            .arg(PROMPT);
        let printed = Run::of(model.env("PWD", sandbox.project()));
        let ran = CALLS.iter().filter(|(server, tool)| !sandbox.events(server, tool).is_empty());
        let ran = ran.map(|(server, tool)| format!("{server}/{tool}")).collect();
        (ran, format!("{}\n{printed:?}", sandbox.read("report.json")))
    }

    fn answers_as_before(&self) {
        let (sandbox, file) = self.set_up();
        let (before, seen) = self.turn(&sandbox, &["own"]);
        let expected = ["hooked/guarded", "hooked/open", "plain/open", "ruled/open"];
        assert_eq!(Vec::from_iter(&before), expected[usize::from(self.has_hook)..], "{seen}");

        let original = sandbox.read(&file);
        assert_has!(sandbox.usher(&["import", self.id, "--yes"]).ok(), "Imported 3 servers");
        assert!(!sandbox.read(&file).contains(TOKEN));
        let names = if self.routes { &["own", "route", "shared"][..] } else { &["own"] };
        let (after, seen) = self.turn(&sandbox, names);
        assert_eq!(after, before, "{seen}");
        assert_eq!(seen.contains(&(self.spell)("plain", "route")), self.routes, "{seen}");

        sandbox.usher(&["connect", self.id, "--mode", "meta", "--yes"]).ok();
        let (in_meta, seen) = self.turn(&sandbox, &["shared"]);
        assert_eq!(in_meta, before, "{seen}");

        sandbox.usher(&["restore", "--yes"]).ok();
        assert_eq!(sandbox.read(&file), original);
    }
}

macro_rules! tests {
    ($($name:ident: $host:ident),*) => {$(
        #[test]
        #[ignore = "run by `cargo xtask hosts`"]
        fn $name() {
            $host.answers_as_before();
        }
    )*};
}

tests!(qwen_code: QWEN_CODE, kilo_code: KILO_CODE, droid: DROID, kimi_code: KIMI_CODE, codebuddy: CODEBUDDY, hermes: HERMES, crush: CRUSH);
