//! Whether a route pays. Sizes are estimates, in tokens of every request.

use usher_catalog::placement::{BYTES_PER_TOKEN, KEPT_INSTRUCTIONS, REQUEST_TOKENS, REQUESTS_IN_A_TASK};
use wildmatch::WildMatch;

use super::needs::Needs;
use super::routing::Loading;
use super::scene::Scene;
use super::{Candidate, Decision, Way, Wish};

/// One line in a host's list of deferred tools.
const NAME: usize = 11;
/// A server's own `route` and `route_read`, and its name in the search's description.
const OWN_ROUTES: usize = 175;
const ON_SHARED_ROUTE: usize = 8;
const META_TOOLS_SIZE: usize = 500;
/// A search is one more request in each task.
const WORTH_A_SEARCH: usize = REQUEST_TOKENS / REQUESTS_IN_A_TASK + META_TOOLS_SIZE;
/// Where the host would have searched anyway, no request is added. Twice the meta-tools allows for wrong estimates.
const WORTH_ANOTHER_SEARCH: usize = 2 * META_TOOLS_SIZE;
/// A host's own search finds a small server's tools as well, and all its rules then apply as they are.
const WORTH_LEAVING_ITS_SEARCH: usize = 100;
const META_TOOLS: usize = 4;

/// One server behind its route.
struct Weight {
    direct: usize,
    saved: usize,
    /// How many tools the host still has for it.
    tools: usize,
}

fn weight(scene: &Scene, candidate: &Candidate, needs: &Needs) -> Option<Weight> {
    let facts = candidate.facts.as_ref()?;
    let (tools, instructions) = match scene.loading {
        Loading::Whole => (facts.tool_bytes / BYTES_PER_TOKEN, facts.instruction_bytes),
        Loading::Names => (facts.tools.len() * NAME, facts.instruction_bytes.min(KEPT_INSTRUCTIONS)),
    };
    let globs: Vec<_> = needs.listed.iter().map(|glob| WildMatch::new(glob)).collect();
    let listed = facts.tools.iter().filter(|tool| globs.iter().any(|glob| glob.matches(tool))).count();
    let shares_route = scene.host.routing.guard.is_some() && !needs.own_route;
    let (door, routes) = if shares_route { (ON_SHARED_ROUTE, 0) } else { (OWN_ROUTES, 2) };
    let direct = tools + instructions / BYTES_PER_TOKEN;
    let saved = direct.saturating_sub(door + tools * listed / facts.tools.len().max(1));
    let saved = if scene.loading == Loading::Names && saved < WORTH_LEAVING_ITS_SEARCH { 0 } else { saved };
    Some(Weight { direct, saved, tools: listed + routes })
}

/// What a host still loads of a server behind its route, besides the meta-tools.
pub fn left_when_routed(scene: &Scene, candidate: &Candidate, needs: &Needs) -> usize {
    weight(scene, candidate, needs).map_or(0, |it| (it.direct - it.saved).saturating_sub(ON_SHARED_ROUTE))
}

/// What a route would save on a named server that takes `direct` tokens, if that is worth it. The first server
/// behind a route must pay for the meta-tools, and for the searches of those that follow it there.
pub fn saved_by_routing(direct: usize, is_first: bool) -> Option<usize> {
    let saved = direct.saturating_sub(OWN_ROUTES);
    match is_first {
        true => (saved >= WORTH_A_SEARCH).then(|| saved - META_TOOLS_SIZE),
        false => (saved >= WORTH_LEAVING_ITS_SEARCH).then_some(saved),
    }
}

/// `needs` has an item for each candidate.
pub fn weigh(scene: &Scene, candidates: &[Candidate], needs: &[Needs]) -> Vec<Decision> {
    let weights: Vec<_> =
        candidates.iter().zip(needs).map(|(one, needs)| weight(scene, one, needs)).collect();
    let worth = match scene.loading {
        Loading::Whole => WORTH_A_SEARCH,
        Loading::Names => WORTH_ANOTHER_SEARCH,
    };
    let decide = |is_crowded: bool| {
        let all = candidates.iter().zip(needs).zip(&weights);
        let mut decisions: Vec<_> = all
            .map(|((candidate, needs), weight)| alone(candidate, needs, weight.as_ref(), worth, is_crowded))
            .collect();
        let routed = || (0..decisions.len()).filter(|at| decisions[*at].way == Way::Meta);
        let saved: usize = routed().filter_map(|at| Some(weights[at].as_ref()?.saved)).sum();
        if saved < worth && !is_crowded && routed().all(|at| candidates[at].wish != Wish::Meta) {
            let why = format!("a search would cost {} more than it saves", scene.host.name);
            decisions
                .iter_mut()
                .filter(|one| one.way == Way::Meta)
                .for_each(|one| *one = Decision::named(&why));
        }
        decisions
    };
    let decisions = decide(false);
    let count = |((decision, candidate), weight): ((&Decision, &Candidate), &Option<Weight>)| match weight {
        Some(weight) if decision.way == Way::Meta => weight.tools,
        _ => candidate.tools().len(),
    };
    let tools: usize = decisions.iter().zip(candidates).zip(&weights).map(count).sum();
    let is_crowded = scene.loading == Loading::Whole && tools + META_TOOLS > scene.host.routing.tool_limit;
    if is_crowded { decide(true) } else { decisions }
}

/// The way for one server, if the meta-tools are there anyway. `worth` is what a search costs, and `is_crowded` says
/// that the host has too many tools.
fn alone(
    candidate: &Candidate,
    needs: &Needs,
    weight: Option<&Weight>,
    worth: usize,
    is_crowded: bool,
) -> Decision {
    let routed = |reason: String| Decision { way: Way::Meta, reason };
    if let Some(why) = &needs.named {
        return Decision::named(why);
    }
    if candidate.wish == Wish::Meta {
        return routed("you chose that".into());
    }
    let Some(weight) = weight else {
        return Decision { way: Way::BySize, reason: "nothing needs its tools' names".into() };
    };
    match weight {
        Weight { tools, .. } if is_crowded && *tools >= candidate.tools().len() => {
            Decision::named("it has no more tools than its route would")
        }
        Weight { saved: 0, .. } if is_crowded => routed("the host takes only so many tools".into()),
        Weight { saved: 0, .. } => Decision::named("it is too small for a route to pay"),
        Weight { direct, .. } if needs.is_busy && !is_crowded && *direct <= worth => {
            Decision::named("you use it often, and it costs less than a search")
        }
        Weight { saved, .. } => {
            routed(format!("that saves about {} tokens in each request", saved.next_multiple_of(10)))
        }
    }
}
