//! Brings an old change up to date with the moves since, so that undoing it puts back no path that is gone.

use std::path::Path;

use usher_application::App;
use usher_catalog::Relocation;
use usher_catalog::edit::Draft;
use usher_history::Recorded;
use usher_home::history::Subject;
use usher_hosts::{Host, Machine};

use super::places::Places;
use super::relocate::repoint_catalog;

/// The moves since one change, the oldest first.
pub struct Past(Vec<Relocation>);

impl Past {
    pub fn since(app: &App, change: u64) -> Self {
        let home = &app.context.home;
        let mut trail = Places::load(home).ok().flatten().unwrap_or_default().trail;
        trail.retain(|followed| followed.after_change >= change);
        for undone in usher_history::list(home).into_iter().filter(|change| change.is_undone) {
            trail.retain(|followed| followed.own_change != Some(undone.id));
        }
        Self(trail.into_iter().map(|followed| followed.moved).collect())
    }

    /// Contents that cannot be read stay as they are, and the undo says why.
    pub fn update(&self, app: &App, machine: &Machine, step: &mut Recorded) {
        for moved in &self.0 {
            match &mut step.subject {
                Subject::Catalog { path, .. } | Subject::HostFile { path, .. } | Subject::Lock { path } => {
                    *path = moved.path(path).unwrap_or(path.clone());
                }
                Subject::Secrets { scope } => *scope = moved.text(scope).unwrap_or(scope.clone()),
                Subject::Backup { .. } | Subject::Undo { .. } => {}
            }
        }
        let whole = self.joined();
        for bytes in [&mut step.before, &mut step.after].into_iter().flatten() {
            for moved in &whole {
                let now = match &step.subject {
                    Subject::Catalog { path, .. } => in_catalog(app, moved, path, bytes),
                    Subject::HostFile { host, path } => Host::of_id(host)
                        .and_then(|host| usher_hosts::mended(machine, moved, path, host, bytes).ok()),
                    _ => None,
                };
                *bytes = now.unwrap_or(std::mem::take(bytes));
            }
        }
    }

    /// A restore that stops at an earlier import gives files back as they were before the home moved.
    pub fn mend_relays(&self, app: &App, machine: &Machine) -> Result<(), usher_hosts::Error> {
        for moved in self.joined().iter().filter(|moved| machine.usher_home.path().starts_with(&moved.to)) {
            usher_hosts::mend_relays(machine, &app.secrets, moved)?;
        }
        Ok(())
    }

    /// Each move, to where its folder is now.
    fn joined(&self) -> Vec<Relocation> {
        let onward = |(position, moved): (usize, &Relocation)| {
            let later = self.0[position + 1..].iter();
            Relocation::new(
                &moved.from,
                later.fold(moved.to.clone(), |to, next| next.path(&to).unwrap_or(to)),
            )
        };
        self.0.iter().enumerate().map(onward).filter(|moved| moved.from != moved.to).collect()
    }
}

/// A project's catalog is not re-pointed by a move, so its earlier contents are not either.
fn in_catalog(app: &App, moved: &Relocation, path: &Path, bytes: &[u8]) -> Option<Vec<u8>> {
    let is_own = usher_catalog::catalog_id(path) == usher_catalog::catalog_id(&app.context.home.catalog());
    let mut draft = Draft::new(path, Some(bytes.to_vec())).ok().filter(|_| is_own)?;
    let changed = repoint_catalog(&mut draft, &app.context, moved, false).ok()?;
    (changed > 0).then(|| draft.finish().after.into_bytes())
}
