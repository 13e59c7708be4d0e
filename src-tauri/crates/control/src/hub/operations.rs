//! Every operation that the hub serves. None gives a secret's value.
//!
//! After a change here or to a type named here, `cargo xtask types` rewrites the UI's types.

use std::path::PathBuf;
use std::time::SystemTime;

use serde::Serialize;
use ts_rs::TS;
use usher_catalog::edit::{self, Change, Draft};
use usher_ledger::profile::Profile;
use usher_link::approval::{Choice, Question};
use usher_link::status::Status;
use usher_secrets::Backend;

use super::event::Topic;
use super::fault::Fault;
use super::inventory::ServerInfo;
use super::memory::Memory;
use super::questions::WaitingQuestion;
use super::review::{HeldServer, Recipes, without_held};
use super::serving::Serving;
use super::table::operations;
use super::tools::{ToolInfo, UiPlace, UnmatchedRule, place_of};
use super::trial::{Answer, TestResult};
use super::{Event, Hub};
use crate::adding::{self, Pick, Source};
use crate::adjusting::{self, Adjustment, Request};
use crate::changes::{self, ChangedServer};
use crate::confining::{self, Policy, Refusal};
use crate::doctor::{self, Diagnosis};
use crate::editing::{self, ServerForm};
use crate::history::{self, Undoing};
use crate::hosts::{self, Findings, HostStatus, ImportRequest, Plan, RestorePlan, RestoreRequest};
use crate::model::{self, ModelStatus};
use crate::moving::{self, Arrival, MissingProject};
use crate::policy::{self, ApprovalRow};
use crate::profile;
use crate::serving::Switch;
use crate::serving::lines::{self, FarSide, Lines};
use crate::sign_in::{self, SignedIn};
use crate::skills::{self, NewSource, SkillText, SkillsOverview};
use crate::teams::{self, TeamOffer, TeamRow};
use crate::tokens::{self, Reach, Terms, TokenRow};
use crate::usage::suggestions::{self, Suggestion, Taken};
use crate::usage::{self, Filter, LogEntry, Usage};
use crate::worlds::{self, WorldsOverview};
use crate::{accounts, directory, lifecycle, packages, secrets, switches};

