//! `usher --help`, with the commands grouped by what a person wants to do.

use std::fmt::Write;

use clap::CommandFactory;

use crate::Cli;

const GROUPS: [(&str, &[&str]); 9] = [
    ("Set up your hosts", &["import", "connect", "hosts", "restore"]),
    (
        "Add and change servers",
        &["list", "directory", "add", "edit", "enable", "disable", "rename", "remove"],
    ),
    ("Keep them signed in and up to date", &["secret", "login", "logout", "lock", "update", "rollback"]),
    ("Decide what may run", &["allow", "ask", "deny", "confine", "review", "approvals", "pause", "resume"]),
    ("Use them from a shell, a container or a URL", &["search", "call", "serve", "token", "lines"]),
    (
        "Find out what went wrong, and take it back",
        &["doctor", "log", "status", "index", "reload", "history", "undo"],
    ),
    ("Spend fewer tokens", &["stats", "suggestions", "profile", "model"]),
    ("Share and move", &["init", "team", "skills", "worlds", "export", "unpack", "relocate"]),
    ("Other", &["hub", "completions", "man-pages"]),
];

/// Clap has one heading for all subcommands, so they are hidden from it and listed before the options.
pub fn grouped() -> clap::Command {
    let usher = Cli::command();
    let (heading, literal) = (usher.get_styles().get_header(), usher.get_styles().get_literal());
    let width = usher.get_subcommands().map(|command| command.get_name().len()).max().unwrap_or_default();
    let mut list = String::new();
    for (title, names) in GROUPS {
        let _ = writeln!(list, "{heading}{title}:{heading:#}");
        for command in names.iter().filter_map(|name| usher.find_subcommand(name)) {
            let (name, about) = (command.get_name(), command.get_about().cloned().unwrap_or_default());
            let _ = writeln!(list, "  {literal}{name:width$}{literal:#}  {about}");
        }
        list.push('\n');
    }
    usher
        .mut_subcommands(|command| command.hide(true))
        .override_usage("usher <COMMAND> [OPTIONS]")
        .help_template(format!(
            "{{about}}\n\n{{usage-heading}} {{usage}}\n\n{list}{{all-args}}{{after-help}}"
        ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_visible_command_is_in_one_group() {
        let usher = Cli::command();
        let visible = usher.get_subcommands().filter(|command| !command.is_hide_set());
        let mut visible: Vec<_> = visible.map(clap::Command::get_name).collect();
        let mut listed = GROUPS.map(|(_, names)| names).concat();
        visible.sort_unstable();
        listed.sort_unstable();
        assert_eq!(listed, visible);
    }

    #[test]
    fn the_list_fits_a_narrow_terminal() {
        let help = grouped().term_width(80).render_help().to_string();
        assert_eq!(Vec::from_iter(help.lines().filter(|line| line.chars().count() > 80)), [""; 0]);
    }
}
