//! How to set up each real host, add a server with its own command, and run one turn against the mock model.

use std::process::Command;

use serde_json::{Value, json};
use usher_tests::mocks::with;
use usher_tests::{Run, Sandbox, binary, tools};

/// Each run has a network of its own, so the port is always free.
pub const MODEL: &str = "http://127.0.0.1:18080";
pub const PROMPT: &str = "do-the-main-task";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    ClaudeCode,
    Codex,
    CopilotCli,
    GeminiCli,
    OpenCode,
}

pub struct Real {
    pub kind: Kind,
    pub sandbox: Sandbox,
    /// The words put before the model and the host, within their network.
    pub around: Vec<String>,
}

/// What the model saw in one turn.
#[derive(Debug)]
pub struct Seen {
    pub tools: Vec<String>,
    pub called: Vec<String>,
    pub results: Vec<String>,
}

impl Kind {
    pub fn id(self) -> &'static str {
        ["claude-code", "codex", "copilot-cli", "gemini-cli", "opencode"][self as usize]
    }

    pub fn user_file(self) -> &'static str {
        match self {
            Self::ClaudeCode => "home/.claude.json",
            Self::Codex => "home/.codex/config.toml",
            Self::CopilotCli => "home/.copilot/mcp-config.json",
            Self::GeminiCli => "home/.gemini/settings.json",
            Self::OpenCode => "home/.config/opencode/opencode.json",
        }
    }

    /// A tool's name as the model sees it.
    pub fn spell(self, server: &str, tool: &str) -> String {
        match self {
            Self::ClaudeCode | Self::Codex => format!("mcp__{server}__{tool}"),
            Self::CopilotCli => format!("{server}-{tool}"),
            Self::GeminiCli => format!("mcp_{server}_{tool}"),
            Self::OpenCode => format!("{server}_{tool}"),
        }
    }

    fn program(self) -> String {
        let name = ["claude", "codex", "copilot", "gemini", "opencode"][self as usize];
        let path = tools::folder().join("hosts/node_modules/.bin").join(name);
        assert!(path.exists(), "{} is not installed; run `cargo xtask hosts`", path.display());
        path.to_string_lossy().into_owned()
    }
}

