use std::num::NonZeroU32;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};
use clap::Args;
use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use serde_json::json;
use usher_application::App;
use usher_catalog::Context;
use usher_control::agent::{self, Agent, Shell};
use usher_control::arguments;
use usher_downstream::{Client, Supervisor, Unattended};
use usher_wire::protocol::Identity;
use usher_wire::{Outcome, Raw};

use crate::terminal::{self, say};

#[derive(Args)]
pub struct Search {
    /// What you want to do, or a tool's name
    #[arg(required_unless_present = "capability")]
    query: Vec<String>,
    /// Search one server, or with no query list its tools
    #[arg(long, value_name = "NAME")]
    capability: Option<String>,
    /// Print the whole MCP result
    #[arg(long)]
    json: bool,
}

impl Search {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let supervisor = Supervisor::new(app);
        let agent = Agent::new(&supervisor, Unattended::new(&app.context));
        let outcome = agent.search(&self.query.join(" "), self.capability.as_deref()).await;
        supervisor.shut_down().await;
        print(outcome, self.json)
    }
}

#[derive(Args)]
pub struct Call {
    /// The server
    pub name: String,
    /// The tool
    tool: String,
    /// Each as key=value or key:=JSON; or all as one JSON object, which `-` reads from stdin
    #[arg(value_name = "ARGUMENT")]
    arguments: Vec<String>,
    /// Print only what this jq filter gives for the result, a value on each line
    #[arg(long, value_name = "FILTER", conflicts_with = "json")]
    select: Option<String>,
    /// Leave the server running for the next call with --warm in this folder, until it has had none for so long
    #[arg(long, value_name = "SECONDS", num_args = 0..=1, require_equals = true, default_missing_value = "600")]
    warm: Option<NonZeroU32>,
    /// Print the whole MCP result
    #[arg(long)]
    json: bool,
}

impl Call {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let whole = self.whole_arguments()?;
        if let Some(Err(why)) = self.select.as_deref().map(agent::check_filter) {
            bail!("the tool was not called, since --select is no jq filter. {why}");
        }
        let supervisor = Supervisor::new(app);
        let host_rules = usher_control::placement::in_place_of_host(&app.context);
        let warm_seconds = self.warm.map(|time| time.get().into());
        let shell = Shell { warm_seconds, wants_whole_results: self.select.is_some() };
        let agent = Agent::in_host(
            &supervisor,
            host_rules,
            shell,
            Arc::new(AtTerminal { unattended: Unattended::new(&app.context), context: app.context.clone() }),
        );
        let outcome = self.call(&agent, whole).await;
        supervisor.shut_down().await;
        match (outcome?, &self.select) {
            (Ok(result), Some(filter)) if !result.has("isError", "true") => print_selected(&result, filter),
            (outcome, _) => print(outcome, self.json),
        }
    }

    /// `None` if they are pairs, which only the tool's schema makes sense of.
    fn whole_arguments(&self) -> Result<Option<Raw>> {
        let text = match &self.arguments[..] {
            [] => return Ok(Some(Raw::EMPTY_OBJECT)),
            [only] if only == "-" => std::io::read_to_string(std::io::stdin())?,
            [only] if !only.contains('=') || only.trim_start().starts_with(['{', '"', '\'', '\u{feff}']) => {
                only.clone()
            }
            _ => return Ok(None),
        };
        Raw::parse(text.trim_start_matches('\u{feff}')).map(Some).context(
            r#"the arguments are not valid JSON; write key=value, or quote them for your shell, as in '{"path":"a.txt"}'"#,
        )
    }

    async fn call(&self, agent: &Agent, whole: Option<Raw>) -> Result<Outcome> {
        let arguments = match whole {
            Some(arguments) => arguments,
            None => {
                let schema = agent.input_schema(&self.name, &self.tool).await;
                arguments::from_pairs(&self.arguments, &schema.unwrap_or(Raw::NULL))?
            }
        };
        Ok(agent.call(&self.name, &self.tool, arguments).await)
    }
}

fn print_selected(result: &Raw, filter: &str) -> Result<ExitCode> {
    match agent::select(result, filter) {
        Ok(lines) if lines.is_empty() => {}
        Ok(lines) => terminal::output(&lines),
        // The tool has run, and perhaps must not run again.
        Err(why) => bail!("the tool ran, but --select gave nothing. {why}\nThe whole result:\n{result}"),
    }
    Ok(ExitCode::SUCCESS)
}

fn print(outcome: Outcome, as_json: bool) -> Result<ExitCode> {
    let result = match outcome {
        Ok(result) => result,
        Err(error) => bail!("the server answered with an error: {error}"),
    };
    let failed = result.has("isError", "true");
    let blocks = result.get("content").and_then(|content| content.items()).unwrap_or_default();
    if as_json || blocks.is_empty() {
        terminal::output(result.as_str());
    } else {
        for block in blocks.iter().filter_map(Raw::object) {
            let text = block.text("text").map(String::from).unwrap_or_else(|| {
                format!("[{} content; --json shows it]", block.text("type").unwrap_or_default())
            });
            if failed {
                terminal::warn(usher_downstream::sandbox_note_for_person(&text))
            } else {
                terminal::output(&text)
            }
        }
    }
    Ok(terminal::exit_code(!failed))
}

/// Puts yes-or-no questions, such as those of `ask` rules, to the person at the terminal if there is one.
struct AtTerminal {
    unattended: Arc<Unattended>,
    context: Context,
}

impl Client for AtTerminal {
    fn identity(&self) -> Arc<Identity> {
        self.unattended.identity()
    }

    fn notify(&self, _: &str, _: &str, _: Option<Raw>) {}

    fn can_ask(&self) -> bool {
        terminal::is_interactive()
    }

    fn ask(
        self: Arc<Self>,
        server: &str,
        method: String,
        params: Option<Raw>,
    ) -> BoxFuture<'static, Outcome> {
        // The folder that a shell happens to be in is not to replace the one that the server was given.
        if method == "roots/list"
            && self.context.host.is_none()
            && agent::names_a_folder(&self.context, server)
        {
            return std::future::ready(Ok(json!({"roots": []}).into())).boxed();
        }
        let question = params.as_ref().and_then(Raw::object).unwrap_or_default();
        let form = question.get("requestedSchema").filter(|form| form.get("required").is_none());
        let Some(message) = form.and(question.text("message")).filter(|_| terminal::is_interactive()) else {
            return Arc::clone(&self.unattended).ask(server, method, params);
        };
        say(message);
        let asked = tokio::task::spawn_blocking(|| terminal::confirm("Go on?").unwrap_or(false));
        let action = |agreed| if agreed { "accept" } else { "decline" };
        asked
            .map(move |agreed| Ok(json!({"action": action(agreed.unwrap_or(false)), "content": {}}).into()))
            .boxed()
    }
}
