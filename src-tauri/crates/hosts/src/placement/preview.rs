//! What a host's relays will do with its servers once an import has written their entries.

use std::path::Path;

use super::needs::Needs;
use super::scene::Scene;
use super::{Candidate, Decision, Wish, cost};
use crate::Host;
use crate::files::Files;

/// Holds the user's servers, on which it also depends what pays for a project's.
pub struct Preview {
    host: &'static Host,
    everywhere: Vec<Candidate>,
    /// What those need outside any project, once that has been worked out.
    needs: Option<Vec<Needs>>,
}

impl Preview {
    pub fn new(host: &'static Host, everywhere: Vec<Candidate>) -> Self {
        Self { host, everywhere, needs: None }
    }

    /// For each of the user's servers, its way, and whether a wish could put it behind a route.
    pub fn everywhere(&mut self, files: &mut Files) -> Vec<(Decision, bool)> {
        let scene = Scene::read(files, self.host, None, &[]);
        let needs = self.needs.insert(scene.needs_of_files(&self.everywhere));
        decide(&scene, &self.everywhere, needs, self.everywhere.len())
    }

    /// The same for a project's own. Only in the project in hand are the user's servers judged anew.
    pub fn in_project(
        &mut self,
        files: &mut Files,
        project: &Path,
        own: Vec<Candidate>,
    ) -> Vec<(Decision, bool)> {
        let (scene, count) = (Scene::read(files, self.host, Some(project), &[]), own.len());
        let mut needs = scene.needs_of_files(&own);
        match self.needs.as_ref().filter(|_| !files.machine.folder.starts_with(project)) {
            Some(known) => needs.extend_from_slice(known),
            None => needs.extend(scene.needs_of_files(&self.everywhere)),
        }
        self.everywhere.splice(..0, own);
        let decided = decide(&scene, &self.everywhere, &needs, count);
        self.everywhere.drain(..count);
        decided
    }
}

/// For the first `count` of the candidates.
fn decide(
    scene: &Scene,
    candidates: &[Candidate],
    of_files: &[Needs],
    count: usize,
) -> Vec<(Decision, bool)> {
    let obstacle = scene.obstacle(crate::relay::NAME);
    let needs_of =
        |candidate: &Candidate, needs: &Needs| scene.with_wish(candidate, needs.clone(), obstacle.as_deref());
    let needs: Vec<_> = candidates.iter().zip(of_files).map(|(one, needs)| needs_of(one, needs)).collect();
    let can_route = |(candidate, needs): (&Candidate, &Needs)| {
        needs_of(&Candidate { wish: Wish::Meta, ..candidate.clone() }, needs).named.is_none()
    };
    let decisions = cost::weigh(scene, candidates, &needs).into_iter().take(count);
    decisions.zip(candidates.iter().zip(of_files).map(can_route)).collect()
}
