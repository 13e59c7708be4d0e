use std::process::ExitCode;

use anyhow::Result;
use clap::{Args, ValueEnum};
use usher_control::serving::Switch;
use usher_control::serving::lines::{self, FarSide};
use usher_home::{Home, Stored};

use crate::terminal::{self, say};

#[derive(Args)]
pub struct Lines {
    /// Where the agent is
    #[arg(value_enum, ignore_case = true, default_value = "url")]
    side: Side,
    /// The port that Usher serves on [default: the app's]. For a container on Linux, this means Docker Desktop
    #[arg(long)]
    port: Option<u16>,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Clone, Copy, ValueEnum)]
enum Side {
    /// On this machine, in a client that takes a URL
    Url,
    /// In a container that you start
    Docker,
    /// In an editor's dev container
    Devcontainer,
    /// On a machine that you reach with SSH
    Ssh,
}

impl Lines {
    pub fn run(self, home: &Home) -> Result<ExitCode> {
        let side = match self.side {
            Side::Url => FarSide::Url,
            Side::Docker => FarSide::Docker,
            Side::Devcontainer => FarSide::Devcontainer,
            Side::Ssh => FarSide::Ssh,
        };
        let port = match self.port {
            Some(port) => port,
            None => Switch::load(home)?.port,
        };
        let lines = lines::prepare(home, side, port, self.port.is_some())?;
        if self.json {
            terminal::json(&lines)?;
            return Ok(ExitCode::SUCCESS);
        }
        let keep = if cfg!(windows) { "$env:USHER_TOKEN = (" } else { "export USHER_TOKEN=$(" };
        say(format!(
            "# Make a token for the servers that it may reach\n{keep}usher token add NAME --server SERVER)"
        ));
        say(format!("\n# Serve, unless the app's switch under Hosts is on\n{}", lines.serve));
        for step in &lines.steps {
            say(format!("\n# {}\n{}", step.about, step.text));
        }
        if side != FarSide::Url {
            say(
                "\n# The servers run on this machine, with your files and your network, and not where the agent is.",
            );
        }
        Ok(ExitCode::SUCCESS)
    }
}
