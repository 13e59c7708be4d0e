//! What `--host` and `--project` mean to each command. A flag is honoured or refused, never ignored: a user who
//! types `remove gh --host cursor` must not lose the server in every host.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};
use usher_catalog::trust::Trust;
use usher_catalog::{Context, Place};
use usher_control::tokens;

use crate::commands::{Command, Skills, Tokens};

/// The two flags, as they were given.
pub struct Scope {
    pub host: Option<String>,
    pub project: Option<PathBuf>,
}

/// With the reason for each refusal, and what to do instead.
enum Takes {
    Both,
    Host(&'static str),
    Project(&'static str),
    Neither(&'static str),
}

const EVERYWHERE: &str = "It is the same for every host and project.";

/// There is no arm for the rest, so a new command must decide.
fn takes(command: &Command) -> Takes {
    use Command::*;
    match command {
        Serve(serve) if serve.listens() => Takes::Neither(
            "Each client counts as the host `token:NAME`, in the project that its token was made for.",
        ),
        Token(Tokens::Add { .. }) => Takes::Project("A token counts as a host of its own, `token:NAME`."),
        Token(_) | Lines(_) => Takes::Neither(EVERYWHERE),
        // As a session there would see things.
        Serve(_) | Index(_) | List(_) | Search(_) | Call(_) | Doctor(_) | Profile(_) => Takes::Both,
        Skills(self::Skills::List { .. } | self::Skills::Check { .. }) => Takes::Both,
        // The change holds only there.
        Add(_) | Edit(_) | Enable(_) | Disable(_) | Allow(_) | Ask(_) | Deny(_) => Takes::Both,
        Pause(_) | Resume(_) => Takes::Both,
        Import(_) | Connect(_) | Restore(_) => Takes::Project("Name the host after the command."),
        Init(_) => Takes::Project("Name the host's file after the command."),
        Hosts(_) => Takes::Project("It shows every host."),
        Review(_) => Takes::Project("What you accept is accepted for every host."),
        Confine(_) => Takes::Project("A server has one sandbox for every host."),
        Lock(_) | Update(_) | Rollback(_) => {
            Takes::Neither("A lock belongs to a catalog. --project-config names a project's.")
        }
        Login(_) | Logout(_) => Takes::Project("All hosts share one sign-in."),
        Team(team) if team.heeds_project() => Takes::Project("A team's catalog is for every host."),
        Team(_) => Takes::Neither("`join`, `set` and `secret` are for one project with --here."),
        Remove(_) => Takes::Neither(
            "It acts in every host and project. `usher disable NAME` takes --host and --project, and acts only there.",
        ),
        Secret(_) => Takes::Neither("A secret belongs to a catalog. --project-config names a project's."),
        Relocate(_) => Takes::Neither("Name the project's old and new folder after the command."),
        Log(_) => Takes::Host("The log does not say which project a call came from."),
        Status(_) | Stats(_) | Suggestions(_) | History(_) | Undo(_) | Export(_) | Unpack(_) => {
            Takes::Neither("It covers every host and project.")
        }
        Skills(_) | Worlds(_) | Directory(_) | Rename(_) | Approvals(_) | Reload | Hook | Hub(_)
        | Model(_) | Completions(_) | ManPages(_) => Takes::Neither(EVERYWHERE),
    }
}

impl Scope {
    /// Refuses the flags that the command would not honour, and puts the others into its context. Gives the place
    /// that they name.
    pub fn apply(self, command: &Command, context: &mut Context) -> Result<Place> {
        match (takes(command), &self.host, &self.project) {
            (Takes::Project(why) | Takes::Neither(why), Some(_), _) => {
                bail!("this command does not take --host, so nothing was done. {why}")
            }
            (Takes::Host(why) | Takes::Neither(why), _, Some(_)) => {
                bail!("this command does not take --project, so nothing was done. {why}")
            }
            _ => {}
        }
        let folder = self.project.map(|project| context.cwd.join(project));
        context.project = folder.clone().unwrap_or(context.cwd.clone());
        context.host = self.host;
        // A host's entry must launch whatever has become of its folder.
        if matches!(command, Command::Serve(_)) {
            return Ok(Place::default());
        }
        // The commands that take only a project can undo things in a folder that is gone.
        if let (Some(folder), Takes::Both) = (&folder, takes(command)) {
            ensure!(folder.is_dir(), "there is no folder {}. --project takes a path.", folder.display());
        }
        context.host = context.host.take().map(usher_control::servers::host_id);
        // As the token's own sessions see things.
        if matches!(command, Command::Call(_) | Command::Search(_) | Command::List(_))
            && folder.is_none()
            && let Some(name) = context.token()
        {
            let trust = Trust::load(&context.home)?;
            let token = trust.token(name).ok_or_else(|| tokens::Error::NoSuchToken(name.to_owned()))?;
            *context = context.for_token(token);
        }
        Ok(Place::new(context.host.as_deref(), folder.as_deref()))
    }
}
