//! What the last 30 days say that the user could do next. Only dismissals are stored.

use std::collections::{BTreeMap, HashMap};
use std::time::SystemTime;

use serde::Serialize;
use ts_rs::TS;
use usher_application::App;
use usher_catalog::{Catalog, Place};
use usher_downstream::{blocking, cached_facts};
use usher_hosts::placement::saved_by_routing;
use usher_ledger::report::{HostUse, Range, Summary};
use usher_os::shell_word;

use crate::adjusting::{self, Adjustment, Request};
use crate::hosts::{self, Findings, HostStatus, ImportRequest, ServerWay, ServerWish, Way, Wish};
use crate::server_view::ServerView;

const DAYS: u32 = 30;
/// In how many sessions, on how many days, a server must have gone unused before each step is suggested.
const BEFORE_ROUTING: (i64, i64) = (5, 3);
const BEFORE_SWITCHING_OFF: (i64, i64) = (10, 7);
/// Fewer, in each request, are no reason for a change.
const NOTABLE_TOKENS: i64 = 100;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Ledger(#[from] usher_ledger::Error),
    #[error(transparent)]
    Hosts(#[from] hosts::Error),
    #[error(transparent)]
    Catalog(#[from] crate::editing::Error),
    #[error("\"{0}\" is not suggested, or no longer is. `usher suggestions` lists those that are")]
    Unknown(String),
    #[error("nothing was changed: {0}")]
    NotMade(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "SuggestedStep")]
pub enum Step {
    /// Move a server that a host does not call behind the search.
    Route,
    /// Give a busy server its own tools.
    Name,
    SwitchOff,
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Suggestion {
    pub id: String,
    pub step: Step,
    pub server: String,
    pub host: Option<String>,
    pub title: String,
    pub reason: String,
    /// About how many it would save in each request, or 0 if next to none.
    pub tokens: i64,
    /// The change to a host's file, if it is one.
    #[serde(skip)]
    request: Option<ImportRequest>,
}

fn dismissal(id: &str) -> String {
    format!("suggestion {id}")
}

fn was_idle(used: &HostUse, (sessions, days): (i64, i64)) -> bool {
    used.savings.calls == 0 && used.savings.sessions >= sessions && used.days >= days
}

/// The most helpful first.
pub async fn list(app: &App, now: SystemTime) -> Result<Vec<Suggestion>, Error> {
    let own = app.clone();
    let (catalog, summary, busy) = blocking(move || {
        let catalog = Catalog::load(&own.context);
        let ledger = super::open(&own.context.home, &catalog)?;
        Ok::<_, Error>((catalog, ledger.summary(Range { now, days: DAYS })?, ledger.busy_servers(now)?))
    })
    .await?;
    // Reading every host's files is the dear part, and a new user has nothing to be told.
    if summary.in_hosts.values().flat_map(BTreeMap::values).all(|used| used.days < BEFORE_ROUTING.1) {
        return Ok(Vec::new());
    }
    let (hosts, mut found) = (hosts::list(app).await?, Vec::new());
    for host in &hosts {
        for way in host.ways.iter().filter(|way| way.can_change) {
            let Some(used) = summary.in_hosts.get(&way.host).and_then(|servers| servers.get(&way.server))
            else {
                continue;
            };
            let is_busy = busy.iter().any(|(host, server)| (host, server) == (&way.host, &way.server));
            found.extend(to_move(host, way, used, is_busy));
        }
    }
    let own = app.clone();
    found.extend(blocking(move || to_switch_off(&own, &catalog, &summary, &hosts)).await);
    let dismissed = usher_hosts::dismissed(&app.context.home);
    found.retain(|suggestion| !dismissed.contains(&dismissal(&suggestion.id)));
    // Behind the search an unused server costs next to nothing, and is still there.
    let to_route: Vec<_> =
        found.iter().filter(|it| it.step == Step::Route).map(|it| it.server.clone()).collect();
    found.retain(|it| it.step != Step::SwitchOff || !to_route.contains(&it.server));
    found.sort_by(|one, other| (other.tokens, &one.id).cmp(&(one.tokens, &other.id)));
    found.dedup_by(|one, other| one.id == other.id);
    Ok(found)
}

fn to_move(host: &HostStatus, way: &ServerWay, used: &HostUse, is_busy: bool) -> Option<Suggestion> {
    let (server, label, savings) = (&way.server, hosts::label(&way.host), &used.savings);
    let (step, wish, verb, title, reason, tokens) = match way.way {
        Way::Named if was_idle(used, BEFORE_ROUTING) => {
            let is_first = host.ways.iter().all(|other| other.host != way.host || other.way != Way::Meta);
            let saved = saved_by_routing(savings.per_request(savings.baseline).max(0) as usize, is_first)?;
            let reason = format!("{label} had its tools in {} sessions, and called none.", savings.sessions);
            (
                Step::Route,
                Wish::Meta,
                "route",
                format!("Move {server} behind search in {label}"),
                reason,
                saved as i64,
            )
        }
        Way::Meta if is_busy && -savings.freed_per_request >= NOTABLE_TOKENS => {
            let reason = format!(
                "{label} calls it on most days, and the searches for it cost more than its tools would."
            );
            let title = format!("Give {server} its own tools in {label}");
            (Step::Name, Wish::Named, "name", title, reason, -savings.freed_per_request)
        }
        _ => return None,
    };
    let request = ImportRequest {
        hosts: vec![host.id.clone()],
        connect_only: true,
        wishes: vec![ServerWish { server: way.id.clone(), wish }],
        ..ImportRequest::default()
    };
    let (id, host) = (format!("{verb}/{}/{server}", way.host), Some(way.host.clone()));
    Some(Suggestion { id, step, server: server.clone(), host, title, reason, tokens, request: Some(request) })
}

fn to_switch_off(app: &App, catalog: &Catalog, summary: &Summary, hosts: &[HostStatus]) -> Vec<Suggestion> {
    let routed: HashMap<_, _> = (hosts.iter().flat_map(|host| &host.ways))
        .filter(|way| way.way == Way::Meta)
        .map(|way| ((way.host.as_str(), way.server.as_str()), way.wish))
        .collect();
    let suggest = |view: &ServerView| {
        let server = view.name();
        let mut used = HostUse::default();
        for (host, servers) in &summary.in_hosts {
            let Some(HostUse { savings, days }) = servers.get(server) else { continue };
            used.days = used.days.max(*days);
            used.savings.sessions += savings.sessions;
            used.savings.calls += savings.calls;
            match routed.get(&(host.as_str(), server)) {
                // The user has chosen to keep it there.
                Some(Wish::Meta) => return None,
                Some(_) => {}
                None => used.savings.resting += savings.resting,
            }
        }
        let (is_idle, savings) = (was_idle(&used, BEFORE_SWITCHING_OFF), used.savings);
        // A channel is there to speak, not to be called.
        if !is_idle || !view.is_on_anywhere() || cached_facts(view.context(), &view.entry)?.is_channel {
            return None;
        }
        let mut reason = format!("None of its tools has run in {} sessions.", savings.sessions);
        if view.cached().outline().is_some_and(|it| it.prompts + it.resources + it.templates > 0) {
            reason += " It also has prompts or resources, whose use is not recorded.";
        }
        Some(Suggestion {
            id: format!("off/{server}"),
            step: Step::SwitchOff,
            server: server.to_owned(),
            host: None,
            title: format!("Switch {server} off"),
            reason,
            tokens: Some(savings.per_request(savings.resting))
                .filter(|tokens| *tokens >= NOTABLE_TOKENS)
                .unwrap_or(0),
            request: None,
        })
    };
    ServerView::all(app, catalog).iter().filter_map(suggest).collect()
}

async fn find(app: &App, id: &str) -> Result<Suggestion, Error> {
    let all = list(app, SystemTime::now()).await?;
    all.into_iter()
        .find(|known| known.id.eq_ignore_ascii_case(id))
        .ok_or_else(|| Error::Unknown(id.to_owned()))
}

#[derive(Debug, Serialize, TS)]
pub struct Taken {
    /// What was done, for the user.
    pub text: String,
    /// For `undo`.
    pub change: Option<u64>,
}

/// Like a switch, it acts at once, and is one change in the history.
pub async fn take(app: &App, id: &str) -> Result<Taken, Error> {
    let Suggestion { step, server, host, request, .. } = find(app, id).await?;
    let text = match (request, host) {
        (Some(request), Some(host)) => {
            let plan = hosts::plan_job(app, &request).await?;
            if let Some(running) = plan.quit_first.first() {
                return Err(Error::NotMade(format!(
                    "{running} would write its old settings back. Quit it first"
                )));
            }
            let done = hosts::apply_job(app, &request, &plan, Findings::default()).await?;
            let label = hosts::label(&host);
            if done.files.is_empty() {
                let hint = format!(
                    "{label}'s file could not be changed. `usher hosts {}` says why",
                    shell_word(&host)
                );
                return Err(Error::NotMade(hint));
            }
            let way = if step == Step::Name { "has its own tools" } else { "is behind search" };
            format!("{server} {way} in {label}, from its next session.")
        }
        _ => {
            let (own, request) = (
                app.clone(),
                Request::own(&server, Place::default(), vec![Adjustment::Enable { is_on: false }]),
            );
            let notes = blocking(move || adjusting::apply(&own, &request).map(|plan| plan.notes)).await?;
            [vec![format!("{server} is off.")], notes].concat().join(" ")
        }
    };
    Ok(Taken { text, change: app.recorder.change() })
}

/// It is not suggested again.
pub async fn dismiss(app: &App, id: &str) -> Result<(), Error> {
    Ok(hosts::dismiss(&app.context, vec![dismissal(&find(app, id).await?.id)])?)
}
