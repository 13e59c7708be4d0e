use std::io::IsTerminal;
use std::net::{Ipv4Addr, SocketAddr};
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use clap::Args;
use usher_application::App;
use usher_catalog::Catalog;
use usher_catalog::trust::Trust;
use usher_control::placement::{self, Launch, Wish};
use usher_control::serving;
use usher_downstream::Supervisor;
use usher_ledger::trace;
use usher_relay::http::{self, Listeners, Settings};
use usher_relay::{Mode, Options, Relay, Services};

use super::mode::ModeChoice;
use crate::{signals, terminal};

#[derive(Args)]
pub struct Serve {
    /// Be this one server, with its own tools, prompts and resources
    #[arg(long, value_name = "NAME")]
    server: Option<String>,
    /// What the host calls this entry, if not by the server's name or `usher`
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// Which tools the host is shown [default: meta, or named with --server]
    #[arg(long, value_enum, ignore_case = true)]
    mode: Option<ModeChoice>,
    /// Record each search and call in this file, for `usher profile --trace`
    #[arg(long, value_name = "FILE")]
    trace_out: Option<PathBuf>,
    #[command(flatten)]
    listening: Listening,
}

#[derive(Args)]
#[group(id = "listening", multiple = true, conflicts_with_all = ["entry", "trace_out"])]
struct Listening {
    /// Serve streamable HTTP at /mcp on this port or address, to clients with a token [default: 127.0.0.1:8747]
    #[arg(long, value_name = "ADDRESS", value_parser = http::parse_address)]
    http: Option<Option<SocketAddr>>,
    /// Serve the same on a socket in this folder, for a container to mount [default: socket, in Usher's folder]
    #[arg(long, value_name = "DIR")]
    socket: Option<Option<PathBuf>>,
    /// Also answer to this name or IP address of this machine; an address other than loopback needs one
    #[arg(long, value_name = "NAME", requires = "http")]
    allow_host: Vec<String>,
    /// Also take requests from this web page's origin, such as http://localhost:6274
    #[arg(long, value_name = "URL", requires = "http")]
    allow_origin: Vec<String>,
}

impl Listening {
    async fn run(self, app: &App, mode: Mode) -> Result<ExitCode> {
        let (home, stop) = (&app.context.home, signals::stop_requested()?);
        let (mut listeners, mut places) = (Listeners::default(), Vec::new());
        if let Some(address) = self.http {
            let address = address.unwrap_or((Ipv4Addr::LOCALHOST, http::DEFAULT_PORT).into());
            places.push(serving::listen_on_port(&mut listeners, address, &self.allow_host).await?);
        }
        if let Some(folder) = self.socket {
            let folder =
                folder.map_or_else(|| serving::socket_folder(home), |folder| app.context.cwd.join(folder));
            places.push(serving::listen_in_folder(&mut listeners, home, &folder)?.display().to_string());
        }
        if Trust::load(home)?.tokens().is_empty() {
            terminal::warn(
                "There is no token yet, so every request is refused. Run `usher token add NAME --server NAME`.",
            );
        }
        for problem in Catalog::load(&app.context).problems {
            terminal::warn(format!("usher: {problem}"));
        }
        places.iter().for_each(|place| terminal::say(format!("Serving at {place}")));
        let placements = Some(usher_control::tokens::hosts_rules());
        let settings = Settings { mode, hosts: self.allow_host, origins: self.allow_origin, placements };
        http::serve(&app.long_lived(), settings, listeners, stop).await;
        Ok(ExitCode::SUCCESS)
    }
}

impl Serve {
    pub fn is_shared_in_auto(&self) -> bool {
        self.server.is_none() && matches!(self.mode, Some(ModeChoice::Auto))
    }

    pub fn listens(&self) -> bool {
        self.listening.http.is_some() || self.listening.socket.is_some()
    }

    pub async fn run(self, app: &App) -> Result<ExitCode> {
        let mode = match (self.server.clone(), self.mode) {
            (Some(server), _) => Mode::Named(server),
            (None, None | Some(ModeChoice::Auto | ModeChoice::Meta)) => Mode::Meta,
            (None, Some(ModeChoice::Named | ModeChoice::Direct)) => Mode::Direct,
        };
        if self.listens() {
            return Box::pin(self.listening.run(app, mode)).await;
        }
        if std::io::stdin().is_terminal() {
            terminal::warn(
                "Usher is waiting for an MCP host on stdin. `usher import` sets your hosts up to launch it.",
            );
        }
        let is_stand_in = self.entry.is_some();
        let launch = match (self.server.map(|server| self.entry.unwrap_or(server)), self.mode) {
            (Some(name), Some(ModeChoice::Auto)) => Some(Launch::Entry { name, wish: Wish::Auto }),
            (Some(name), Some(ModeChoice::Meta)) => Some(Launch::Entry { name, wish: Wish::Meta }),
            (Some(_), _) => None,
            (None, Some(ModeChoice::Auto)) if is_stand_in => Some(Launch::StandIn),
            (None, Some(ModeChoice::Auto)) => Some(Launch::Auto),
            (None, None) => Some(Launch::Plain),
            (None, Some(_)) => Some(Launch::Chosen),
        };
        let placements = launch.and_then(|launch| placement::reader(&app.context, launch));
        let trace = self.trace_out.map(|path| {
            trace::Output::create(&path).with_context(|| format!("cannot write the trace {}", path.display()))
        });
        let options = Options { mode, placements, ..Options::default() };
        let relay = Relay::open(Services::new(&app.context), Supervisor::new(app), options);
        // Hosts show a server's stderr where users look for why it has no tools.
        for problem in relay.problems() {
            terminal::warn(format!("usher: {problem}"));
        }
        let (relay, clues) = (relay.recording(trace.transpose()?), usher_control::hosts::clues(&app.context));
        let (input, output) = usher_wire::stdio::open();
        usher_relay::serve(relay, clues, input, output, signals::stop_requested()?).await;
        Ok(ExitCode::SUCCESS)
    }
}
