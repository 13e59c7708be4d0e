//! Finding a newer tree, trying it beside the one in force, and switching between them.

use usher_application::App;
use usher_catalog::packages::{Tree, is_newer};
use usher_downstream::packages::{Builds, Manager, data_of, load_tree, save_tree};
use usher_downstream::review::{Review, changes_between};
use usher_downstream::{Manifest, Supervisor, make_visible};
use usher_home::files;

use super::records::{Waiting, now};
use super::subject::{Member, Subject, is_of_team};
use super::{Error, Outcome, Report, days};
use crate::changes;

/// How many earlier trees a server can go back through.
const KEPT_TREES: usize = 5;

#[derive(Debug, Clone, Copy, Default)]
pub struct Terms {
    /// Take releases however young they are.
    pub now: bool,
    /// Take newer dependencies even if the server's own version stays.
    pub dependencies: bool,
    /// Nobody asked for it, or is there to answer.
    pub(super) is_daily: bool,
}

impl Terms {
    pub fn new(now: bool, dependencies: bool) -> Self {
        Self { now, dependencies, is_daily: false }
    }
}

/// Updates the named servers, or all that are locked. `progress` gets each report as it is made.
pub async fn update(
    app: &App,
    names: &[String],
    terms: Terms,
    progress: impl Fn(&Report),
) -> Result<Vec<Report>, Error> {
    for name in names {
        Subject::locked(app, name)?;
    }
    let mut reports = Vec::new();
    for subject in Subject::find(app, names)? {
        if let Some(current) = subject.tree.as_ref().filter(|_| !is_of_team(subject.entry())) {
            reports.push(update_one(&subject, current, terms).await);
            reports.last().into_iter().for_each(&progress);
        }
    }
    Ok(reports)
}

/// Takes the waiting update that was shown as `revision`. It waits again if it then shows more to accept.
pub async fn accept(app: &App, name: &str, revision: &str) -> Result<Report, Error> {
    let (subject, current) = Subject::locked(app, name)?;
    let is_shown = |waiting: &Waiting| waiting.revision == revision && waiting.replaces == current.digest();
    let shown = subject.record().waiting.filter(is_shown);
    let found = shown.and_then(|shown| Some((load_tree(&app.context.home, &shown.tree)?, shown)));
    let (tree, shown) = found.ok_or_else(|| Error::NotWaiting(name.to_owned()))?;
    Ok(match subject.manager(true).await {
        Ok(manager) => attempt(&subject, &manager, &current, &tree, Terms::default(), Some(&shown)).await,
        Err(why) => subject.report(Outcome::Failed, &why),
    })
}

/// Goes back to the tree before the last update. Its install was kept, so this needs no network.
pub async fn rollback(app: &App, name: &str) -> Result<Report, Error> {
    let (subject, current) = Subject::locked(app, name)?;
    let mut earlier = subject.record().earlier;
    earlier.retain(|digest| *digest != current.digest());
    let tree = earlier.pop().and_then(|digest| load_tree(&app.context.home, &digest));
    let tree = tree.ok_or_else(|| Error::NoEarlier(name.to_owned()))?;
    subject.switch(Some(&tree), &format!("Take {} back to {}", subject.label(), tree.version))?;
    subject.note(|record| {
        (record.earlier, record.waiting, record.remark) = (earlier, None, None);
        record.declined = record
            .declined
            .take()
            .filter(|it| is_newer(it, &current.version))
            .or(Some(current.version.clone()));
    });
    let mut text = format!(
        "is back at {}, for new sessions. {} is not taken again unasked.",
        tree.version, current.version
    );
    if let Err(failure) = subject.members[0].start(Some(&tree), true).await {
        text += &format!("\nBut it {}", failure.for_person());
    }
    for other in &subject.members[1..] {
        let _ = other.start(Some(&tree), true).await;
    }
    Ok(subject.report(Outcome::Changed, &text))
}

/// What a check found.
enum Found {
    Nothing,
    /// With a sentence on the release.
    TooYoung(String),
    Tree(Box<Tree>),
}

