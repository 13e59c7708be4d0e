//! The open tasks of a `TASKS.md`.

use serde::Serialize;

use crate::text::{Part, fold, parts};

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

/// A list item that is not ticked.
struct Item<'a> {
    indent: usize,
    has_box: bool,
    text: &'a str,
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// What follows a list's mark. A box needs no mark before it.
fn listed(line: &str) -> Option<&str> {
    let line = line.trim();
    let after_number = || {
        line.strip_prefix(|c: char| c.is_ascii_digit())?
            .trim_start_matches(char::is_numeric)
            .strip_prefix(['.', ')'])
    };
    let marked = line.strip_prefix(['-', '*', '+']).or_else(after_number);
    match marked {
        Some(rest) => rest.starts_with([' ', '\t']).then(|| rest.trim()).or(boxed(rest).map(|_| rest)),
        None => boxed(line).map(|_| line),
    }
}

/// Whether its box is ticked, and its text.
fn boxed(item: &str) -> Option<(bool, &str)> {
    let (mark, text) = item.strip_prefix('[')?.split_once(']')?;
    let is_ticked = mark.trim().eq_ignore_ascii_case("x");
    (is_ticked || mark.trim().is_empty()).then(|| (is_ticked, text.trim()))
}

fn open_item(line: &str) -> Option<Item<'_>> {
    let item = listed(line)?;
    let (is_ticked, text) = boxed(item).unwrap_or((false, item));
    (!is_ticked && !text.is_empty()).then(|| Item {
        indent: indent(line),
        has_box: boxed(item).is_some(),
        text,
    })
}

/// An empty box is a task at any depth. Without one, an item below another is a detail of that.
fn open_tasks(section: &str) -> impl Iterator<Item = Item<'_>> {
    let margin = section.lines().filter(|line| listed(line).is_some()).map(indent).min();
    section.lines().filter_map(open_item).filter(move |item| item.has_box || Some(item.indent) == margin)
}

/// In a file that names no stage, all that is open is backlog. Where the file has boxes, other items are notes.
fn checklist(part: &Part<'_>, has_boxes: bool) -> Option<(Stage, String)> {
    let tasks = open_tasks(part.body).filter(|item| item.has_box || !has_boxes);
    let lines: String =
        tasks.map(|item| format!("{}- [ ] {}\n", " ".repeat(item.indent), item.text)).collect();
    let title = if part.level > 1 { format!("### {}\n", part.title) } else { String::new() };
    (!lines.is_empty()).then(|| (Stage::Backlog, title + &lines))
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
        let mut others = vec![&parts[0]];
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
                _ => others.push(part),
            }
        }
        if tasks.sections.is_empty() {
            let has_boxes = text.lines().filter_map(listed).any(|item| boxed(item).is_some());
            tasks.sections.extend(others.into_iter().filter_map(|part| checklist(part, has_boxes)));
        } else {
            others.retain(|part| part.level > 0 && open_tasks(part.body).any(|item| item.has_box));
            tasks.unknown = others.into_iter().map(|part| part.title.to_owned()).collect();
        }
        tasks
    }

    pub fn open(&self) -> Vec<Task> {
        let items =
            self.sections.iter().flat_map(|(stage, text)| open_tasks(text).map(|item| (*stage, item)));
        items.map(|(stage, item)| Task { stage, text: item.text.to_owned() }).collect()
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

    #[test]
    fn a_checklist_is_read_however_it_is_written() {
        for text in [
            "- [ ] a\n- [x] old\n- [ ] b\n",
            "# Tasks\nSee:\n- a note\n\n  * [ ] a\n    - [X] old\n    - [ ] b\n",
            "[ ] a\n[x] old\n-[] b\n",
            "1. a\n   - detail\n2) b\n",
            "# Shop\n## Active\n- [ ] a\n## Someday\n\t- [ ] b\n## Done\n- [ ] old\n",
            "## To do\n  - a\n    - detail\n    - [ ] b\n## Done\n  - old\n",
        ] {
            let tasks = Tasks::parse(text);
            assert_eq!(
                tasks.open(),
                ["a", "b"].map(|text| Task { stage: Stage::Backlog, text: text.into() }),
                "{text}"
            );
            assert!(
                tasks.render().contains("] b\n") && !tasks.render().contains("old"),
                "{}",
                tasks.render()
            );
        }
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
