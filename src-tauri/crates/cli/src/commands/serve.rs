use std::io::IsTerminal;
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::{Args, ValueEnum};
use usher_downstream::Runtime;
use usher_relay::{Mode, Relay};

use crate::{signals, terminal};

#[derive(Args)]
pub struct Serve {
    /// Which tools the host is shown
    #[arg(long, value_enum, default_value_t, ignore_case = true)]
    mode: ModeChoice,
}

#[derive(Clone, Copy, Default, ValueEnum)]
enum ModeChoice {
    /// A few meta-tools that find and call the rest
    #[default]
    Meta,
    /// Every tool, for hosts with a tool search of their own
    Direct,
}

impl Serve {
    pub async fn run(self, runtime: &Arc<Runtime>) -> Result<ExitCode> {
        if std::io::stdin().is_terminal() {
            terminal::warn(
                "Usher is waiting for an MCP host on stdin. `usher import` sets your hosts up to launch it.",
            );
        }
        let mode = match self.mode {
            ModeChoice::Meta => Mode::Meta,
            ModeChoice::Direct => Mode::Direct,
        };
        let relay = Relay::new(Arc::clone(runtime), mode);
        // Hosts show a server's stderr where users look for why it has no tools.
        relay
            .pool()
            .catalog()
            .problems
            .iter()
            .for_each(|problem| terminal::warn(format!("usher: {problem}")));
        let (input, output) = usher_wire::stdio::open();
        usher_relay::serve(relay, input, output, signals::stop_requested()?).await;
        Ok(ExitCode::SUCCESS)
    }
}
