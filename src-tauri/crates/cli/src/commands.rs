//! The subcommands.

mod add;
mod adjusting;
mod agent;
mod approvals;
mod confine;
mod directory;
mod doctor;
mod edit;
mod history;
mod hook;
mod hosts;
mod hub;
mod index;
mod inputs;
mod launch;
mod lifecycle;
mod lines;
mod log;
mod manuals;
mod marks;
mod mode;
mod model;
mod moving;
mod packages;
mod profile;
mod review;
mod secrets;
mod serve;
mod servers;
mod sign_in;
mod skills;
mod stats;
mod suggestions;
mod switches;
mod team;
mod tokens;
mod worlds;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use usher_application::App;
use usher_catalog::{Decision, Place};

pub use self::moving::follow_moves;
pub use self::skills::Skills;
pub use self::tokens::Tokens;

// Deferred, so that a relay's launch builds only its own options.
#[derive(Subcommand)]
#[command(defer = true)]
pub enum Command {
    /// Run the relay, on stdin and stdout or over HTTP
    Serve(serve::Serve),
    /// Answer Claude Code about a call through the relay; an import adds this to its hooks
    #[command(hide = true)]
    Hook,
    /// Move your hosts' servers into Usher
    Import(hosts::Import),
    /// Add Usher to a host, or change its mode
    Connect(hosts::Connect),
    /// Move a project's servers into a catalog that its team shares
    Init(hosts::Init),
    /// Give hosts their own entries back, and take Usher out
    Restore(hosts::Restore),
    /// Show the hosts on this machine and their state
    Hosts(hosts::Hosts),
    /// Accept changed tools, and a project's or a team's servers
    Review(review::Review),
    /// Start each enabled server once and cache what it offers
    Index(index::Index),
    /// Show your servers, or one server's tools
    List(servers::List),
    /// Find servers that can be added by name
    Directory(directory::Directory),
    /// Add a server by name, command, address, snippet, link or file
    Add(Box<add::Add>),
    /// Change a server's launch, rules or any other field
    Edit(Box<edit::Edit>),
    /// Switch a server on, everywhere or in one host or project
    Enable(adjusting::Switch),
    /// Switch a server off, everywhere or in one host or project
    Disable(adjusting::Switch),
    /// Let a server's tools run
    Allow(adjusting::Decide),
    /// Confirm each call to a server's tools
    Ask(adjusting::Decide),
    /// Hide and refuse a server's tools
    Deny(adjusting::Decide),
    /// Keep a server to the files and hosts that it needs
    Confine(confine::Confine),
    /// Rename a server, which keeps its rules, secrets and sign-in
    Rename(lifecycle::Rename),
    /// Remove a server, with its secrets and sign-in
    Remove(lifecycle::Remove),
    /// Install the packages of npx and uvx servers, at fixed versions
    Lock(packages::Lock),
    /// Update locked servers, where that is safe
    Update(packages::Update),
    /// Take a locked server back to its version before
    Rollback(packages::Rollback),
    /// Show what Usher has changed in the last 30 days
    History(history::History),
    /// Take a change back, and keep those that came after it
    Undo(history::Undo),
    /// Search the tools, as the agent would
    Search(agent::Search),
    /// Call a tool, as the agent would
    Call(agent::Call),
    /// Serve folders of instructions that the agent reads on demand
    #[command(subcommand)]
    Skills(Skills),
    /// Show the worlds and their open tasks, or set their root
    Worlds(worlds::Worlds),
    /// Show your teams' catalogs, or join one
    Team(team::Team),
    /// Keep API keys and tokens in the system keyring
    #[command(subcommand)]
    Secret(secrets::Secrets),
    /// Sign in to a remote server, for every host at once
    Login(sign_in::Login),
    /// Forget the sign-in to a remote server
    Logout(sign_in::Logout),
    /// Manage the tokens of clients over HTTP and in containers
    #[command(subcommand)]
    Token(Tokens),
    /// Print what connects a URL client, a container or an SSH host
    Lines(lines::Lines),
    /// Show or revoke the calls that you have allowed for good
    #[command(subcommand)]
    Approvals(approvals::Approvals),
    /// Refuse calls for now, to all servers or to one
    Pause(switches::Target),
    /// Allow calls again
    Resume(switches::Target),
    /// Make every relay reread its catalog and restart its servers
    Reload,
    /// Show what is running now
    Status(hub::Status),
    /// Pack servers, rules and secrets into one encrypted file
    Export(moving::Export),
    /// Merge an exported file into this machine's servers
    Unpack(moving::Unpack),
    /// Make a project's servers, rules and secrets follow its folder
    Relocate(moving::Relocate),
    /// Find what is wrong, and say how to fix it
    Doctor(doctor::Doctor),
    /// Run the embedded server, which the app starts by itself
    Hub(hub::Hub),
    /// Show what your servers cost with Usher and without it
    Profile(profile::Profile),
    /// Show what Usher has saved and cost, by day, host and server
    Stats(stats::Stats),
    /// Show which servers to move behind search, name or switch off
    Suggestions(suggestions::Suggestions),
    /// Show agents' calls, each failure with its cause and its fix
    Log(log::Log),
    /// Fetch the model that lets search go by meaning
    #[command(subcommand)]
    Model(model::Model),
    /// Print a shell's completion script
    Completions(manuals::Completions),
    /// Write the manual pages into a folder
    ManPages(manuals::ManPages),
}

