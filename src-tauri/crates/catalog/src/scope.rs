//! Whether a server or an override applies in a session's host and project.

use std::path::{Path, PathBuf};

use usher_home::files;

use crate::{Context, Origin, Override, Server, same_name};

impl Server {
    /// Whether it is switched on for this host, outside any project that has a switch of its own.
    pub fn is_on_for(&self, host: &str) -> bool {
        let own = self.overrides.iter().filter(|item| {
            item.project.is_none() && item.host.as_ref().is_none_or(|named| same_name(named, host))
        });
        let is_on = own.filter_map(|item| item.enabled).next_back().unwrap_or(self.enabled);
        is_on && self.hosts.as_ref().is_none_or(|hosts| hosts.iter().any(|listed| same_name(listed, host)))
    }

    /// A folder in which it is seen, if it is not seen everywhere.
    pub fn some_project(&self, origin: &Origin, context: &Context) -> Option<PathBuf> {
        let mut folders =
            self.projects.iter().flatten().filter_map(|project| folder_of(project, origin, context));
        folders.find(|folder| folder.is_dir())
    }
}

pub(crate) fn is_in_host(server: &Server, context: &Context) -> bool {
    match (&server.hosts, &context.host) {
        // A token names its own servers.
        _ if context.token().is_some() => true,
        (Some(hosts), Some(host)) => hosts.iter().any(|listed| same_name(listed, host)),
        _ => true,
    }
}

pub(crate) fn is_enabled_in(server: &Server, origin: &Origin, context: &Context) -> bool {
    let in_project = (server.projects.as_ref())
        .is_none_or(|projects| projects.iter().any(|project| is_within(project, origin, context)));
    // A project that the session only may be in can switch a server off, and never on.
    let switch = |item: &Override| {
        let is_sure = item.project.as_ref().is_none_or(|project| is_within(project, origin, context));
        item.enabled.filter(|enabled| is_sure || !enabled)
    };
    let applying = server.overrides.iter().filter(|item| may_apply(item, origin, context));
    let switched = applying.rev().find_map(switch);
    is_in_host(server, context) && in_project && switched.unwrap_or(server.enabled)
}

/// The layers of this host and of every project that the session may be in, with the exceptions that surely
/// apply.
pub(crate) fn overrides_in(server: &Server, origin: &Origin, context: &Context) -> Vec<Override> {
    let is_only_in = |project: &String| match (folder_of(project, origin, context), &context.other_projects) {
        (Some(folder), Some(others)) if !context.has_stale_paths => {
            others.iter().chain([&context.project]).all(|own| holds(project, &folder, own, context))
        }
        _ => false,
    };
    let mut layers = vec![server.own_layer()];
    layers.extend(server.overrides.iter().filter(|item| may_apply(item, origin, context)).cloned());
    for layer in &mut layers {
        layer.exceptions.retain(|exception| {
            is_for_host(exception.host.as_deref(), context)
                && exception.project.as_ref().is_none_or(is_only_in)
        });
    }
    layers
}

fn is_for_host(named: Option<&str>, context: &Context) -> bool {
    named.is_none_or(|named| context.host.as_ref().is_some_and(|host| same_name(named, host)))
}

pub(crate) fn may_apply(item: &Override, origin: &Origin, context: &Context) -> bool {
    let may_be_in = |project: &String| match (folder_of(project, origin, context), &context.other_projects) {
        (Some(folder), Some(others)) if !context.has_stale_paths => {
            others.iter().chain([&context.project]).any(|own| holds(project, &folder, own, context))
        }
        _ => true,
    };
    is_for_host(item.host.as_deref(), context) && item.project.as_ref().is_none_or(may_be_in)
}

/// Whether the session's project is `project` or, unless that ends in `/.`, a folder inside it.
pub(crate) fn is_within(project: &str, origin: &Origin, context: &Context) -> bool {
    folder_of(project, origin, context)
        .is_some_and(|folder| holds(project, &folder, &context.project, context))
}

fn holds(written: &str, folder: &Path, own: &Path, context: &Context) -> bool {
    let own = files::canonical(own);
    let is_in = |own: &Path| if written.ends_with("/.") { own == folder } else { own.starts_with(folder) };
    // Claude Code gives a repository's own servers and rules to all of its worktrees.
    is_in(&own) || (context.is_in_claude_code() && in_main_checkout(&own).is_some_and(|main| is_in(&main)))
}

/// For a folder of a linked worktree, the same folder in the main checkout.
pub(crate) fn in_main_checkout(folder: &Path) -> Option<PathBuf> {
    let named_by = |file: PathBuf| {
        let text = files::read_text(&file).ok()??;
        Some(files::canonical(&file.parent()?.join(text.trim_start_matches("gitdir:").trim())))
    };
    let root = folder.ancestors().find(|root| root.join(".git").exists())?;
    let record = named_by(Some(root.join(".git")).filter(|link| link.is_file())?)?;
    // Any download can claim a repository, so the repository must name the worktree too.
    if named_by(record.join("gitdir"))? != root.join(".git") {
        return None;
    }
    Some(named_by(record.join("commondir"))?.parent()?.join(folder.strip_prefix(root).ok()?))
}

/// `None` if it names a variable that is not set.
pub(crate) fn folder_of(written: &str, origin: &Origin, context: &Context) -> Option<PathBuf> {
    let path = crate::launch::expand_path(written, origin, context)?;
    Some(files::canonical(&context.expand_home(&path).unwrap_or_else(|| origin.folder().join(path))))
}