pub(super) async fn update_one(subject: &Subject, current: &Tree, terms: Terms) -> Report {
    let version = &current.version;
    let is_exact = subject.entry().server.runner().is_some_and(|runner| runner.package.exact().is_some());
    if is_exact && !terms.dependencies {
        return subject
            .report(Outcome::Unchanged, &format!("stays at {version}, the version that its launch names."));
    }
    let found = match subject.manager(!terms.is_daily).await {
        Ok(manager) => look(subject, &manager, current, terms).await.map(|found| (manager, found)),
        Err(why) => Err(format!("it {}", why.trim_end_matches('.'))),
    };
    let (outcome, remark) = match found {
        Ok((manager, Found::Tree(tree))) => {
            return attempt(subject, &manager, current, &tree, terms, None).await;
        }
        Ok((_, Found::Nothing)) => (Outcome::Unchanged, None),
        Ok((_, Found::TooYoung(remark))) => (Outcome::HeldBack, Some(remark)),
        Err(why) => (Outcome::Failed, Some(format!("The check for updates failed, because {why}."))),
    };
    let text = remark
        .as_ref()
        .map_or(format!("is up to date, at {version}."), |it| format!("stays at {version}. {it}"));
    subject.note(|record| {
        // Its release may have been withdrawn.
        record.waiting.take_if(|_| remark.is_none() && !terms.is_daily);
        (record.checked_at, record.remark) = (Some(now()), remark);
        record.is_held_back = outcome == Outcome::HeldBack;
    });
    subject.report(outcome, &text)
}

async fn look(subject: &Subject, manager: &Manager, current: &Tree, terms: Terms) -> Result<Found, String> {
    // To read a package that has no wheel, uv may have to run it.
    let builds = if terms.is_daily { Builds::As(current) } else { Builds::Any };
    let newest =
        manager.newest(if terms.now { builds } else { Builds::As(current) }).await.map_err(|why| why.0)?;
    let declined = subject.record().declined.filter(|_| terms.is_daily);
    let is_wanted = |version: &str| {
        is_newer(version, &current.version)
            && declined.as_ref().is_none_or(|declined| is_newer(version, declined))
    };
    if !is_wanted(&newest) && !terms.dependencies {
        return Ok(Found::Nothing);
    }
    let age = if terms.now { 0 } else { manager.minimum_age(&subject.lock).await.map_err(|why| why.0)? };
    let tree = manager.resolve(age, Some(current), builds).await.map_err(|why| match age {
        0 => why.0,
        _ => format!("{newest} is out, but no tree of releases {} old was found. {why}", days(age)),
    })?;
    let is_refreshed = terms.dependencies && tree.version == current.version && tree != *current;
    if !is_wanted(&tree.version) && !is_refreshed {
        let is_too_young = is_wanted(&newest) && age > 0;
        let remark = format!("{newest} is out, and is taken once it is {} old.", days(age));
        return Ok(if is_too_young { Found::TooYoung(remark) } else { Found::Nothing });
    }
    if age > 0 && !manager.is_dated(&tree.version).await.map_err(|why| why.0)? {
        return Ok(Found::TooYoung(format!(
            "{} is out, but its registry does not say since when.",
            tree.version
        )));
    }
    Ok(Found::Tree(Box::new(tree)))
}

/// Switches to `tree` unless there is anything to wait for that was not `shown`.
async fn attempt(
    subject: &Subject,
    manager: &Manager,
    current: &Tree,
    tree: &Tree,
    terms: Terms,
    shown: Option<&Waiting>,
) -> Report {
    let mut waiting = Waiting {
        version: tree.version.clone(),
        replaces: current.digest(),
        tree: tree.digest(),
        ..Waiting::default()
    };
    let scripts: Vec<_> =
        tree.scripts().difference(&current.scripts()).map(|name| make_visible(name)).collect();
    if shown.is_none() && !scripts.is_empty() {
        waiting.reasons.push(format!("it would run a new install script, that of {}", scripts.join(" and ")));
    } else if terms.is_daily && subject.members.iter().any(Member::asks_user) {
        waiting.reasons.push("trying it would ask your password manager".to_owned());
    } else {
        let builds = if shown.is_some() { Builds::Any } else { Builds::As(current) };
        if let Err(why) = try_tree(subject, manager, tree, builds, &mut waiting).await {
            (waiting.reasons, waiting.is_broken) = (vec![why], true);
        }
    }
    waiting.revision = files::digest(serde_json::to_vec(&waiting).unwrap_or_default());
    let is_accepted = !waiting.is_broken && shown.is_some_and(|shown| shown.revision == waiting.revision);
    let switched = if waiting.reasons.is_empty() || is_accepted {
        switch(subject, current, tree, &waiting).await
    } else {
        wait(subject, current, tree, waiting)
    };
    switched.unwrap_or_else(|error| {
        subject.report(Outcome::Failed, &format!("stays at {}: {error}", current.version))
    })
}

