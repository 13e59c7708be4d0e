//! What a host would load once its servers go through Usher.

use super::scene::Scene;
use super::{Candidate, Decision, cost};
use crate::files::{Exclusions, Files};
use crate::{Host, Machine};

pub struct Forecast {
    /// Whether the host's own tool search is on, where its settings decide that.
    pub searches: Option<bool>,
    /// For each server, with an estimate of the tokens that it takes behind its route.
    pub decisions: Vec<(Decision, u64)>,
}

/// As a [`super::Preview`] has it, in the machine's project.
pub fn forecast(machine: &Machine, host: &'static Host, candidates: &[Candidate]) -> Forecast {
    let exclusions = Exclusions::default();
    let scene = Scene::read(&mut Files::new(machine, &exclusions), host, Some(&machine.folder), &[]);
    let needs = scene.needs(candidates, scene.obstacle(crate::relay::NAME).as_deref());
    let left =
        candidates.iter().zip(&needs).map(|(one, needs)| cost::left_when_routed(&scene, one, needs) as u64);
    Forecast {
        searches: scene.searches(),
        decisions: cost::weigh(&scene, candidates, &needs).into_iter().zip(left).collect(),
    }
}

/// As [`Forecast::searches`].
pub fn host_searches(machine: &Machine, host: &'static Host) -> Option<bool> {
    if host.routing.stays_named.is_some() {
        return None;
    }
    Scene::read(&mut Files::new(machine, &Exclusions::default()), host, Some(&machine.folder), &[]).searches()
}
