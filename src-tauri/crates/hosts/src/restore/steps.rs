//! What the preview shows of a file that is taken back through many backups: where it ends, and not each step.

use std::path::Path;

use indexmap::IndexMap;

use crate::DiffLine;
use crate::credentials::Mask;
use crate::document::{Document, Edit, Member, member};
use crate::journal::Relay;
use crate::plan::diff;

#[derive(Default)]
pub(super) struct Steps {
    count: usize,
    has_unedited: bool,
    lines: Vec<DiffLine>,
    /// By container, the members that a step has touched, each with whether that is a list.
    touched: IndexMap<Vec<String>, IndexMap<String, bool>>,
    tokens: Vec<String>,
}

impl Steps {
    /// `tokens` are to be hidden.
    pub fn add(&mut self, document: &Document, edits: &[Edit], tokens: impl IntoIterator<Item = String>) {
        self.tokens.extend(tokens);
        self.count += usize::from(!edits.is_empty());
        self.lines.extend(diff(document, edits, &self.mask()));
        for edit in edits {
            let names = edit.remove.iter().chain(edit.add.iter().map(|added| &added.name));
            self.touched
                .entry(edit.at.clone())
                .or_default()
                .extend(names.map(|name| (name.clone(), edit.is_list)));
        }
    }

    /// For an entry that goes with the file's earlier bytes, and so by no edit.
    pub fn add_unedited(&mut self, Relay { at, is_list, name, .. }: &Relay) {
        self.has_unedited = true;
        self.touched.entry(at.clone()).or_default().insert(name.clone(), *is_list);
    }

    pub fn diff(&self, path: &Path, found: Option<&[u8]>, content: Option<&[u8]>) -> Vec<DiffLine> {
        let parse = |bytes: Option<&[u8]>| Document::parse(path, bytes.unwrap_or_default()).ok();
        let ends = (self.count > 1 || self.has_unedited).then(|| parse(found).zip(parse(content))).flatten();
        let Some((before, after)) = ends else { return self.lines.clone() };
        let mut edits = Vec::new();
        for (at, names) in &self.touched {
            for (name, &is_list) in names {
                let [old, new] = [&before, &after].map(|document| member(&document.value, at, name));
                if old != new {
                    let add = new.map(|value| Member::new(name, value.clone())).into_iter().collect();
                    edits.push(Edit { at: at.clone(), is_list, remove: [name.clone()].into(), add });
                }
            }
        }
        diff(&before, &edits, &self.mask())
    }

    fn mask(&self) -> Mask {
        Mask::new(self.tokens.iter().map(String::as_str))
    }
}
