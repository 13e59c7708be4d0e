//! The subcommands.

mod agent;
mod hub;
mod index;
mod secrets;
mod serve;
mod servers;
mod sign_in;
mod switches;

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Subcommand;
use usher_downstream::Runtime;

#[derive(Subcommand)]
pub enum Command {
    /// Run the relay on stdin and stdout; this is what a host launches
    Serve(serve::Serve),
    /// Start each enabled server once and cache what it offers
    Index(index::Index),
    /// Show the catalog
    List(servers::List),
    /// Add a server to the catalog
    Add(Box<servers::Add>),
    /// Remove a server from the catalog
    Remove(servers::Remove),
    /// Search the tools, as the agent would
    Search(agent::Search),
    /// Call a tool, as the agent would
    Call(agent::Call),
    /// Keep API keys and tokens in the system keyring
    #[command(subcommand)]
    Secret(secrets::Secrets),
    /// Sign in to a remote server, for every host at once
    Login(sign_in::Login),
    /// Forget the sign-in to a remote server
    Logout(sign_in::Logout),
    /// Refuse calls to one server, or to all, in every relay
    Pause(switches::Target),
    /// Allow calls again
    Resume(switches::Target),
    /// Make every relay read its catalog again and restart its servers
    Reload,
    /// Show what is running now
    Status(hub::Status),
    /// Run the embedded server, which the app starts by itself
    Hub(hub::Hub),
}

impl Command {
    /// Only commands that start servers have anything to log.
    pub fn keeps_log(&self) -> bool {
        matches!(self, Self::Serve(_) | Self::Hub(_) | Self::Index(_) | Self::Search(_) | Self::Call(_))
    }

    pub async fn run(self, runtime: &Arc<Runtime>) -> Result<ExitCode> {
        match self {
            Self::Serve(command) => command.run(runtime).await,
            Self::Index(command) => command.run(runtime).await,
            Self::List(command) => command.run(runtime),
            Self::Add(command) => command.run(&runtime.context),
            Self::Remove(command) => command.run(&runtime.context),
            Self::Search(command) => command.run(runtime).await,
            Self::Call(command) => command.run(runtime).await,
            Self::Secret(command) => command.run(runtime),
            Self::Login(command) => command.run(runtime).await,
            Self::Logout(command) => command.run(runtime).await,
            Self::Pause(target) => target.set_paused(&runtime.context, true),
            Self::Resume(target) => target.set_paused(&runtime.context, false),
            Self::Status(command) => command.run(&runtime.context).await,
            Self::Hub(command) => command.run(runtime).await,
            Self::Reload => switches::reload(&runtime.context),
        }
    }
}
