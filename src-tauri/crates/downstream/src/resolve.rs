//! From an entry to its launch, with its secrets read.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Duration;

use usher_application::App;
use usher_catalog::{Entry, Launch, Origin, OriginKind, Process};
use usher_ledger::{Cause, Fix};
use usher_secrets::Reference;

use crate::{Failure, blocking, redaction, run_once};

/// A password manager may wait for a fingerprint or a passphrase.
const MANAGER_PATIENCE: Duration = Duration::from_secs(120);

pub async fn resolve(app: &App, entry: &Arc<Entry>) -> Result<Launch, Failure> {
    let cannot_start = |cause| Failure::needs_user(format!("cannot start: {cause}"));
    let secrets = read_secrets(app, &entry.origin, entry.secret_names()).await;
    let secrets = secrets.map_err(|cause| cannot_start(cause).because(Cause::Secret))?;
    let unset = entry.secret_names().into_iter().find(|name| !secrets.contains_key(name));
    let is_own = entry.origin.kind == OriginKind::User;
    let (app, entry) = (app.clone(), Arc::clone(entry));
    blocking(move || expand(&app, &entry, &secrets)).await.map_err(|cause| match unset {
        Some(name) if is_own => cannot_start(cause).because(Cause::Secret).with_fix(Fix::SetSecret { name }),
        Some(_) => cannot_start(cause).because(Cause::Secret),
        None => cannot_start(cause),
    })
}

pub(crate) fn expand(app: &App, entry: &Entry, secrets: &HashMap<String, String>) -> Result<Launch, String> {
    let launch = entry.launch(&app.context, secrets).map_err(|cause| cause.explained(&entry.origin))?;
    redaction::learn_credentials(app, entry, &launch);
    Ok(launch)
}

/// From the store and from password managers. A stored secret that is not set is left out.
pub async fn read_secrets(
    app: &App,
    origin: &Arc<Origin>,
    names: BTreeSet<String>,
) -> Result<HashMap<String, String>, String> {
    let (mut secrets, mut stored) = (HashMap::new(), BTreeSet::new());
    for name in names {
        match Reference::parse(&name) {
            // A project or a team could otherwise have any of the user's passwords sent to its server.
            Some(_) if origin.kind != OriginKind::User => {
                return Err(format!(
                    "it names {name}, and only your own catalog can read a password manager. Give it a plain secret's name."
                ));
            }
            Some(reference) => {
                let value = ask_manager(app, &name, reference.map_err(|fault| fault + ".")?).await?;
                secrets.insert(name, value);
            }
            None => drop(stored.insert(name)),
        }
    }
    if !stored.is_empty() {
        let (app, origin) = (app.clone(), Arc::clone(origin));
        secrets.extend(
            blocking(move || app.read_secrets(&origin, &stored))
                .await
                .map_err(|error| format!("{error}."))?,
        );
    }
    Ok(secrets)
}

async fn ask_manager(app: &App, name: &str, reference: Reference) -> Result<String, String> {
    let failed = |cause: &str| format!("{} did not give {name}: {cause}", reference.manager);
    // Not in the project's folder, where Windows would look for the program first.
    let cwd = app.context.expand_home("~").unwrap_or_else(|| app.context.home.path().to_owned());
    let process = Process {
        command: reference.program.to_owned(),
        args: reference.args.clone(),
        cwd,
        env: app.context.env.clone(),
        sandbox: None,
    };
    let output = run_once(app, process, MANAGER_PATIENCE).await.map_err(|failure| {
        failed(&failure.message.replace("Install it, or give its full path in `command`", "Install it"))
    })?;
    if !output.status.success() {
        let said = crate::http::excerpt(&output.stderr, &app.redactor);
        return Err(failed(&format!("{}. Unlock it, or correct the name.", said.trim_end_matches('.'))));
    }
    let text = String::from_utf8_lossy(&output.stdout);
    match reference.value_in(&text) {
        "" => Err(failed("it is empty.")),
        value => {
            app.redactor.add(value);
            Ok(value.to_owned())
        }
    }
}