/// Installs the tree, starts each server from it, and notes how what they offer differs.
async fn try_tree(
    subject: &Subject,
    manager: &Manager,
    tree: &Tree,
    builds: Builds<'_>,
    waiting: &mut Waiting,
) -> Result<(), String> {
    match (manager.install(tree, builds).await, builds) {
        (Ok(_), _) => {}
        // Its wheels are for other systems, which a tree does not show.
        (Err(why), Builds::As(_)) if why.0.contains("no usable wheels") => {
            waiting.reasons.push(format!("it may have to build a package from source. {why}"));
            return Ok(());
        }
        (Err(why), _) => return Err(format!("it did not install: {why}")),
    }
    let mut removed = Vec::new();
    for member in &subject.members {
        let started = member.start(Some(tree), false).await;
        let after =
            started.map_err(|failure| format!("it {}", failure.for_person().trim_end_matches('.')))?;
        // The cache may be from another folder or host, for which a server can have other tools.
        let cached = || {
            usher_downstream::Server::new(&Supervisor::ephemeral(&member.app), member.entry.clone())
                .manifest()
        };
        let before = member.start(None, false).await.ok().or_else(cached).unwrap_or_default();
        for change in changes_between(&before, &after).into_iter().map(changes::describe) {
            if waiting.changes.iter().all(|known| known.fingerprint != change.fingerprint) {
                waiting.changes.push(change);
            }
        }
        removed.extend(removed_tools(&before, &after));
    }
    removed.sort();
    removed.dedup();
    if !removed.is_empty() {
        waiting.reasons.push(format!("it no longer has {}", removed.join(", ")));
    }
    if let Some(file) = subject.tree.as_ref().and_then(|current| data_of(&subject.context().home, current)) {
        let file = make_visible(&file.to_string_lossy()).into_owned();
        waiting.reasons.push(format!(
            "it saves {file} inside its package, and open sessions would go on with the old version's copy of that"
        ));
    }
    if !waiting.changes.is_empty() {
        waiting.reasons.push("it changes what it tells the agent".to_owned());
    }
    Ok(())
}

fn removed_tools(before: &Manifest, after: &Manifest) -> Vec<String> {
    let gone = before.tools.iter().filter(|tool| after.tool(&tool.name).is_none());
    gone.map(|tool| make_visible(&tool.name).into_owned()).collect()
}

fn wait(subject: &Subject, current: &Tree, tree: &Tree, waiting: Waiting) -> Result<Report, Error> {
    save_tree(&subject.context().home, tree)?;
    subject.note(|record| {
        (record.checked_at, record.remark, record.waiting) = (Some(now()), None, Some(waiting.clone()))
    });
    let text = format!("stays at {}. {}", current.version, waiting.sentence(&current.version));
    Ok(Report { waiting: Some(waiting), ..subject.report(Outcome::Waiting, &text) })
}

async fn switch(subject: &Subject, current: &Tree, tree: &Tree, accepted: &Waiting) -> Result<Report, Error> {
    let (from, to) = (&current.version, &tree.version);
    let (action, text) = match from == to {
        true => (
            format!("Update the dependencies of {}", subject.label()),
            format!("has newer dependencies, at {to}"),
        ),
        false => (format!("Update {} to {to}", subject.label()), format!("is updated from {from} to {to}")),
    };
    subject.switch(Some(tree), &action)?;
    subject.note(|record| {
        record.earlier.retain(|digest| *digest != current.digest());
        record.earlier.push(current.digest());
        record.earlier.drain(..record.earlier.len().saturating_sub(KEPT_TREES));
        (record.checked_at, record.remark, record.waiting, record.declined) = (Some(now()), None, None, None);
    });
    // The cache must have the new tools, and the user has just reviewed them.
    let fingerprints: Vec<_> = accepted.changes.iter().map(|change| change.fingerprint.clone()).collect();
    for member in subject.members.iter().filter(|_| !accepted.reasons.is_empty()) {
        let home = &member.app.context.home;
        if member.start(Some(tree), true).await.is_ok() && Review::new(home, &member.entry.id).has_changes() {
            changes::accept_for(home, &member.entry.id, &fingerprints)?;
        }
    }
    Ok(subject.report(Outcome::Changed, &format!("{text}, for new sessions.")))
}

impl Waiting {
    pub(super) fn sentence(&self, current: &str) -> String {
        let what = if self.version == current { "An update of its dependencies" } else { &self.version };
        let verb = if self.is_broken { "was not taken" } else { "waits for you" };
        format!("{what} {verb}, because {}.", self.reasons.join(", and "))
    }
}
