//! Gathers the layers of one host's rules.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;
use usher_home::files::canonical;

use super::session::fixed_part;
use super::{Layer, Rules};
use crate::Host;
use crate::document::{Format, lookup, members};
use crate::files::Files;
use crate::machine::expand;
use crate::sources::containers;

pub struct Survey<'a, 'm> {
    pub files: &'a mut Files<'m>,
    pub rules: Rules,
    own_files: BTreeSet<PathBuf>,
    /// The host's command line. This and the rest are only for [one session](super::session).
    pub(super) flags: Option<Vec<String>>,
    /// Files whose words may name a tool.
    pub texts: Vec<PathBuf>,
    /// What it depends on, besides the files that it loaded.
    pub watched: Vec<PathBuf>,
    pub unseen: Option<String>,
}

impl Rules {
    pub fn gather(files: &mut Files, host: &'static Host) -> Self {
        let projects = files.machine.project_folders();
        Survey::of(files, host, projects, None).finish()
    }

    /// Orders the layers, the more general first. Most projects bear on few servers, so these are noted.
    fn indexed(mut self) -> Self {
        self.layers.sort_by_key(|layer| layer.project.is_some());
        for (position, layer) in self.layers.iter().enumerate() {
            if let Some(project) = &layer.project {
                self.by_project.entry(project.clone()).or_default().push(position);
            }
            let has_servers = layer.value.get(self.host.key).is_some();
            if layer.project.is_none() || !has_servers || layer.members("").nth(1).is_some() {
                self.with_rules.push(position);
            }
            let places = containers(&layer.value, self.host.key);
            for (name, _) in places.iter().filter_map(|at| lookup(&layer.value, at)).flat_map(members) {
                self.with_entry.entry(name.to_owned()).or_default().push(position);
            }
        }
        self
    }
}

impl<'a, 'm> Survey<'a, 'm> {
    pub(super) fn of(
        files: &'a mut Files<'m>,
        host: &'static Host,
        projects: Vec<PathBuf>,
        flags: Option<Vec<String>>,
    ) -> Self {
        let rules = Rules {
            host,
            home: canonical(&files.machine.user_home),
            layers: Vec::new(),
            with_rules: Vec::new(),
            with_entry: HashMap::new(),
            by_project: BTreeMap::new(),
            projects: projects.into_iter().collect(),
            unreadable: BTreeMap::new(),
        };
        let (texts, watched) = Default::default();
        let mut survey =
            Self { files, rules, own_files: BTreeSet::new(), flags, texts, watched, unseen: None };
        host.user.iter().for_each(|file| survey.add_place(file.place, true));
        host.policy.files.iter().for_each(|place| survey.add_place(place, false));
        (host.policy.discover)(&mut survey);
        for project in survey.rules.projects.clone() {
            for (patterns, holds_servers) in [(host.project, true), (host.policy.project_files, false)] {
                for path in
                    patterns.iter().flat_map(|pattern| survey.find(&project, pattern)).collect::<Vec<_>>()
                {
                    survey.add_file(&path, Some(&project), holds_servers);
                }
            }
        }
        survey
    }

    pub fn finish(self) -> Rules {
        self.rules.indexed()
    }

    pub fn add_place(&mut self, place: &str, holds_servers: bool) {
        if self.is_for_session() && place.contains('*') {
            let folders = place.split('|').flat_map(|choice| self.files.machine.locate(fixed_part(choice)));
            self.watched.extend(folders.map(|found| found.path));
        }
        for found in self.files.machine.locate(place) {
            self.add_file(&found.path, None, holds_servers);
        }
    }

    pub fn add_file(&mut self, path: &Path, project: Option<&Path>, holds_servers: bool) {
        // In the home folder, a project's files are the user's own.
        let is_known = project.is_some() && self.own_files.contains(path);
        self.own_files.extend(project.is_none().then(|| path.to_owned()));
        let has_other_projects = self.rules.host.has_local_entries && holds_servers && project.is_none();
        if self.is_for_session() && has_other_projects && self.add_own_part(path) {
            return;
        }
        match self.files.load(path) {
            Ok(loaded) if loaded.bytes.is_some() && !is_known => {
                let value = Arc::clone(&loaded.document.value);
                self.rules.layers.push(Layer {
                    path: path.to_owned(),
                    project: project.map(Path::to_owned),
                    value,
                    holds_servers,
                });
            }
            // Where a host keeps no rules, one broken file says nothing about the servers in the others.
            Err(why)
                if !holds_servers
                    || (self.rules.host.policy.server_files_hold_rules && !path.ends_with(".mcp.json")) =>
            {
                self.rules.unreadable.insert(path.to_owned(), why);
            }
            _ => {}
        }
    }

    pub fn add_value(&mut self, path: &Path, project: Option<&Path>, value: Value) {
        let project = project.map(Path::to_owned);
        self.rules.layers.push(Layer {
            path: path.to_owned(),
            project,
            value: Arc::new(value),
            holds_servers: false,
        });
    }

    /// Adds a layer for each agent in these places and in these folders of each project.
    pub fn add_agents(
        &mut self,
        places: &[&str],
        in_projects: &str,
        keys: &[&str],
        wrap: fn(Value) -> Value,
    ) {
        let own = places.iter().flat_map(|place| self.files.machine.locate(place));
        let others = self.rules.projects.iter().flat_map(|project| expand(project, in_projects));
        for found in own.chain(others).collect::<Vec<_>>() {
            self.add_front_matter(&found.path, keys, wrap);
        }
    }

    /// Only its `keys` are handed to `wrap`. The rest is often not valid YAML, and hosts put up with that.
    pub fn add_front_matter(&mut self, path: &Path, keys: &[&str], wrap: impl Fn(Value) -> Value) {
        let text = usher_home::files::read_text(path).ok().flatten().unwrap_or_default();
        let front =
            text.strip_prefix("---").unwrap_or_default().lines().take_while(|line| line.trim_end() != "---");
        let mut is_wanted = false;
        let lines = front.filter(|line| {
            if line.starts_with(|c: char| !" \t-#".contains(c)) {
                is_wanted = line.split_once(':').is_some_and(|(key, _)| keys.contains(&key.trim_end()));
            }
            is_wanted
        });
        let lines: Vec<_> = lines.collect();
        if !lines.is_empty()
            && let Ok(agent) = Format::Yaml.parse(&lines.join("\n"))
        {
            self.add_value(path, None, wrap(agent));
        }
    }

    /// Adds the projects that are the keys of an object in the layers so far.
    pub fn add_projects_at(&mut self, pointer: &str) {
        if self.is_for_session() {
            return;
        }
        let folders = self.rules.layers.iter().filter_map(|layer| layer.value.pointer(pointer)?.as_object());
        let folders =
            folders.flat_map(|folders| folders.keys()).map(|folder| self.files.machine.path_of(folder));
        let folders: Vec<_> =
            folders.filter(|folder| folder.is_absolute()).map(|folder| canonical(&folder)).collect();
        self.rules.projects.extend(folders);
    }
}
