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
    /// Run the relay: on stdin and stdout, as a host launches it, or over HTTP
    Serve(serve::Serve),
    /// Answer Claude Code about a call through the relay; an import adds this to its hooks
    #[command(hide = true)]
    Hook,
    /// Move your hosts' servers into the catalog, and leave each host launching the relay
    Import(hosts::Import),
    /// Add the relay to a host, or change its mode
    Connect(hosts::Connect),
    /// Move a project's servers into a catalog that the team shares
    Init(hosts::Init),
    /// Undo import, connect and init
    Restore(hosts::Restore),
    /// Show the hosts on this machine and their state
    Hosts(hosts::Hosts),
    /// Accept changed tools, and the new or changed servers of a project or a team
    Review(review::Review),
    /// Start each enabled server once and cache what it offers
    Index(index::Index),
    /// Show the catalog
    List(servers::List),
    /// Find servers that can be added by name
    Directory(directory::Directory),
    /// Add a server: by its command or address, or from a snippet, a link or a file
    Add(Box<add::Add>),
    /// Change a server's launch, rules or any other field
    Edit(Box<edit::Edit>),
    /// Switch a server on: everywhere, or with --host and --project only there
    Enable(adjusting::Switch),
    /// Switch a server off: everywhere, or with --host and --project only there
    Disable(adjusting::Switch),
    /// Let a server's tools run: everywhere, or with --host and --project only there
    Allow(adjusting::Decide),
    /// Confirm each call to a server's tools: everywhere, or with --host and --project only there
    Ask(adjusting::Decide),
    /// Hide and refuse a server's tools: everywhere, or with --host and --project only there
    Deny(adjusting::Decide),
    /// Keep a server to the files and hosts that it needs, with a policy that is proposed and tried
    Confine(confine::Confine),
    /// Rename a server, which keeps its rules, secrets, sign-in and approvals
    Rename(lifecycle::Rename),
    /// Remove a server from the catalog, with its secrets and sign-in
    Remove(lifecycle::Remove),
    /// Fix the packages of servers that start through npx or uvx, and install them once
    Lock(packages::Lock),
    /// Update locked servers, where that is safe
    Update(packages::Update),
    /// Take a locked server back to its version before the last update
    Rollback(packages::Rollback),
    /// Show what Usher has changed in the last 30 days
    History(history::History),
    /// Take a change back, and keep those that came after it
    Undo(history::Undo),
    /// Search the tools, as the agent would
    Search(agent::Search),
    /// Call a tool, as the agent would
    Call(agent::Call),
    /// Serve folders of instructions that the agent reads when it needs them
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
    /// Make, list or remove the tokens that clients over HTTP and in containers come with
    #[command(subcommand)]
    Token(Tokens),
    /// Print the lines that connect a URL client, a container or an SSH host
    Lines(lines::Lines),
    /// Show or revoke the calls that you have allowed for good
    #[command(subcommand)]
    Approvals(approvals::Approvals),
    /// Refuse calls to all servers or to one, which --host and --project pause only there
    Pause(switches::Target),
    /// Allow calls again
    Resume(switches::Target),
    /// Make every relay read its catalog again and restart its servers
    Reload,
    /// Show what is running now
    Status(hub::Status),
    /// Put your servers, rules, secrets, teams and skills into one encrypted file, for another machine
    Export(moving::Export),
    /// Merge a file that `usher export` made into this machine's servers
    Unpack(moving::Unpack),
    /// Make a project's servers, rules and secrets follow its folder
    Relocate(moving::Relocate),
    /// Find what is wrong, and say how to fix it
    Doctor(doctor::Doctor),
    /// Run the embedded server, which the app starts by itself
    Hub(hub::Hub),
    /// Show what your servers cost with Usher and without it; writes nothing
    Profile(profile::Profile),
    /// Show what Usher has saved and cost, by day, host and server
    Stats(stats::Stats),
    /// Show what your use suggests: servers to move behind search, to name or to switch off
    Suggestions(suggestions::Suggestions),
    /// Show agents' calls, each failure with its cause and its fix
    Log(log::Log),
    /// The model that lets search go by meaning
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
            Self::Edit(command) => command.run(app, place),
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
