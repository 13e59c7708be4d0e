//! Changes to one server, each for one place: a switch, a tool's rule, or any field.
//!
//! A change says what to do and not what the entry should become, and is worked out again under the catalog's
//! lock. So two that are made at once both hold.

mod steps;

use serde::Deserialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::edit::{self, Change, Draft};
use usher_catalog::{
    Catalog, Context, Decision, FieldChange, Origin, OriginKind, Place, Sandbox, Server, Sharing, same_name,
};

use self::steps::Steps;
use crate::controls::Guard;
use crate::credentials::Credentials;
use crate::editing::{self, Error};
use crate::server_view::ServerView;

#[derive(Debug, Clone, Deserialize, TS)]
#[serde(tag = "kind", rename_all = "camelCase", rename_all_fields = "camelCase")]
pub enum Adjustment {
    Enable {
        is_on: bool,
    },
    /// With no list, hosts that are connected later get it too.
    ListHosts {
        hosts: Option<Vec<String>>,
    },
    /// `tool` may also be a glob.
    Decide {
        tool: String,
        #[ts(as = "DecisionName")]
        decision: Decision,
    },
    /// Takes a text out of `deny`, `ask` or `pin`.
    DropRule {
        field: String,
        text: String,
    },
    Guard {
        guard: Guard,
        is_on: bool,
    },
    Share {
        #[ts(type = r#""session" | "project" | "machine""#)]
        sharing: Sharing,
    },
    RecordArguments {
        is_on: bool,
    },
    /// How long its start, or else each call, may take.
    Wait {
        is_for_start: bool,
        seconds: u64,
    },
    /// With none, the entry's sandbox is taken off.
    #[serde(skip)]
    Confine {
        sandbox: Option<Sandbox>,
    },
    /// Adds to the entry's sandbox, if it has one.
    #[serde(skip)]
    Widen {
        more: Sandbox,
    },
    #[serde(skip)]
    Field {
        field: String,
        change: FieldChange,
    },
}

pub(crate) fn timeout_field(is_for_start: bool) -> &'static str {
    if is_for_start { "connectTimeoutSeconds" } else { "callTimeoutSeconds" }
}

/// For the UI's types.
#[derive(TS)]
#[ts(rename = "Decision", rename_all = "lowercase")]
pub enum DecisionName {
    Allow,
    Ask,
    Deny,
}

pub struct Request {
    name: String,
    place: Place,
    adjustments: Vec<Adjustment>,
    edits_project: bool,
}

impl Request {
    /// For a project's or a team's server, the change goes to the user's own catalog, and binds nobody else.
    pub fn own(name: &str, place: Place, adjustments: Vec<Adjustment>) -> Self {
        Self { name: name.to_owned(), place, adjustments, edits_project: false }
    }

    /// The same, but the server of a project's catalog that the user named is changed there.
    pub fn in_entry(name: &str, place: Place, adjustments: Vec<Adjustment>) -> Self {
        Self { edits_project: true, ..Self::own(name, place, adjustments) }
    }
}

pub struct Plan {
    pub change: Change,
    /// For the user: what still holds, and what matches nothing.
    pub notes: Vec<String>,
    credentials: Credentials,
}

impl Plan {
    pub fn changes_the_catalog(&self) -> bool {
        self.change.before.as_deref() != Some(self.change.after.as_bytes())
    }

    pub fn is_empty(&self) -> bool {
        !self.changes_the_catalog() && self.secret_names().next().is_none()
    }

    /// Those that get a value.
    pub fn secret_names(&self) -> impl Iterator<Item = &str> {
        self.credentials.names()
    }
}

pub fn apply(app: &App, request: &Request) -> Result<Plan, Error> {
    let view = ServerView::find(app, &Catalog::load(&app.context), &request.name)?;
    let (target, mut made) = (in_edited_catalog(app, &view, request), None);
    edit::apply_fresh(&app.context.home, &target.context.catalog_path(), || {
        let plan = made.insert(plan(app, request)?);
        plan.credentials.store(&target)?;
        Ok::<_, Error>(plan.change.clone())
    })?;
    let mut made = made.map_or_else(|| plan(app, request), Ok)?;
    made.notes.extend(stand_in(app, &view, request));
    Ok(made)
}

/// Nothing is written.
pub fn plan(app: &App, request: &Request) -> Result<Plan, Error> {
    let catalog = Catalog::load(&app.context);
    let mut view = ServerView::find(app, &catalog, &request.name)?;
    if request.adjustments.iter().any(|step| matches!(step, Adjustment::Decide { .. })) {
        view = view.with_hosts_rules(&catalog);
    }
    crate::servers::check_host(&catalog, &request.place)?;
    let (target, name) = (in_edited_catalog(app, &view, request), view.name());
    let origin = Origin::edited(&target.context);
    let is_definition = origin.id == view.entry.origin.id;

    let mut draft = Draft::open(&target.context.catalog_path())?;
    let bare = Server { name: name.to_owned(), ..Server::default() };
    let written = editing::written(&draft, name)?;
    let old = written.clone().unwrap_or(bare.clone());
    crate::credentials::hide(app, &old);

    let mut steps = Steps::new(&view, &origin, &request.place, old.clone(), is_definition);
    for adjustment in &request.adjustments {
        steps.take(adjustment)?;
    }
    let (mut new, notes) = steps.finish();
    let mut credentials = Credentials::default();
    if new.launch_spec() != old.launch_spec() {
        credentials = Credentials::take(&target, &old, &mut new)?;
    }
    match written {
        _ if is_definition => editing::replace(&mut draft, name, new)?,
        Some(_) if new == bare => draft.remove(name)?,
        Some(_) => draft.replace(name, &new)?,
        None if new == bare => {}
        None => draft.add(&new)?,
    }
    Ok(Plan { change: draft.finish(), notes, credentials })
}

/// The app whose edits go to the catalog that this change belongs in.
fn in_edited_catalog(app: &App, view: &ServerView, request: &Request) -> App {
    let kind = view.entry.origin.kind;
    if kind == OriginKind::Project && request.edits_project {
        return app.clone();
    }
    let mut own = app.clone();
    own.context = Context { project_config: None, ..app.context.clone() };
    // `--config` can name a project's catalog too.
    if kind == OriginKind::Project && Origin::edited(&own.context).id == view.entry.origin.id
        || kind == OriginKind::User
    {
        own.context.config = None;
    }
    own
}

/// Switching a server off can leave its name to another catalog's.
fn stand_in(app: &App, before: &ServerView, request: &Request) -> Option<String> {
    if !request.adjustments.iter().any(|step| matches!(step, Adjustment::Enable { is_on: false })) {
        return None;
    }
    let catalog = Catalog::load(&app.context);
    for (origin, file) in &catalog.files {
        for definition in &file.definitions {
            let is_rival = same_name(&definition.server.name, before.name()) && definition.fault.is_none();
            if is_rival && ServerView::new(app, &catalog, origin, definition).is_on_within(&request.place) {
                let whose = crate::health::whose(origin);
                return Some(format!("Sessions there now get the server of this name in {whose}."));
            }
        }
    }
    None
}

#[cfg(test)]
mod tests;
