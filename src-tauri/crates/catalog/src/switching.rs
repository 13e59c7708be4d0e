//! Switching a server on or off in one place, and nowhere else.

use crate::trust::Token;
use crate::{Override, Place, Places, Server, same_name};

impl Server {
    /// Whether it is on in a place, though parts of that may differ.
    pub fn is_enabled_at(&self, place: &Place, places: &Places<'_>) -> bool {
        let holding = self.overrides.iter().filter(|item| places.contains(&item.place(), place));
        self.lists_host(place)
            && self.lists_project(place, places)
            && holding.rev().find_map(|item| item.enabled).unwrap_or(self.enabled)
    }

    /// Whether any session can see it.
    pub fn is_enabled_anywhere(&self) -> bool {
        let server = self.hoisted();
        let has_no_place = [&server.hosts, &server.projects].into_iter().flatten().any(Vec::is_empty);
        !has_no_place && (server.enabled || server.overrides.iter().any(|item| item.enabled == Some(true)))
    }

    /// Off holds throughout the place. On leaves off the parts of it that were switched off by themselves.
    pub fn set_enabled_at(&mut self, place: &Place, enabled: bool, places: &Places<'_>) {
        if !enabled {
            for item in self.overrides.iter_mut().filter(|item| places.contains(place, &item.place())) {
                item.enabled.take_if(|enabled| *enabled);
            }
        }
        if place.is_everywhere() {
            self.set_enabled_everywhere(enabled);
        } else if enabled {
            self.switch_on(place, places);
        } else if self.lists_host(place) {
            self.switch_off(place, places);
        }
        self.set_layers(self.layers());
    }

    fn set_enabled_everywhere(&mut self, enabled: bool) {
        self.enabled = enabled;
        for item in self.overrides.iter_mut().filter(|item| item.place().is_everywhere()) {
            item.enabled = None;
        }
        // It is off in every one of its hosts, so those switches are what the user means.
        if enabled && !self.is_enabled_anywhere() {
            for item in self.overrides.iter_mut().filter(|item| item.project.is_none()) {
                item.enabled = None;
            }
            self.hosts.take_if(|hosts| hosts.is_empty());
            self.projects.take_if(|projects| projects.is_empty());
        }
    }

    /// The last override that applies decides, so this one goes after every one that switches on.
    fn switch_off(&mut self, place: &Place, places: &Places<'_>) {
        let last_on = self.overrides.iter().rposition(|item| item.enabled == Some(true));
        // A folder inside the place may be on the list, where the place itself is not.
        if self.is_enabled_at(place, places) || last_on.is_some() || !self.lists_project(place, places) {
            self.put_switch(place, false, last_on.map_or(0, |at| at + 1)..self.overrides.len(), places);
        }
    }

    fn switch_on(&mut self, place: &Place, places: &Places<'_>) {
        self.add_to_lists(place, places);
        for item in self.overrides.iter_mut().filter(|item| places.are_same(&item.place(), place)) {
            item.enabled.take_if(|enabled| !*enabled);
        }
        if self.is_enabled_at(place, places) {
            return;
        }
        // After the wider switches, which it overrules, and before the others, which it does not.
        let has_switch = |item: &Override| item.enabled.is_some();
        let is_wider = |item: &Override| has_switch(item) && places.contains(&item.place(), place);
        let start = self.overrides.iter().rposition(is_wider).map_or(0, |at| at + 1);
        let length = self.overrides[start..].iter().take_while(|item| !has_switch(item)).count();
        let is_inside =
            |item: &&Override| item.enabled == Some(false) && places.contains(place, &item.place());
        let overruled: Vec<_> =
            self.overrides[..start].iter().filter(is_inside).map(Override::place).collect();
        self.put_switch(place, true, start..start + length, places);
        for inner in overruled {
            self.switch_off(&inner, places);
        }
    }

    /// In the place's own override if that lies `within` these positions, and otherwise in a new one after them.
    fn put_switch(
        &mut self,
        place: &Place,
        enabled: bool,
        within: std::ops::Range<usize>,
        places: &Places<'_>,
    ) {
        let is_own = |item: &&mut Override| places.are_same(&item.place(), place);
        for item in self.overrides.iter_mut().filter(is_own) {
            item.enabled = None;
        }
        match self.overrides[within.clone()].iter_mut().find(is_own) {
            Some(own) => own.enabled = Some(enabled),
            None => {
                self.overrides.insert(within.end, Override { enabled: Some(enabled), ..place.empty_layer() })
            }
        }
    }

    /// A host that joins the list gets the rules that all those on it have. If only one host in one project is
    /// meant, the rest of what joins is switched off.
    fn add_to_lists(&mut self, place: &Place, places: &Places<'_>) {
        let mut joined = Vec::new();
        if !self.lists_host(place) {
            let host = Place { host: place.host.clone(), project: None };
            let mut layers = self.layers();
            places.layer_of(&host, &mut layers).add_rules(self.shared_by_hosts());
            self.set_layers(layers);
            self.hosts.get_or_insert_default().extend(place.host.clone());
            joined.push(host);
        }
        if !self.lists_project(place, places) {
            self.projects.get_or_insert_default().extend(place.project.clone());
            joined.push(Place { host: None, project: place.project.clone() });
        }
        for wider in joined.iter().filter(|wider| *wider != place) {
            self.switch_off(wider, places);
        }
    }

    /// Drops the list of hosts, so that later ones get it too, under the rules that all those on it have.
    pub fn open_to_every_host(&mut self) {
        let mut layers = self.layers();
        layers[0].add_rules(self.shared_by_hosts());
        if self.hosts.take().is_some() {
            self.set_layers(layers);
        }
    }

    /// The rules that each of its hosts has, and that it does not have as its own.
    fn shared_by_hosts(&self) -> Override {
        let mut without_own = self.clone();
        without_own.set_layers(std::iter::once(Override::default()).chain(self.overrides.clone()).collect());
        without_own.hoisted().own_layer()
    }

    fn lists_host(&self, place: &Place) -> bool {
        match (&self.hosts, &place.host) {
            (_, Some(host)) if Token::name_in(host).is_some() => true,
            (Some(hosts), Some(host)) => hosts.iter().any(|listed| same_name(listed, host)),
            _ => true,
        }
    }

    /// Whether its `projects`, if it has any, take in the place.
    pub fn lists_project(&self, place: &Place, places: &Places<'_>) -> bool {
        match (&self.projects, &place.project) {
            (Some(projects), Some(project)) => {
                projects.iter().any(|listed| places.folder_contains(listed, project))
            }
            _ => true,
        }
    }
}

impl Override {
    fn add_rules(&mut self, more: Self) {
        fn add<T: PartialEq>(list: &mut Vec<T>, more: Vec<T>) {
            for item in more {
                if !list.contains(&item) {
                    list.push(item);
                }
            }
        }
        let had = self.wordings();
        add(
            &mut self.exceptions,
            more.exceptions.into_iter().filter(|item| !had.contains(&item.rule)).collect(),
        );
        add(&mut self.deny, more.deny);
        add(&mut self.ask, more.ask);
        add(&mut self.rules, more.rules);
        if self.only.is_empty() {
            self.only = more.only;
        }
        self.read_only |= more.read_only;
        self.ask_destructive |= more.ask_destructive;
    }
}

#[cfg(test)]
mod tests;
