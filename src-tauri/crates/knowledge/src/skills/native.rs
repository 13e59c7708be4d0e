//! The skills that a host loads by itself, and so need not be listed to it again.
//!
//! A folder that is wrongly named here hides its skills, so one that is in doubt is left out.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use usher_catalog::{Context, same_name};
use usher_home::files::canonical;

use crate::folder::Folder;

/// Where one host looks for a folder called `skills`.
struct Places {
    host: &'static str,
    in_home: &'static [&'static str],
    in_project: &'static [&'static str],
    /// It also looks above the folder that it was started in, up to the repository's root.
    looks_up: bool,
}

const fn flat(
    host: &'static str,
    in_home: &'static [&'static str],
    in_project: &'static [&'static str],
) -> Places {
    Places { host, in_home, in_project, looks_up: false }
}

const fn climbing(
    host: &'static str,
    in_home: &'static [&'static str],
    in_project: &'static [&'static str],
) -> Places {
    Places { host, in_home, in_project, looks_up: true }
}

const HOSTS: [Places; 10] = [
    climbing("claude-code", &[".claude"], &[".claude"]),
    climbing("codex", &[".agents", ".codex"], &[".agents", ".codex"]),
    climbing("copilot-cli", &[".agents", ".copilot"], &[".agents", ".claude", ".github"]),
    climbing(
        "opencode",
        &[".agents", ".claude", ".opencode", ".config/opencode"],
        &[".agents", ".claude", ".opencode"],
    ),
    flat("cline", &[".cline"], &[".claude", ".cline", ".clinerules"]),
    flat(
        "cursor",
        &[".agents", ".claude", ".codex", ".cursor"],
        &[".agents", ".claude", ".codex", ".cursor"],
    ),
    flat("gemini-cli", &[".agents", ".gemini"], &[".agents", ".gemini"]),
    flat("roo-code", &[".agents", ".roo"], &[".agents", ".roo"]),
    flat("vscode", &[".agents", ".claude", ".copilot"], &[".agents", ".claude", ".github"]),
    flat("zed", &[".agents"], &[".agents"]),
];

/// A host, one of its folders in the home, and the variable that moves it.
const MOVED_BY: [(&str, &str, &str); 3] = [
    ("claude-code", ".claude", "CLAUDE_CONFIG_DIR"),
    ("codex", ".codex", "CODEX_HOME"),
    ("copilot-cli", ".copilot", "COPILOT_HOME"),
];

/// Whether a folder belongs to a host, such as `~/.claude/skills` or a plugin's.
pub fn is_in_a_hosts_folder(folder: &Path, context: &Context) -> bool {
    let names = || HOSTS.iter().flat_map(|places| places.in_home.iter().chain(places.in_project));
    let moved =
        MOVED_BY.iter().filter_map(|(.., name)| context.env.get(name)).filter(|path| !path.is_empty());
    // Many people keep these among their dotfiles, behind a link.
    let in_home =
        context.expand_home("~").into_iter().flat_map(|home| names().map(move |name| home.join(name)));
    let mut owned = moved.map(PathBuf::from).chain(in_home).flat_map(|top| [top.join("skills"), top]);
    let real = canonical(folder);
    folder.ancestors().any(|above| names().any(|name| above.ends_with(name)))
        || owned.any(|top| real.starts_with(canonical(&top)))
}

pub(super) fn loaded_by_host(context: &Context) -> HashSet<Folder> {
    // `vscode:insiders` looks where `vscode` does.
    // One inside WSL has another home folder.
    let host = context
        .host
        .as_deref()
        .filter(|id| !usher_catalog::is_wsl_host(id))
        .and_then(|id| id.split(':').next())
        .unwrap_or_default();
    let Some(places) = HOSTS.iter().find(|places| same_name(places.host, host)) else {
        return HashSet::new();
    };
    let in_home = places.in_home.iter().filter_map(|folder| {
        let variable = MOVED_BY.iter().find(|(host, own, _)| *host == places.host && own == folder);
        let moved = variable.and_then(|(.., name)| context.env.get(name)).filter(|path| !path.is_empty());
        moved.map(PathBuf::from).or_else(|| Some(context.expand_home("~")?.join(folder)))
    });
    let root = context.project.ancestors().position(|folder| folder.join(".git").exists());
    let projects = context.project.ancestors().take(1 + root.filter(|_| places.looks_up).unwrap_or(0));
    let in_projects =
        projects.flat_map(|project: &Path| places.in_project.iter().map(|folder| project.join(folder)));
    let listed = in_home.chain(in_projects).filter_map(|folder| folder.join("skills").read_dir().ok());
    listed.flatten().filter_map(|entry| Folder::open(&entry.ok()?.path()).ok()).collect()
}
