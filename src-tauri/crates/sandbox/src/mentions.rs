//! Finds the files behind a failure, in what a server said and what it was given.

use std::path::Path;

use usher_home::files::canonical;

use crate::{Access, Files, Refusal, Refused};

/// How runtimes word `EACCES` and `EPERM`, in lower case.
const DENIALS: [&str; 7] =
    ["eacces", "eperm", "permission denied", "permissionerror", "not permitted", "accessdenied", "is denied"];
const CHANGES: [&str; 7] = ["write", "mkdir", "rename", "unlink", "rmdir", "create", "chmod"];
/// Bounds the work that a server can cause.
const MOST_PATHS: usize = 20;
const LONGEST_LINE: usize = 4096;

pub(crate) fn refused_files(files: &Files, said: &str, given: &[String]) -> Vec<Refusal> {
    let denials =
        said.lines().map(|line| &line[..line.floor_char_boundary(LONGEST_LINE)]).filter_map(|line| {
            let lower = line.to_lowercase();
            let mut words = lower.split([' ', ':', ',']);
            let is_change = words.any(|word| CHANGES.contains(&word));
            DENIALS
                .iter()
                .any(|words| lower.contains(words))
                .then(|| paths_in(line).map(move |path| (path, is_change)))
        });
    let mut found: Vec<_> = denials
        .flatten()
        .take(MOST_PATHS)
        .filter_map(|(path, is_change)| denied(files, path, is_change))
        .collect();
    if found.is_empty() {
        // Many servers name no file: "unable to open database file". An API's `/users` is no file either.
        let paths = given.iter().map(|text| Path::new(text.strip_prefix("file://").unwrap_or(text)));
        let real = paths.filter(|path| path.is_absolute() && path.components().count() > 2).take(MOST_PATHS);
        let outside =
            real.filter(|path| path.exists()).map(canonical).filter(|path| !files.allows(path, Access::Read));
        found.extend(outside.map(|path| refusal(files, Refused::Read, &path)));
    }
    found
}

/// The absolute paths in a line: up to the closing quote, or else to a space.
fn paths_in(line: &str) -> impl Iterator<Item = &str> {
    let mut from = 0;
    line.match_indices('/').filter_map(move |(start, _)| {
        let before = line[..start].chars().next_back().unwrap_or(' ');
        let rest = line.get(start..).filter(|_| start >= from)?;
        let path = match before {
            '\'' | '"' | '`' => rest.split(before).next()?,
            ' ' | '(' | '=' => rest.split([' ', ')']).next()?.trim_end_matches([':', ',', '.', ';']),
            _ => return None,
        };
        from = start + path.len();
        Some(path).filter(|path| path.len() > 1)
    })
}

/// What would have to be listed, unless the sandbox is not what stood in the way.
fn denied(files: &Files, path: &str, is_change: bool) -> Option<Refusal> {
    if path.starts_with("/proc/") {
        let all = Path::new("/proc");
        return (!files.allows(all, Access::Read)).then(|| refusal(files, Refused::Read, all));
    }
    let path = canonical(Path::new(path));
    let existing = path.ancestors().find(|folder| folder.exists())?;
    if files.allows(existing, Access::Write) {
        return None;
    }
    if existing == path && !is_change && !files.allows(&path, Access::Read) {
        return Some(refusal(files, Refused::Read, &path));
    }
    // A shell names itself in front of its complaint.
    if existing == path && crate::system::readable().iter().any(|folder| path.starts_with(folder)) {
        return None;
    }
    let is_too_wide = files.closed.holds_home(existing) || existing.components().count() <= 2;
    Some(refusal(files, Refused::Write, if is_too_wide { &path } else { existing }))
}

fn refusal(files: &Files, kind: Refused, path: &Path) -> Refusal {
    let can_allow = !files.closed.is_never_offered(path) && !files.closed.holds_home(path);
    Refusal { kind, target: path.to_string_lossy().into_owned(), can_allow }
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::files::tests::scene;

    #[test]
    fn each_runtimes_words_lead_to_what_must_be_listed() {
        let (_folder, home, files) = scene(&["notes"], &[]);
        let home = home.to_str().unwrap();
        let found = |said: &str, given: &str| {
            let found = refused_files(&files, &said.replace('~', home), &[given.replace('~', home)]);
            found
                .iter()
                .map(|it| format!("{it} {}", it.can_allow).replace(home, "~"))
                .collect::<Vec<_>>()
                .join(";")
        };
        for (said, expected) in [
            ("EACCES: permission denied, open '~/my work/a.txt'", "read ~/my work/a.txt true"),
            ("PermissionError: [Errno 13] Permission denied: '~/notes/new.txt'", "change ~/notes true"),
            ("/bin/sh: 1: cannot create ~/notes/a.txt: Permission denied", "change ~/notes/a.txt true"),
            ("open ~/.ssh/a.txt: permission denied", "read ~/.ssh/a.txt false"),
            ("EACCES: permission denied, mkdir '~/.tool'", "change ~/.tool true"),
            ("ENOENT: no such file, open '~/my work/b.txt'", ""),
        ] {
            assert_eq!(found(said, "/users/1"), expected, "{said}");
        }
        assert_eq!(
            found("unable to open database file", "file://~/my work/a.txt"),
            "read ~/my work/a.txt true"
        );
        assert_eq!(found("no such table", "~/notes/a.txt"), "");
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_path_is_absolute_and_part_of_its_line(line in "[/'\"é a:=().]{0,24}") {
            prop_assert!(paths_in(&line).all(|path| path.starts_with('/') && line.contains(path)));
        }
    }
}
