//! The open sections of a `TASKS.md`.

use serde::Serialize;

use crate::text::{fold, parts};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    Backlog,
    Doing,
    Review,
}

/// How a section's title may begin. Those with no stage are finished work.
const TITLES: [(Option<Stage>, &[&str]); 4] = [
    (Some(Stage::Backlog), &["backlog", "todo", "to do", "pendiente", "pendientes", "por hacer"]),
    (Some(Stage::Doing), &["doing", "in progress", "en curso", "en progreso", "haciendo"]),
    (Some(Stage::Review), &["review", "in review", "revision", "en revision"]),
    (None, &["done", "completed", "archive", "hecho", "hechas", "terminado", "completado", "completadas"]),
];

#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Task {
    pub stage: Stage,
    pub text: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Tasks {
    /// Each open section as written, below its heading.
    sections: Vec<(Stage, String)>,
    /// The titles of other sections that hold unfinished tasks.
    unknown: Vec<String>,
}

/// `Some(None)` for finished work. A `whole` title has nothing after its name but a count.
fn stage_of(title: &str, whole: bool) -> Option<Option<Stage>> {
    let folded = fold(title);
    let words: Vec<_> = folded.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).collect();
    let is_it = |name: &&str| {
        let name: Vec<_> = name.split(' ').collect();
        if whole { words == name } else { words.starts_with(&name) }
    };
    TITLES.iter().find(|(_, names)| names.iter().any(is_it)).map(|(stage, _)| *stage)
}

/// The text of a list item at the margin, unless it is ticked.
fn open_task(line: &str) -> Option<&str> {
    let after_mark = line.strip_prefix(['-', '*', '+']);
    let after_number = || {
        line.strip_prefix(|c: char| c.is_ascii_digit())?
            .trim_start_matches(char::is_numeric)
            .strip_prefix(['.', ')'])
    };
    let item = after_mark.or_else(after_number)?.strip_prefix(char::is_whitespace)?.trim();
    let text = item.strip_prefix("[ ]").or(item.strip_prefix("[]")).unwrap_or(item).trim();
    (!text.is_empty() && !item.starts_with("[x]") && !item.starts_with("[X]")).then_some(text)
}

impl Tasks {
    pub(super) fn parse(text: &str) -> Self {
        let parts = parts(text);
        // The file's own title may be "Backlog" or "To do".
        let title =
            (parts.len() > 2 && parts[2..].iter().all(|part| part.level > parts[1].level)).then_some(1);
        let title = title.filter(|_| {
            parts[2..].iter().any(|part| stage_of(part.title, true).is_some_and(|stage| stage.is_some()))
        });
        let mut tasks = Self::default();
        // The level of the section that is being read, and whether it is open.
        let mut within = None::<(usize, bool)>;
        for (position, part) in parts.iter().enumerate().skip(1) {
            within = within.filter(|(level, _)| part.level > *level);
            let stage = stage_of(part.title, within.is_some()).filter(|_| Some(position) != title);
            match (stage, within, tasks.sections.last_mut()) {
                (_, Some((_, false)), _) => {}
                (Some(stage), ..) => {
                    within = Some((part.level, stage.is_some()));
                    tasks.sections.extend(stage.map(|stage| (stage, part.body.to_owned())));
                }
                (None, Some(_), Some((_, text))) => text.extend([part.heading, part.body]),
                _ if part.body.lines().any(|line| line.contains("[ ]") && open_task(line).is_some()) => {
                    tasks.unknown.push(part.title.to_owned());
                }
                _ => {}
            }
        }
        tasks
    }

    pub fn open(&self) -> Vec<Task> {
        let lines = self.sections.iter().flat_map(|(stage, text)| text.lines().map(|line| (*stage, line)));
        lines.filter_map(|(stage, line)| Some(Task { stage, text: open_task(line)?.to_owned() })).collect()
    }

    pub(super) fn render(&self) -> String {
        let section = |(stage, names): &(Option<Stage>, &[&str])| {
            let own = self.sections.iter().filter(|(own, _)| Some(*own) == *stage);
            let text = own.map(|(_, text)| text.trim_matches('\n')).collect::<Vec<_>>().join("\n");
            format!("## {}\n{}", names[0], if text.trim().is_empty() { "(none)" } else { &text })
        };
        let mut text =
            TITLES.iter().filter(|(stage, _)| stage.is_some()).map(section).collect::<Vec<_>>().join("\n\n");
        if !self.unknown.is_empty() {
            text += &format!(
                "\n\nTASKS.md also has unticked tasks under other headings: {}.",
                self.unknown.join(", ")
            );
        }
        text
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn only_open_sections_are_read() {
        let tasks = Tasks::parse(
            "# Backlog de tienda\n> - [ ] sample\n## 📥 Backlog (2)\n- [ ] a\n  - part\n### Review the docs\n* b\n- [x] ticked\n\
             ## Ideas\n- [ ] idea\n## EN REVISIÓN\n1. c\n### done\n- [ ] old\n## done\n### doing\n- [ ] older\n",
        );
        let open: Vec<_> = tasks.open().into_iter().map(|task| (task.stage, task.text)).collect();
        assert_eq!(
            open,
            [(Stage::Backlog, "a".into()), (Stage::Backlog, "b".into()), (Stage::Review, "c".into())]
        );
        let text = tasks.render();
        assert!(text.contains("## doing\n(none)") && text.ends_with("headings: Ideas."), "{text}");
        assert!(!text.contains("old") && !text.contains("sample"), "{text}");
    }

    proptest! {
        #![proptest_config(crate::tests::seeded())]

        #[test]
        fn done_never_shows_in_any_order(
            order in Just(["backlog", "Doing", "REVIEW", "Done"]).prop_shuffle(), marks in "#{2,3} ?", title in "(# T\n)?",
        ) {
            let text: String = order.iter().map(|name| format!("{marks}{name} \n- [ ] in-{name}\n")).collect();
            let tasks = Tasks::parse(&(title + &text));
            prop_assert_eq!(tasks.open().len(), 3);
            prop_assert!(!tasks.render().contains("in-Done"));
        }
    }
}