impl Command {
    /// Only commands that start servers have anything to log.
    pub fn keeps_log(&self) -> bool {
        matches!(
            self,
            Self::Serve(_)
                | Self::Hub(_)
                | Self::Index(_)
                | Self::Search(_)
                | Self::Call(_)
                | Self::Update(_)
        )
    }

    /// Whether it may write in Usher's folder, as following a move and upkeep do. A call waits for the hook.
    pub fn may_write(&self) -> bool {
        !matches!(self, Self::Hook | Self::Profile(_) | Self::Completions(_) | Self::ManPages(_))
    }

    /// The server that it is about, if that may be a project's and the project's own files stay as they are.
    pub fn server_of_any_catalog(&self) -> Option<&str> {
        match self {
            Self::Call(command) => Some(&command.name),
            Self::Confine(command) => Some(&command.name),
            Self::List(command) => command.name.as_deref(),
            Self::Enable(command) | Self::Disable(command) => Some(&command.name),
            Self::Allow(command) | Self::Ask(command) | Self::Deny(command) => Some(&command.name),
            _ => None,
        }
    }

    /// `place` is what `--host` and `--project` name.
    pub async fn run(self, app: &App, place: Place) -> Result<ExitCode> {
        let edits_hosts = matches!(self, Self::Import(_) | Self::Connect(_) | Self::Restore(_));
        let is_long_lived = matches!(self, Self::Serve(_) | Self::Hub(_));
        let _updates = is_long_lived.then(|| tokio::spawn(packages::keep_current(app.context.clone())));
        let outcome = self.dispatch(app, place).await;
        if is_long_lived {
            usher_control::packages::start_daily_update(&app.context);
        }
        if app.recorder.change().is_some() && !edits_hosts && !is_long_lived {
            hosts::follow_catalog(app).await;
        }
        outcome
    }

    async fn dispatch(self, app: &App, place: Place) -> Result<ExitCode> {
        match self {
            Self::Serve(command) => command.run(app).await,
            Self::Hook => hook::run(&app.context),
            Self::Import(command) => command.run(app).await,
            Self::Connect(command) => command.run(app).await,
            Self::Init(command) => command.run(app).await,
            Self::Restore(command) => command.run(app).await,
            Self::Hosts(command) => command.run(app).await,
            Self::Review(command) => command.run(app),
            Self::Index(command) => command.run(app).await,
            Self::List(command) => command.run(app, &place),
            Self::Directory(command) => command.run(&app.context).await,
            Self::Add(command) => command.run(app, place).await,
            Self::Edit(command) => command.run(app, place).await,
            Self::Enable(command) => command.run(app, place, true),
            Self::Disable(command) => command.run(app, place, false),
            Self::Allow(command) => command.run(app, place, Decision::Allow),
            Self::Ask(command) => command.run(app, place, Decision::Ask),
            Self::Deny(command) => command.run(app, place, Decision::Deny),
            Self::Confine(command) => command.run(app).await,
            Self::Rename(command) => command.run(app),
            Self::Remove(command) => command.run(app),
            Self::Lock(command) => command.run(app).await,
            Self::Update(command) => command.run(app).await,
            Self::Rollback(command) => command.run(app).await,
            Self::History(command) => command.run(app),
            Self::Undo(command) => command.run(app),
            Self::Search(command) => command.run(app).await,
            Self::Call(command) => command.run(app).await,
            Self::Skills(command) => command.run(app).await,
            Self::Worlds(command) => command.run(&app.context),
            Self::Team(command) => command.run(app).await,
            Self::Secret(command) => command.run(app),
            Self::Login(command) => command.run(app).await,
            Self::Logout(command) => command.run(app).await,
            Self::Token(command) => command.run(&app.context, &place),
            Self::Lines(command) => command.run(&app.context.home),
            Self::Approvals(command) => command.run(&app.context),
            Self::Pause(target) => target.set_paused(&app.context, &place, true),
            Self::Resume(target) => target.set_paused(&app.context, &place, false),
            Self::Status(command) => command.run(&app.context).await,
            Self::Export(command) => command.run(app).await,
            Self::Unpack(command) => command.run(app).await,
            Self::Relocate(command) => command.run(app),
            Self::Doctor(command) => command.run(app).await,
            Self::Hub(command) => command.run(app).await,
            Self::Profile(command) => command.run(app).await,
            Self::Stats(command) => command.run(app).await,
            Self::Suggestions(command) => command.run(app).await,
            Self::Log(command) => command.run(&app.context),
            Self::Model(command) => command.run(app).await,
            Self::Completions(command) => command.run(),
            Self::ManPages(command) => command.run(),
            Self::Reload => switches::reload(&app.context),
        }
    }
}
