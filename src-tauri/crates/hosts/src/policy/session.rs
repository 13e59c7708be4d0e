//! A survey for one session: one project, with the host's flags and prompts. Each of a host's relays makes one at
//! launch, so it leaves out the other projects and whatever is kept in a database.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};

use super::{Layer, Survey};
use crate::Host;
use crate::document::Format;
use crate::files::Files;
use crate::machine::expand;

/// Stands for a file where a rule comes from a flag.
const COMMAND_LINE: &str = "its command line";

impl<'a, 'm> Survey<'a, 'm> {
    pub fn of_session(
        files: &'a mut Files<'m>,
        host: &'static Host,
        project: Option<&Path>,
        flags: &[String],
    ) -> Self {
        let projects = project.map(|project| files.machine.session_folders(project)).unwrap_or_default();
        let mut survey = Self::of(files, host, projects, Some(flags.to_vec()));
        let projects = survey.rules.projects.clone();
        survey
            .rules
            .layers
            .retain(|layer| layer.project.as_ref().is_none_or(|project| projects.contains(project)));
        (host.routing.survey)(&mut survey);
        survey
    }

    pub fn is_for_session(&self) -> bool {
        self.flags.is_some()
    }

    /// Adds the servers of Claude Code's user file and its records of this project, and says whether it could.
    /// The rest, which may be megabytes, is skipped over.
    pub(super) fn add_own_part(&mut self, path: &Path) -> bool {
        #[derive(Deserialize)]
        struct Parts<'t> {
            #[serde(default, rename = "mcpServers")]
            servers: Value,
            #[serde(default, borrow)]
            projects: BTreeMap<String, &'t RawValue>,
        }
        let last = |folder: &Path| folder.file_name().map(|name| name.to_ascii_lowercase());
        let may_be_here =
            |folder: &str| self.rules.projects.iter().any(|own| last(own) == last(Path::new(folder)));
        let (servers, projects): (_, Map<_, _>) = if let Some(loaded) = self.files.loaded(path) {
            let root = &loaded.document.value;
            let here =
                root["projects"].as_object().into_iter().flatten().filter(|(folder, _)| may_be_here(folder));
            (
                root["mcpServers"].clone(),
                here.map(|(folder, record)| (folder.clone(), record.clone())).collect(),
            )
        } else {
            let Ok(Some(bytes)) = crate::files::read(path) else { return false };
            let Ok(parts) = serde_json::from_slice::<Parts>(&bytes) else { return false };
            let here = parts.projects.into_iter().filter(|(folder, _)| may_be_here(folder));
            (
                parts.servers,
                here.filter_map(|(folder, record)| Some((folder, record.get().parse().ok()?))).collect(),
            )
        };
        let value = Arc::new(json!({"mcpServers": servers, "projects": projects}));
        self.rules.layers.push(Layer { path: path.to_owned(), project: None, value, holds_servers: true });
        self.watched.push(path.to_owned());
        true
    }

    /// The project's folder and every one above it.
    pub fn folders_above(&self) -> Vec<PathBuf> {
        self.rules
            .projects
            .last()
            .into_iter()
            .flat_map(|folder| folder.ancestors())
            .map(Path::to_owned)
            .collect()
    }

    /// The files below `folder` that a pattern names. A new one is noticed through the folders that it may be in.
    pub fn find(&mut self, folder: &Path, pattern: &str) -> Vec<PathBuf> {
        if self.is_for_session() {
            self.watched.extend(expand(folder, fixed_part(pattern)).into_iter().map(|found| found.path));
            if let Some((parents, _)) = pattern.rsplit_once('/').filter(|(parents, _)| parents.contains('*'))
            {
                self.watched.extend(expand(folder, parents).into_iter().map(|found| found.path));
            }
        }
        expand(folder, pattern).into_iter().map(|found| found.path).collect()
    }

    /// Adds the files whose words may name a tool, and gives them.
    pub fn add_texts(&mut self, folder: &Path, patterns: &[&str]) -> Vec<PathBuf> {
        let mut found: Vec<_> = patterns.iter().flat_map(|pattern| self.find(folder, pattern)).collect();
        found.retain(|path| path.is_file());
        self.watched.extend(found.iter().cloned());
        self.texts.extend(found.iter().cloned());
        found
    }

    /// The same, in a place and in the project's folders.
    pub fn add_texts_in(&mut self, place: &str, own: &[&str], in_projects: &[&str]) -> Vec<PathBuf> {
        let mut found = Vec::new();
        for folder in self.files.machine.locate(place) {
            found.extend(self.add_texts(&folder.path, own));
        }
        for project in self.rules.projects.clone() {
            found.extend(self.add_texts(&project, in_projects));
        }
        found
    }

    /// Adds files of hooks, in a place and in the project's folders.
    pub fn add_hooks_in(&mut self, place: &str, in_projects: &[&str]) {
        self.add_place(place, false);
        for project in self.rules.projects.clone() {
            for path in
                in_projects.iter().flat_map(|pattern| self.find(&project, pattern)).collect::<Vec<_>>()
            {
                self.add_file(&path, Some(&project), false);
            }
        }
    }

    /// For a host whose plugins are programs, which may judge any call.
    pub fn check_for_plugins(&mut self, place: &str) {
        for folder in self.files.machine.locate(place) {
            if !self.find(&folder.path, "*").is_empty() {
                self.has_plugins();
            }
        }
    }

    pub fn has_plugins(&mut self) {
        self.cannot_see(&format!(
            "{} has plugins, which may judge calls by their names",
            self.rules.host.name
        ));
    }

    /// For a host that a program can drive, when it is started with one of these words.
    pub fn check_for_driver(&mut self, words: &[&str]) {
        if self.has_flag(words) {
            self.cannot_see(&format!(
                "a program drives {}, and may judge calls by their names",
                self.rules.host.name
            ));
        }
    }

    /// Keeps every server under its own name, for this reason.
    pub fn cannot_see(&mut self, why: &str) {
        self.unseen.get_or_insert_with(|| why.to_owned());
    }

    pub fn has_flag(&self, names: &[&str]) -> bool {
        self.flags.iter().flatten().any(|word| names.contains(&word.split('=').next().unwrap_or(word)))
    }

    /// The words that follow any of these flags, up to the next flag.
    pub fn flag(&self, names: &[&str]) -> Vec<String> {
        let (mut values, mut is_wanted) = (Vec::new(), false);
        for word in self.flags.iter().flatten() {
            if word.starts_with('-') {
                let (name, value) =
                    word.split_once('=').map_or((word.as_str(), None), |(name, value)| (name, Some(value)));
                is_wanted = names.contains(&name);
                values.extend(value.filter(|_| is_wanted).map(str::to_owned));
            } else if is_wanted {
                values.push(word.clone());
            }
        }
        values
    }

    pub fn add_flag_value(&mut self, value: Value) {
        self.add_value(Path::new(COMMAND_LINE), None, value);
    }

    /// For a flag that takes settings, or the name of a file that has them.
    pub fn add_json_or_file(&mut self, given: &str) {
        match Format::Json.parse(given) {
            Ok(value) if value.is_object() => self.add_flag_value(value),
            _ => self.add_file(&self.files.machine.folder.join(given), None, false),
        }
    }

    /// A variable as the host has it, whose settings may set it under `env`.
    pub fn variable(&self, name: &str) -> Option<String> {
        let set = self
            .rules
            .layers
            .iter()
            .rev()
            .find_map(|layer| crate::entry::strings(&layer.value["env"][name]).pop());
        set.or_else(|| self.files.machine.variable(name).map(str::to_owned))
    }
}

/// A pattern or a place up to its first wildcard.
pub(super) fn fixed_part(pattern: &str) -> &str {
    pattern.find('*').map_or(pattern, |star| &pattern[..pattern[..star].rfind('/').unwrap_or(0)])
}