operations! { hub;
    blocking status() -> Status = hub.status();
    blocking memory() -> Memory = hub.memory();
    /// One server, or with no name all of them.
    blocking setPaused(name: Option<String>, place: Option<UiPlace>, paused: bool) -> () =
        switches::set_paused(hub.context(), name.as_deref(), &place_of(place), paused).map(drop)?;
    /// Gives the faults that the relays will find.
    blocking reload() -> Vec<String> = switches::reload(hub.context())?;

    /// For relays: waits for the user's answer. Gives nothing if no app is there to ask.
    async askUser(question: Question) -> Option<Choice> = hub.ask_user(question).await;
    async questions() -> Vec<WaitingQuestion> = hub.questions();
    /// Says whether the call was still waiting.
    async answerQuestion(id: String, choice: Choice) -> bool = hub.answer(&id, choice);
    blocking approvals() -> Vec<ApprovalRow> = policy::approvals(hub.context())?;
    blocking revokeApprovals(server: String, tool: String) -> usize =
        hub.changing(Topic::Catalog, policy::revoke(hub.context(), Some(&server), Some(&tool)))?;
    blocking toolChanges() -> Vec<ChangedServer> = changes::list(hub.context());
    blocking acceptChanges(id: String, fingerprints: Vec<String>) -> () =
        changes::accept(&hub.context().home, &id, &fingerprints)?;

    blocking servers() -> Vec<ServerInfo> = hub.servers();
    blocking tools(name: String, place: Option<UiPlace>) -> Vec<ToolInfo> = hub.tools(&name, &place_of(place))?;
    blocking unmatchedRules(name: String) -> Vec<UnmatchedRule> = hub.unmatched_rules(&name)?;
    blocking costs() -> Profile = hub.costs();
    blocking hostCost(host: String, project: Option<PathBuf>) -> Option<profile::HostProfile> =
        profile::of_connected_host(&hub.app_as(Some(host), project));
    /// Starts each server once, and stops it.
    async testServers(names: Vec<String>) -> Vec<TestResult> = hub.test(names).await?;
    /// `arguments` is JSON text.
    async tryTool(name: String, place: Option<UiPlace>, tool: String, arguments: String) -> Answer =
        hub.try_tool(&name, &place_of(place), &tool, arguments).await?;
    async search(query: String, host: Option<String>) -> Answer = hub.search(&query, host).await;
    /// Opens the browser, with a `signInPage` event, and waits for its return.
    async signIn(name: String) -> SignedIn = hub.sign_in(&name).await?;
    /// Gives the outcome, for the user.
    async signOut(name: String) -> String = sign_in::logout(&hub.trial_of(&name)?.app, &name).await?;

    blocking serverForm(name: String) -> ServerForm = editing::form(&hub.app_in(None), &name)?;
    /// Gives remarks for the user.
    blocking saveServer(replacing: Option<String>, form: ServerForm) -> Vec<String> =
        hub.changing(Topic::Secrets, editing::save(&hub.app_in(None), replacing.as_deref(), form))?;
    async directory(query: String) -> Vec<directory::Listing> = hub.directory(&query).await?;
    blocking accountInputs(name: String) -> Vec<hosts::Input> = accounts::inputs(&hub.app_in(None), &name)?;
    blocking addAccount(name: String, copy: String, answers: hosts::Answers) -> () =
        hub.changing(Topic::Secrets, accounts::add(&hub.app_in(None), &name, &copy, &answers))?;
    blocking readRecipes(source: Source) -> Recipes = hub.read_recipes(&source)?;
    blocking addRecipes(source: Source, revision: String, picks: Vec<Pick>, answers: hosts::Answers) -> () =
        hub.changing(Topic::Secrets, adding::add(&hub.app_in(None), &source, &revision, &picks, &answers))?;
    /// With no place, for every host and project. Gives remarks for the user.
    blocking adjustServer(name: String, place: Option<UiPlace>, adjustment: Adjustment) -> Vec<String> =
        adjusting::apply(&hub.app_in(None), &Request::own(&name, place_of(place), vec![adjustment]))?.notes;
    blocking sandbox(name: String) -> confining::Overview = confining::overview(&hub.app_in(None), &name)?;
    async proposeSandbox(name: String) -> Policy = confining::propose(&hub.app_in(None), &name).await?;
    /// Starts the server once under it, and changes no catalog.
    async trySandbox(name: String, policy: Policy) -> confining::Trial =
        confining::try_out(&hub.app_in(None), &name, policy).await?;
    /// With none, takes the user's own off.
    blocking setSandbox(name: String, policy: Option<Policy>) -> () =
        adjusting::apply(&hub.app_in(None), &confining::request(&name, policy)).map(drop)?;
    blocking allowRefusal(name: String, refusal: Refusal) -> () =
        hub.changing(Topic::Catalog, confining::allow(&hub.app_in(None), &name, &refusal))?;
    blocking dismissRefusal(name: String, refusal: Refusal) -> () =
        hub.changing(Topic::Catalog, confining::dismiss(&hub.app_in(None), &name, &refusal))?;
    /// Gives the change, for `undo`.
    blocking removeServer(name: String) -> Option<u64> = {
        let app = hub.app_in(None);
        hub.changing(Topic::Secrets, lifecycle::remove(&app, &name))?;
        app.recorder.change()
    };
    /// Installs its packages and starts it once.
    async lockPackages(name: String) -> Vec<packages::Report> =
        hub.changing(Topic::Catalog, packages::lock(&hub.app_in(None), &[name], false, |_, _| {}).await)?;
    blocking unlockPackages(name: String) -> packages::Report =
        hub.changing(Topic::Catalog, packages::unlock(&hub.app_in(None), &name))?;
    /// With `now`, a release may be of any age.
    async updatePackages(name: String, now: bool) -> Vec<packages::Report> = {
        let terms = packages::Terms::new(now, false);
        hub.changing(Topic::Catalog, packages::update(&hub.app_in(None), &[name], terms, |_| {}).await)?
    };
    async acceptUpdate(name: String, revision: String) -> packages::Report =
        hub.changing(Topic::Catalog, packages::accept(&hub.app_in(None), &name, &revision).await)?;
    async rollBack(name: String) -> packages::Report =
        hub.changing(Topic::Catalog, packages::rollback(&hub.app_in(None), &name).await)?;
    blocking updateSettings() -> packages::UpdateSettings = packages::settings(hub.context())?;
    blocking setUpdateSettings(days: Option<u16>, automatic: Option<bool>) -> () =
        hub.changing(Topic::Catalog, packages::change_settings(&hub.app_in(None).context, days, automatic))?;
    /// In the system's editor.
    blocking openCatalog() -> () = hub.open_catalog()?;

    async hosts(project: Option<PathBuf>) -> Vec<HostStatus> = hosts::list(&hub.app_in(project)).await?;
    /// Starts each of the hosts' servers once. It changes no file.
    async profileHosts(project: Option<PathBuf>) -> profile::HostsProfile =
        profile::measure_hosts(&hub.app_in(project)).await?;
    blocking dismissNotice(keys: Vec<String>) -> () = hub.changing(Topic::Hosts, hosts::dismiss(hub.context(), keys))?;
    async planImport(project: Option<PathBuf>, request: ImportRequest) -> Plan =
        hosts::plan_job(&hub.app_in(project), &request).await?;
    /// Starts each server that would move, with `trial` events. It changes no file.
    async verifyImport(project: Option<PathBuf>, request: ImportRequest, preview: Plan) -> Findings = {
        let progress = |progress| hub.emit(&Event::Trial { progress });
        hosts::verify_job(&hub.app_in(project), &request, &preview, progress).await?
    };
    async signInToImport(
        project: Option<PathBuf>, request: ImportRequest, preview: Plan, id: String, findings: Findings
    ) -> Findings = {
        let (app, mut findings) = (hub.app_in(project), findings);
        hosts::sign_in(&app, &request, &preview, &id, &mut findings, |page| hub.visit(page)).await?;
        findings
    };
    async applyImport(project: Option<PathBuf>, request: ImportRequest, preview: Plan, findings: Findings) -> Plan =
        hub.changing(Topic::Hosts, hosts::apply_job(&hub.app_in(project), &request, &preview, findings).await)?;
    async planRestore(project: Option<PathBuf>, request: RestoreRequest) -> RestorePlan =
        hosts::plan_restore(&hub.app_in(project), &request).await?;
    async applyRestore(project: Option<PathBuf>, request: RestoreRequest, preview: RestorePlan) -> RestorePlan =
        hub.changing(Topic::Hosts, hosts::apply_restore(&hub.app_in(project), &request, &preview).await)?;
    blocking held(project: Option<PathBuf>) -> Vec<HeldServer> = hub.held(project)?;
    blocking acceptHeld(project: Option<PathBuf>, catalog: PathBuf, name: String, digest: String) -> () =
        hub.accept_held(project, &catalog, &name, &digest)?;

    blocking skills() -> SkillsOverview = {
        let overview = skills::overview(hub.context());
        SkillsOverview { problems: without_held(overview.problems), ..overview }
    };
    async fetchSkills() -> () = skills::fetch(&hub.app, || hub.changed(Topic::Catalog)).await;
    /// `secret` is its token or authorization, which goes to the secret store. Gives its id.
    async addSkillSource(source: NewSource, secret: Option<String>) -> String =
        skills::add_source(&hub.app_in(None), source, secret).await?;
    blocking removeSkillSource(id: String) -> () = hub.apply(|| skills::plan_remove_source(hub.context(), &id))?;
    blocking readSkill(folder: PathBuf) -> SkillText = skills::read(hub.context(), &folder)?;
    /// Gives its file.
    blocking createSkill(name: String, description: String, body: String) -> PathBuf =
        skills::create(hub.context(), &name, &description, &body)?;
    blocking setSkillOn(name: String, on: bool) -> () = hub.apply(|| skills::plan_switch(hub.context(), &name, on))?;
    /// `digest` is what `readSkill` gave.
    blocking pinSkill(name: String, digest: String) -> () = hub.apply(|| skills::plan_pin_shown(hub.context(), &name, &digest))?;
    blocking unpinSkill(name: String) -> () = hub.apply(|| skills::plan_unpin(hub.context(), std::slice::from_ref(&name)))?;
    blocking worlds() -> WorldsOverview = {
        let overview = worlds::overview(hub.context());
        WorldsOverview { problems: without_held(overview.problems), ..overview }
    };
    blocking setWorldsRoot(root: Option<PathBuf>) -> () = hub.apply(|| worlds::plan_root(hub.context(), root.as_deref()))?;

    /// With their needs as they stand in this project.
    blocking teams(project: Option<PathBuf>) -> Vec<TeamRow> = teams::list(&hub.app_in(project))?;
    async teamOffer(url: String, authorization: Option<String>) -> TeamOffer =
        teams::offer(&hub.app, &url, authorization.map(Into::into).as_ref()).await?;
    /// `text` is the offer's.
    blocking joinTeam(url: String, authorization: Option<String>, text: String) -> () = {
        let change = teams::plan_join(hub.context(), &url, false)?;
        teams::join(&hub.app_in(None), &url, &text, authorization.map(Into::into).as_ref(), &change)?;
    };
    blocking leaveTeam(team: String) -> () =
        teams::leave(&hub.app_in(None), Some(&team), &teams::plan_leave(hub.context(), Some(&team))?)?;
    blocking authorizeTeam(team: String, value: String) -> () = teams::authorize(&hub.app, Some(&team), Some(&value.into()))?;
    async updateTeams() -> () = teams::update(&hub.app).await?;
    blocking acceptTeamLaunch(team: String, name: String, digest: String) -> () =
        teams::accept(hub.context(), Some(&team), &name, &digest)?;
    blocking setTeamServerExcluded(team: String, name: String, excluded: bool) -> () =
        hub.apply(|| teams::plan_exclude(hub.context(), Some(&team), &name, excluded))?;
    /// With a project, for that one alone.
    blocking setTeamValue(team: String, project: Option<PathBuf>, name: String, value: Option<String>) -> () = {
        let (only_here, app) = (project.is_some(), hub.app_in(project));
        hub.apply(|| teams::plan_value(&app, Some(&team), &name, value.as_deref(), only_here))?;
    };
    blocking setTeamSecret(team: String, project: Option<PathBuf>, name: String, value: String) -> () = {
        let (only_here, app) = (project.is_some(), hub.app_in(project));
        hub.changing(Topic::Secrets, teams::set_secret(&app, Some(&team), &name, &value.into(), only_here))?;
    };
    blocking answerTeam(team: String, project: Option<PathBuf>, answers: hosts::Answers) -> () = {
        let (only_here, app) = (project.is_some(), hub.app_in(project));
        hub.changing(Topic::Secrets, teams::answer(&app, Some(&team), &answers, only_here))?;
    };
    /// A unified diff, from the version before or with `current` from the one in force.
    blocking teamChanges(team: String, number: u64, current: bool) -> String =
        teams::changes(hub.context(), Some(&team), Some(number), current)?;
    blocking useTeamVersion(team: String, number: u64, follow: bool) -> () =
        teams::use_version(hub.context(), Some(&team), number, follow)?;
    async centralCatalog(project: PathBuf) -> hosts::Central =
        hosts::central_catalog(&hub.app_in(Some(project)), &Default::default()).await?;

    async serving() -> Serving = hub.serving().await;
    async setServing(to: Switch) -> () = hub.set_serving(to).await?;
    blocking farSideLines(side: FarSide, port: u16) -> Lines = lines::prepare(&hub.context().home, side, port, false)?;
    blocking tokens() -> Vec<TokenRow> = tokens::list(hub.context())?;
    /// Gives its text, this once.
    blocking addToken(name: String, reach: Reach, terms: Terms) -> String =
        hub.changing(Topic::Catalog, tokens::add(hub.context(), &name, &reach, &terms))?;
    blocking setTokenReach(name: String, reach: Reach) -> () =
        hub.changing(Topic::Catalog, tokens::set_reach(hub.context(), &name, &reach))?;
    blocking removeToken(name: String) -> () = hub.changing(Topic::Catalog, tokens::remove(hub.context(), &name))?;

    blocking secrets() -> Secrets = hub.secrets()?;
    blocking setSecret(name: String, value: String) -> secrets::Stored =
        hub.changing(Topic::Secrets, secrets::set(&hub.app_in(None), &name, &value.into()))?;
    /// Gives the servers that still name it.
    blocking removeSecret(name: String) -> Vec<String> =
        hub.changing(Topic::Secrets, secrets::remove(&hub.app_in(None), &name))?;

    blocking history() -> Vec<history::Row> = history::list(&hub.app);
    blocking planUndo(id: u64) -> Undoing = history::plan_undo(&hub.app_in(None), Some(id))?;
    blocking undo(id: u64) -> Undoing =
        hub.changing(Topic::Hosts, hub.changing(Topic::Secrets, history::undo(&hub.app_in(None), id)))?;
    blocking clearHistory() -> usize = history::clear(&hub.app)?;

    blocking summary(days: u32) -> Usage = usage::report(&hub.app, SystemTime::now(), days)?;
    blocking activity(filter: Filter) -> Vec<LogEntry> = usage::log(hub.context(), &filter)?;
    /// Erases every call's arguments, error and stderr.
    blocking forgetTexts() -> () = hub.changing(Topic::Ledger, usage::forget_texts(hub.context()))?;
    async suggestions() -> Vec<Suggestion> = suggestions::list(&hub.app_in(None), SystemTime::now()).await?;
    async takeSuggestion(id: String) -> Taken = hub.changing(Topic::Hosts, suggestions::take(&hub.app_in(None), &id).await)?;
    async dismissSuggestion(id: String) -> () = hub.changing(Topic::Hosts, suggestions::dismiss(&hub.app_in(None), &id).await)?;

    async export(path: PathBuf, passphrase: String, leaving: bool) -> moving::Exported =
        moving::export(&hub.app, &path, passphrase.into(), leaving).await?;
    /// `projects` pairs a missing project's folder with where it is.
    blocking planUnpack(path: PathBuf, passphrase: String, projects: Vec<(PathBuf, PathBuf)>) -> Arrival =
        moving::open(&hub.app, &path, &passphrase.into())?.plan(&hub.app, &projects)?;
    async unpack(path: PathBuf, passphrase: String, projects: Vec<(PathBuf, PathBuf)>, preview: Arrival) -> Arrival = {
        let app = hub.app.clone();
        let opened = usher_downstream::blocking(move || moving::open(&app, &path, &passphrase.into())).await?;
        hub.changing(Topic::Secrets, opened.unpack(&hub.app_in(None), projects, preview).await)?
    };
    async hostsToOffer() -> Vec<HostStatus> = moving::hosts_to_offer(&hub.app).await?;
    /// With `all`, also those that were gone before Usher saw them.
    blocking missingProjects(all: bool) -> Vec<MissingProject> = moving::missing_projects(&hub.app, all)?;
    blocking relocate(from: PathBuf, to: PathBuf) -> moving::Relocated =
        hub.changing(Topic::Hosts, moving::relocate(&hub.app_in(None), &from, &to))?;
    blocking giveUpOnProject(folder: PathBuf) -> () = hub.changing(Topic::Hosts, moving::give_up_on(&hub.app, &folder))?;

    blocking about() -> About = hub.about();
    /// With `download` events.
    async fetchModel() -> () = hub.fetch_model().await?;
    /// Starts each server once.
    async diagnose() -> Diagnosis = doctor::examine(&hub.app, true).await;
}

