//! Makes an export's catalog true of this machine: its paths, its programs and its env files.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use usher_catalog::edit::Draft;
use usher_catalog::{Context, Origin, Relocation, Server};
use usher_home::files::{canonical, digest};

use super::UNPACKED;
use crate::moving::archive::{Archive, Files, Inventory, PackedFile};
use crate::moving::relocate::repoint_catalog;
use crate::moving::{Error, export};

/// Programs that do the same wherever they are installed. A `python` is often one environment's own.
const LAUNCHERS: [&str; 10] = ["npx", "node", "pnpm", "bun", "bunx", "deno", "uv", "uvx", "pipx", "docker"];

/// To be made in this order.
pub fn moves(
    context: &Context,
    inventory: &Inventory,
    projects: &[(PathBuf, PathBuf)],
) -> Result<Vec<Relocation>, Error> {
    let home = canonical(&context.expand_home("~").ok_or(usher_hosts::Error::NoHome)?);
    let mut moves: Vec<_> =
        inventory.user_homes.iter().map(|former| Relocation::new(former, &home)).collect();
    moves.push(Relocation::new(moved(&moves, &inventory.usher_home), canonical(context.home.path())));
    moves.retain(|step| step.from != step.to && step.from.to_str().is_some_and(|from| from.len() > 1));
    let known: Vec<_> = inventory.projects.iter().map(|folder| (folder, moved(&moves, folder))).collect();
    for (from, to) in projects {
        let (located, to) = (context.former_folder(from), canonical(&context.locate(to)));
        let found = known.iter().find(|(there, here)| *there == from || here == from || *here == located);
        let (_, here) = found.ok_or_else(|| Error::NotInExport(from.clone()))?;
        if !to.is_dir() {
            return Err(Error::NotAFolder(to));
        }
        moves.push(Relocation::new(here, to));
    }
    // A project inside another has its own answer.
    let start = moves.len() - projects.len();
    moves[start..].sort_by_key(|step| std::cmp::Reverse(step.from.as_os_str().len()));
    Ok(moves)
}

pub fn moved(moves: &[Relocation], path: &Path) -> PathBuf {
    moves.iter().fold(path.to_owned(), |path, step| step.path(&path).unwrap_or(path))
}

pub fn adapt(
    arriving: &mut Draft,
    context: &Context,
    archive: &Archive,
    moves: &[Relocation],
    folders: &mut BTreeMap<String, Files>,
    notes: &mut Vec<String>,
) -> Result<(), Error> {
    let (own, as_exported) = (Origin::at(&context.home, &context.home.catalog()), arriving.file()?);
    for step in moves {
        repoint_catalog(arriving, context, step, false)?;
    }
    let file = arriving.file()?;
    let replaceable = file.by_name();
    for (server, exported) in file.servers().zip(as_exported.servers()) {
        if !replaceable.iter().any(|other| std::ptr::eq(*other, server)) {
            continue;
        }
        let mut adapted = server.clone();
        notes.extend(adapt_program(&mut adapted));
        if let Some(why) = server.sandbox.as_ref().and_then(|_| usher_sandbox::check(&context.env).err()) {
            let (name, word) = (&server.name, usher_os::shell_word(&server.name));
            notes.push(format!(
                "The server {name} has a sandbox, and {why}. It starts only after `usher confine {word} --off`."
            ));
        }
        let is_here = server
            .env_file
            .as_ref()
            .and_then(|written| own.fixed_path(written, context))
            .is_some_and(|path| path.is_file());
        let packed = exported.env_file.as_ref().and_then(|written| archive.bytes(&export::env_file(written)));
        if let Some(bytes) = packed.filter(|_| !is_here) {
            let folder = format!("env-{}", &digest(bytes)[..8]);
            adapted.env_file = Some(format!("{UNPACKED}/{folder}/.env"));
            folders.insert(
                folder,
                [(".env".to_owned(), PackedFile { bytes: bytes.to_vec(), is_executable: false })].into(),
            );
        }
        if adapted != *server {
            arriving.replace(&server.name, &adapted)?;
        }
    }
    Ok(())
}

/// Returns a note if its program is not here.
fn adapt_program(server: &mut Server) -> Option<String> {
    let name_of = |command: &str| {
        let name = command.rsplit(['/', '\\']).next().unwrap_or_default().to_lowercase();
        name.trim_end_matches(".exe").trim_end_matches(".cmd").to_owned()
    };
    let is_wrapped = name_of(server.command.as_ref()?) == "cmd"
        && server.args.len() > 1
        && server.args[0].eq_ignore_ascii_case("/c");
    if is_wrapped && !cfg!(windows) && LAUNCHERS.contains(&&*name_of(&server.args[1])) {
        server.command = server.args.drain(..2).nth(1);
    }
    let command = server.command.as_mut()?;
    let is_absolute = command.starts_with(['/', '\\']) || command.get(1..2) == Some(":");
    let is_for_windows =
        !cfg!(windows) && (is_wrapped || command.ends_with(".exe") || command.ends_with(".cmd"));
    if !(is_absolute || is_for_windows) || Path::new(command).exists() {
        return None;
    }
    if LAUNCHERS.contains(&&*name_of(command)) {
        *command = name_of(command);
        return None;
    }
    Some(format!(
        "The server {} starts {command}, which is not on this machine. Install it, or edit the server.",
        server.name
    ))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_launcher_from_another_system_goes_by_its_name() {
        let adapted = |line: &[&str]| {
            let args = line[1..].iter().map(ToString::to_string).collect();
            let mut server = Server { command: Some(line[0].into()), args, ..Server::default() };
            let is_noted = adapt_program(&mut server).is_some();
            ([server.command.into_iter().collect(), server.args].concat().join(" "), is_noted)
        };
        assert_eq!(adapted(&["cmd", "/c", "npx", "-y", "x"]), ("npx -y x".into(), false));
        assert_eq!(adapted(&[r"C:\Program Files\nodejs\NPX.cmd", "x"]), ("npx x".into(), false));
        assert_eq!(adapted(&["/nowhere/bin/uvx", "x"]), ("uvx x".into(), false));
        assert_eq!(adapted(&["/nowhere/venv/bin/python"]), ("/nowhere/venv/bin/python".into(), true));
        assert_eq!(adapted(&["/bin/sh"]), ("/bin/sh".into(), false));
    }
}