impl Real {
    /// A host that trusts two git projects, `project` and `other`, and talks to the mock model.
    pub fn new(kind: Kind) -> Self {
        let mut sandbox = Sandbox::new();
        sandbox.write("other/README", "");
        let folders = ["project", "other"].map(|name| sandbox.path(name).to_string_lossy().into_owned());
        folders.iter().for_each(|folder| drop(Run::of(sandbox.command("git").args(["init", folder])).ok()));
        let each =
            |value: Value| Value::from_iter(folders.iter().map(|folder| (folder.clone(), value.clone())));
        let api = format!("{MODEL}/v1");
        let (content, variables): (String, &[(&str, &str)]) = match kind {
            Kind::ClaudeCode => (
                json!({"projects": each(json!({"hasTrustDialogAccepted": true}))}).to_string(),
                &[
                    ("ANTHROPIC_BASE_URL", MODEL),
                    ("ANTHROPIC_API_KEY", "mock"),
                    ("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "1"),
                    ("ENABLE_TOOL_SEARCH", "false"),
                    // It takes the user of a new namespace for root, whom it does not let skip permissions.
                    ("IS_SANDBOX", "1"),
                ],
            ),
            Kind::Codex => {
                let trusted = folders
                    .iter()
                    .map(|folder| format!("[projects.{folder:?}]\ntrust_level = \"trusted\"\n"));
                let provider = format!(
                    "name = \"mock\"\nbase_url = {api:?}\nenv_key = \"MOCK_KEY\"\nwire_api = \"responses\"\n"
                );
                (
                    format!(
                        "model_provider = \"mock\"\n[model_providers.mock]\n{provider}{}",
                        trusted.collect::<String>()
                    ),
                    &[("MOCK_KEY", "mock")],
                )
            }
            Kind::CopilotCli => {
                sandbox.write("home/.copilot/config.json", json!({"trustedFolders": folders}).to_string());
                (
                    json!({"mcpServers": {}}).to_string(),
                    &[
                        ("COPILOT_OFFLINE", "true"),
                        ("COPILOT_PROVIDER_BASE_URL", &api),
                        ("COPILOT_MODEL", "mock"),
                        // It refuses a turn whose tools are over its budget for the model.
                        ("COPILOT_PROVIDER_MAX_PROMPT_TOKENS", "1000000"),
                    ],
                )
            }
            Kind::GeminiCli => {
                sandbox.write("home/.gemini/trustedFolders.json", each("TRUST_FOLDER".into()).to_string());
                (
                    json!({"security": {"auth": {"selectedType": "gemini-api-key"}}, "privacy": {"usageStatisticsEnabled": false}}).to_string(),
                    &[("GOOGLE_GEMINI_BASE_URL", MODEL), ("GEMINI_API_KEY", "mock")],
                )
            }
            Kind::OpenCode => {
                let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": api, "apiKey": "mock"}, "models": {"m": {}}});
                (
                    json!({"$schema": "https://opencode.ai/config.json", "provider": {"mock": provider}})
                        .to_string(),
                    // With a plugin, it would try for two minutes to install its own package.
                    &[("OPENCODE_DISABLE_MODELS_FETCH", "1"), ("npm_config_offline", "true")],
                )
            }
        };
        sandbox.write(kind.user_file(), content);
        variables.iter().for_each(|(name, value)| sandbox.set_env(name, value));
        Self { kind, sandbox, around: Vec::new() }
    }

    fn command(&self, folder: &str, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.sandbox.offline_command(program);
        command.current_dir(self.sandbox.path(folder)).env("PWD", self.sandbox.path(folder));
        command
    }

    /// Adds `mock-server` for the user, with the host's own command.
    pub fn add(&self, name: &str, variable: &str) {
        let server = binary("mock-server");
        let words: &[&str] = match self.kind {
            Kind::ClaudeCode => &["-s", "user", name, "-e", variable, "--"],
            Kind::GeminiCli => &["-s", "user", "-e", variable, name],
            _ => &[name, "--env", variable, "--"],
        };
        Run::of(self.command("project", self.kind.program()).args(["mcp", "add"]).args(words).arg(server))
            .ok();
    }

    pub fn edit_json(&self, path: &str, change: impl FnOnce(&mut Value)) {
        let mut value = self.sandbox.read(path).parse().unwrap_or(json!({}));
        change(&mut value);
        self.sandbox.write(path, format!("{value:#}"));
    }

    /// Adds a server of the catalog's form to the user's file, with more fields of the host's own.
    pub fn add_entry(&self, server: &Value, fields: Value) {
        let (name, file) = (server["name"].as_str().unwrap(), self.kind.user_file());
        let home = self.sandbox.home().to_string_lossy().into_owned();
        let args = server["args"]
            .as_array()
            .unwrap()
            .iter()
            .map(|word| word.as_str().unwrap().replace("${HOME}", &home));
        let launch = json!({"command": server["command"], "args": args.collect::<Vec<_>>()});
        match self.kind {
            Kind::Codex => {
                let entry = with(launch, fields);
                let lines: String = entry
                    .as_object()
                    .unwrap()
                    .iter()
                    .map(|(key, value)| format!("{key} = {value}\n"))
                    .collect();
                self.sandbox.write(file, format!("{}[mcp_servers.{name}]\n{lines}", self.sandbox.read(file)));
            }
            Kind::OpenCode => {
                let words = [&[launch["command"].clone()][..], launch["args"].as_array().unwrap()].concat();
                self.edit_json(file, |file| {
                    file["mcp"][name] = with(json!({"type": "local", "command": words}), fields)
                });
            }
            _ => self.edit_json(file, |file| file["mcpServers"][name] = with(launch, fields)),
        }
    }

    /// Starts Claude Code in a terminal, whose keys and screen are the command's input and output.
    pub fn in_terminal(&self, script: &Value) -> Command {
        let line = r#"stty cols 200 rows 50; exec "$MODEL" --port "$PORT" --script "$SCRIPT" --report ../report.json -- "$HOST" --permission-mode default"#;
        let mut command = self.command("project", "script");
        command.args(["--quiet", "--flush", "--command", line, "/dev/null"]).env("TERM", "xterm-256color");
        command.env("MODEL", binary("mock-model")).env("PORT", MODEL.rsplit(':').next().unwrap());
        command.env("SCRIPT", script.to_string()).env("HOST", self.kind.program());
        command
    }

    /// Runs one turn in a folder, in which the model makes these calls. Every tool of `server` is allowed.
    pub fn turn(&self, folder: &str, server: &str, script: Value) -> Seen {
        let flags = match self.kind {
            Kind::ClaudeCode => format!("--allowedTools mcp__{server}"),
            Kind::Codex => format!(
                "-c mcp_servers.{server}.default_tools_approval_mode=approve -c mcp_servers.{server}.required=true"
            ),
            Kind::CopilotCli => format!("--allow-tool {server}"),
            Kind::GeminiCli => "--yolo".to_owned(),
            Kind::OpenCode => String::new(),
        };
        self.turn_with(folder, &flags, script, json!([]))
    }

    /// The same with any flags, and with the calls that a subagent makes.
    pub fn turn_with(&self, folder: &str, flags: &str, script: Value, subagent: Value) -> Seen {
        let words = match self.kind {
            Kind::ClaudeCode | Kind::CopilotCli => format!("-p {PROMPT} {flags}"),
            Kind::Codex => format!("exec -m mock {flags} {PROMPT}"),
            Kind::GeminiCli => format!("-m gemini-2.5-flash -p {PROMPT} {flags}"),
            Kind::OpenCode => format!("run -m mock/m {flags} {PROMPT}"),
        };
        let report = self.sandbox.write("report.json", "");
        let mut model = self.command(folder, "env");
        model.args(&self.around).arg(binary("mock-model"));
        model.args(["--port", MODEL.rsplit(':').next().unwrap(), "--script", &script.to_string()]);
        model.args(["--subagent", &subagent.to_string(), "--report"]).arg(report);
        let printed = Run::of(model.args(["--", &self.kind.program()]).args(words.split_whitespace()));
        let report: Value = (self.sandbox.read("report.json").parse())
            .unwrap_or_else(|_| panic!("the model was offered no tool with `{flags}`: {printed:?}"));
        let texts = |key: &str| {
            report[key].as_array().unwrap().iter().map(|text| text.as_str().unwrap().to_owned()).collect()
        };
        let seen = Seen { tools: texts("tools"), called: texts("called"), results: texts("results") };
        assert_eq!(seen.results.len(), seen.called.len(), "the turn was cut short: {seen:?} {printed:?}");
        seen
    }
}