#[derive(Serialize, TS)]
struct Secrets {
    #[serde(flatten)]
    listing: secrets::Listing,
    store: Backend,
    /// Where the file store is, or would be.
    file: PathBuf,
}

#[derive(Serialize, TS)]
struct About {
    version: &'static str,
    catalog: PathBuf,
    model: ModelStatus,
}

impl Hub {
    fn changing<T>(&self, topic: Topic, outcome: T) -> T {
        self.changed(topic);
        outcome
    }

    fn apply<E: From<usher_catalog::Error>>(&self, plan: impl Fn() -> Result<Change, E>) -> Result<(), E> {
        edit::apply_fresh(&self.context().home, &self.context().catalog_path(), plan).map(drop)
    }

    fn secrets(&self) -> Result<Secrets, Fault> {
        let app = self.app_in(None);
        let listing = secrets::list_for(&app, &self.catalog())?;
        Ok(Secrets { listing, store: app.secrets.backend()?, file: app.secrets.file_path() })
    }

    fn open_catalog(&self) -> Result<(), Fault> {
        let path = self.context().catalog_path();
        if !path.exists() {
            self.apply(|| Draft::open(&path).map(Draft::finish))?;
        }
        open::that_detached(&path).map_err(|cause| Fault(format!("cannot open {}: {cause}", path.display())))
    }

    fn about(&self) -> About {
        let context = self.context();
        About { version: usher_link::VERSION, catalog: context.catalog_path(), model: model::status(context) }
    }

    async fn fetch_model(&self) -> Result<(), Fault> {
        let announced = parking_lot::Mutex::new(0);
        let progress = |done: u64, total: u64| {
            let percent = 100 * done / total.max(1);
            if std::mem::replace(&mut *announced.lock(), percent) != percent {
                self.emit(&Event::Download { percent });
            }
        };
        model::fetch(self.context(), progress).await?;
        self.changing(Topic::Catalog, model::prepare_search(&self.app).await)?;
        Ok(())
    }
}
