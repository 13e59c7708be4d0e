//! What a server can reach, in plain words.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use usher_catalog::sandbox::Bounds;
use usher_catalog::trust::Trust;
use usher_catalog::{Context, Entry, Origin, Server, Transport};
use usher_downstream::host_approval;
use usher_sandbox::Closed;

/// Stands for whichever project a session is in.
const PROJECT: &str = "/\u{fffc}";

/// For a server that is about to be added.
pub fn of_server(context: &Context, server: &Server) -> Vec<String> {
    of_entry(
        context,
        &Entry::new(server.clone(), Arc::new(Origin::edited(context)), context),
        &Trust::default(),
    )
}

pub(super) fn of_entry(context: &Context, entry: &Entry, trust: &Trust) -> Vec<String> {
    if entry.server.transport() != Transport::Stdio {
        return vec!["It runs on another machine, and gets only what is sent to it.".to_owned()];
    }
    let (mut anywhere, mut entry) = (context.clone(), entry.clone());
    (anywhere.cwd, entry.project) = (PROJECT.into(), PROJECT.into());
    let Bounds { read, write, network } = match entry.bounds(&anywhere) {
        Ok(Some(bounds)) => bounds,
        Ok(None) => {
            let all = "It can do all that you can: read and change your files, use your keys, and connect anywhere.";
            return vec![all.to_owned()];
        }
        Err(cause) => return vec![format!("It does not start, because {cause}")],
    };
    let closed = Closed::of(context);
    let places = |paths: &[PathBuf]| listed(paths.iter().map(|path| place(&closed, path)).collect());
    let mut hosts: Vec<_> = network.iter().map(|rule| host(&rule.to_string())).collect();
    let approvals = trust.record(&entry.id).into_iter().flat_map(|record| &record.approvals);
    let approved = approvals.filter(|(target, rule)| host_approval(&entry.id, target).rule == *rule);
    hosts.extend(approved.map(|(target, _)| format!("{} (you answered “always”)", host(target))));

    let mut sentences = Vec::new();
    sentences.extend(places(&write).map(|places| format!("It can read and change {places}.")));
    sentences.extend(places(&read).map(|places| format!("It can read {places}.")));
    let others = if sentences.is_empty() { "your files" } else { "your other files" };
    sentences.push(format!("It has a home folder of its own, and cannot open {others}."));
    sentences.push(match listed(hosts) {
        Some(hosts) => format!("It can connect to {hosts}. You are asked about any other address."),
        None => "It can connect nowhere without asking you.".to_owned(),
    });
    if write.iter().any(|path| closed.holds_home(path)) {
        sentences.push(
            "Your home folder has files that other programs run, so this confines it little.".to_owned(),
        );
    }
    sentences
}

fn place(closed: &Closed, path: &Path) -> String {
    let below = |root: &Path| Some(path.strip_prefix(root).ok()?.display().to_string());
    match (below(PROJECT.as_ref()).as_deref(), closed.user_home().and_then(below).as_deref()) {
        (Some(""), _) => "the project's folder".to_owned(),
        (Some(inner), _) => format!("`{inner}` in the project"),
        (_, Some("")) => "your home folder, without your keys and Usher's folder".to_owned(),
        (_, Some(inner)) => format!("`~/{inner}`"),
        _ if path == Path::new("/proc") => "the command lines of your other programs".to_owned(),
        _ => format!("`{}`", path.display()),
    }
}

fn host(rule: &str) -> String {
    match rule.strip_prefix("localhost") {
        _ if rule == "*" => "any public site".to_owned(),
        Some("") => "any port of this machine".to_owned(),
        Some(port) if port.starts_with(':') => format!("port {} of this machine", &port[1..]),
        _ => format!("`{rule}`"),
    }
}

fn listed(mut items: Vec<String>) -> Option<String> {
    let last = items.pop()?;
    Some(if items.is_empty() { last } else { format!("{} and {last}", items.join(", ")) })
}
