//! The list of Usher's changes, and taking one back.
//!
//! An undo is a change like any other, so it can be undone too. An import is taken back by a restore of its
//! backups, since later imports may share its servers. Any other change is taken back step by step.

mod steps;

use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
pub use usher_history::KEPT_DAYS;
use usher_history::{Change, Kind, Recorded};
use usher_home::history::Subject;
use usher_hosts::{Host, Machine, Outcome, RestorePlan, RestoreRequest};

use self::steps::Reversal;
use crate::moving::Past;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    History(#[from] usher_history::Error),
    #[error(transparent)]
    Catalog(#[from] usher_catalog::Error),
    #[error(transparent)]
    Hosts(#[from] usher_hosts::Error),
    #[error(transparent)]
    Secrets(#[from] usher_secrets::Error),
    #[error("there is no change {0}. `usher history` lists those of the last {KEPT_DAYS} days")]
    NoSuchChange(u64),
    #[error("there is no change to undo")]
    NoChange,
    #[error(
        "change {0} has been undone already. To have it back, undo that undo, which `usher history` lists"
    )]
    AlreadyUndone(u64),
    #[error(
        "{0} is running, and would write its old settings back. Quit it, then undo this. Nothing was changed"
    )]
    Running(String),
    #[error("nothing was undone: {0}")]
    Blocked(String),
}

#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "HistoryRow")]
pub struct Row {
    pub id: u64,
    /// In milliseconds since 1970.
    pub time: u64,
    pub title: String,
    /// What it did besides what the title says.
    pub details: Vec<String>,
    pub undoes: Option<u64>,
    pub is_undone: bool,
    /// Usher was stopped during it, so it may have been made only in part.
    pub was_cut_short: bool,
}

/// What an undo will do, or has done.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Undoing {
    pub change: Row,
    /// None if all is as it was before that change.
    pub actions: Vec<String>,
    pub notes: Vec<String>,
    /// What could not be taken back. Undoing again tries that again.
    pub problems: Vec<String>,
}

impl From<&Change> for Row {
    fn from(change: &Change) -> Self {
        let mut details = change.actions.clone();
        let title = match (change.undoes, change.kind) {
            (Some(undone), _) => format!("Undo change {undone}"),
            (None, Kind::Import) => "Set hosts up to use Usher".to_owned(),
            (None, Kind::Restore) => "Restore hosts' own settings".to_owned(),
            (None, Kind::Edit) if details.is_empty() => "Change the catalog".to_owned(),
            (None, Kind::Edit) => details.remove(0),
        };
        let &Change { id, time, undoes, is_undone, was_cut_short, .. } = change;
        Self { id, time, title, details, undoes, is_undone, was_cut_short }
    }
}

/// Newest first.
pub fn list(app: &App) -> Vec<Row> {
    usher_history::list(&app.context.home).iter().map(Row::from).collect()
}

/// Gives how many changes were forgotten.
pub fn clear(app: &App) -> Result<usize, Error> {
    Ok(usher_history::clear(&app.context.home, &app.secrets)?)
}

/// With no `id`, of the newest change that stands and is no undo, so that undoing again goes further back.
pub fn plan_undo(app: &App, id: Option<u64>) -> Result<Undoing, Error> {
    take_back(app, id, false)
}

pub fn undo(app: &App, id: u64) -> Result<Undoing, Error> {
    take_back(app, Some(id), true)
}

fn take_back(app: &App, id: Option<u64>, is_for_real: bool) -> Result<Undoing, Error> {
    let home = &app.context.home;
    let mut changes = usher_history::list(home).into_iter();
    let change = match id {
        Some(id) => changes.find(|change| change.id == id).ok_or(Error::NoSuchChange(id))?,
        None => changes.find(|change| !change.is_undone && change.undoes.is_none()).ok_or(Error::NoChange)?,
    };
    if change.is_undone {
        return Err(Error::AlreadyUndone(change.id));
    }
    let (mut steps, machine) =
        (usher_history::open(home, &app.secrets, &change)?, Machine::new(&app.context)?);
    let past = Past::since(app, change.id);
    let mut undoing =
        Undoing { change: Row::from(&change), actions: Vec::new(), notes: Vec::new(), problems: Vec::new() };
    if change.kind == Kind::Import {
        let request = restore_of(&steps);
        let mut restore = usher_hosts::plan_restore(&machine, &app.secrets, &request)?;
        if let Some(host) = restore.plan.quit_first.pop() {
            return Err(Error::Running(host));
        }
        if let (Some(problem), []) = (restore.plan.problems.first(), &restore.plan.files[..]) {
            return Err(Error::Blocked(problem.message.clone()));
        }
        if is_for_real {
            restore = usher_hosts::apply_restore(&machine, &app.secrets, &request, &restore, &mut drop)?;
            past.mend_relays(app, &machine)?;
        }
        undoing.describe(restore);
    } else {
        steps.iter_mut().for_each(|step| past.update(app, &machine, step));
        let reversal = Reversal::new(app, &machine, steps);
        undoing.actions = reversal.plan()?;
        if is_for_real {
            reversal.apply()?;
        }
    }
    if is_for_real && undoing.problems.is_empty() {
        app.recorder.has_undone(change.id)?;
    }
    Ok(undoing)
}

fn restore_of(steps: &[Recorded]) -> RestoreRequest {
    let mut request = RestoreRequest { all_projects: true, ..RestoreRequest::default() };
    for step in steps {
        match &step.subject {
            Subject::HostFile { host, .. } => {
                request.hosts.extend(Host::of_id(host).map(|host| host.id.to_owned()))
            }
            Subject::Backup { number, .. } => request.change.push(*number),
            _ => {}
        }
    }
    request
}

impl Undoing {
    fn describe(&mut self, RestorePlan { plan, offers, .. }: RestorePlan) {
        for file in &plan.files {
            let returning =
                plan.servers.iter().filter(|it| it.file == file.path && it.outcome == Outcome::Returns);
            let names: Vec<_> = returning.map(|server| server.name.as_str()).collect();
            let servers =
                if names.is_empty() { String::new() } else { format!(", with {}", names.join(", ")) };
            self.actions.push(format!("Restore {}{servers}", file.path.display()));
        }
        self.notes = plan.notes;
        for offer in offers {
            self.notes.push(format!("{} loses {}, which stays in Usher.", offer.host, offer.server));
        }
        self.problems = plan.problems.into_iter().map(|problem| problem.message).collect();
    }
}
