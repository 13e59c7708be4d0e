//! The steps that an import and an init both take: plan, try the servers, apply.

use std::path::Path;

use usher_catalog::catalog_id;
use usher_secrets::Store;

use crate::apply::{Prepared, Trial, carry_out};
use crate::detect::Detector;
use crate::files::{Exclusions, Files};
use crate::{
    Error, Findings, ImportRequest, InitRequest, Machine, Plan, Step, import, init, journal, running,
};

pub enum Job {
    Import(ImportRequest),
    Init(InitRequest),
}

impl From<&ImportRequest> for Job {
    fn from(request: &ImportRequest) -> Self {
        Self::Import(request.clone())
    }
}

impl From<&InitRequest> for Job {
    fn from(request: &InitRequest) -> Self {
        Self::Init(request.clone())
    }
}

impl Job {
    fn goes_on_while_running(&self) -> bool {
        matches!(self, Self::Import(request) if request.while_running)
    }

    fn prepare(
        &self,
        machine: &Machine,
        store: &Store,
        findings: &Findings,
        exclusions: &Exclusions,
    ) -> Result<Prepared, Error> {
        match self {
            Self::Import(request) => import::prepare(machine, store, request, findings, exclusions),
            Self::Init(request) => init::prepare(machine, store, request, findings, exclusions),
        }
    }
}

pub fn plan_job(machine: &Machine, store: &Store, job: impl Into<Job>) -> Result<Plan, Error> {
    let job = job.into();
    let mut plan = job.prepare(machine, store, &Findings::default(), &Exclusions::default())?.plan;
    if !job.goes_on_while_running() {
        plan.quit_first = running::to_quit(machine, &plan);
    }
    Ok(plan)
}

/// The servers to start before applying. None comes from a file that has changed since `preview`.
pub fn job_trials(
    machine: &Machine,
    store: &Store,
    job: impl Into<Job>,
    preview: &Plan,
) -> Result<Vec<Trial>, Error> {
    let exclusions = Exclusions { preview: Some(preview), is_unshown: true, ..Exclusions::default() };
    Ok(job.into().prepare(machine, store, &Findings::default(), &exclusions)?.trials)
}

/// Does what `preview` showed, and returns what was done.
pub fn apply_job(
    machine: &Machine,
    store: &Store,
    job: impl Into<Job>,
    preview: &Plan,
    findings: &Findings,
    progress: &mut dyn FnMut(Step),
) -> Result<Plan, Error> {
    let job = job.into();
    let prepare = |exclusions: &Exclusions| job.prepare(machine, store, findings, exclusions);
    let done = carry_out(machine, store, Some(preview), job.goes_on_while_running(), prepare, progress)?;
    crate::notices::dismiss_left(&machine.usher_home, &done);
    Ok(done)
}

/// Brings the entries of the hosts that Usher has connected in line with the user's catalog.
pub fn follow_catalog(machine: &Machine, store: &Store) -> Result<Plan, Error> {
    if journal::waiting(&machine.usher_home).iter().all(|record| record.header.init.is_some()) {
        return Ok(Plan::default());
    }
    follow(machine, store, Job::Import(ImportRequest { follow_catalog: true, ..ImportRequest::default() }))
}

/// The same for a project's catalog, and the files of the project in hand that launch it.
pub fn follow_project_catalog(machine: &Machine, store: &Store, catalog: &Path) -> Result<Plan, Error> {
    let exclusions = Exclusions::default();
    let mut done = Plan::default();
    for (source, used) in init::sources_with_catalogs(&mut Detector::new(Files::new(machine, &exclusions))) {
        if catalog_id(&used) == catalog_id(catalog) {
            let request = InitRequest {
                file: Some(source.path.clone()),
                follow_catalog: true,
                ..InitRequest::default()
            };
            let Plan { files, problems, .. } = follow(machine, store, Job::Init(request))?;
            done.files.extend(files);
            done.problems.extend(problems);
        }
    }
    Ok(done)
}

fn follow(machine: &Machine, store: &Store, job: Job) -> Result<Plan, Error> {
    let prepare = |exclusions: &Exclusions| job.prepare(machine, store, &Findings::default(), exclusions);
    if prepare(&Exclusions { is_unshown: true, ..Exclusions::default() })?.writes.is_empty() {
        return Ok(Plan::default());
    }
    carry_out(machine, store, None, false, prepare, &mut drop)
}
