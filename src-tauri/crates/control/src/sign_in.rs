//! Signing in to a remote server, and out again.

use std::process::{Command, Stdio};
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use usher_application::App;
use usher_catalog::{Catalog, Entry, Environment, Obstacle};
use usher_downstream::oauth::{self, Account, Login};
use usher_downstream::{Client, Server, Supervisor, Unattended};

/// How long the user has to finish in the browser.
const PATIENCE: Duration = Duration::from_secs(600);

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("no server is named \"{0}\". `usher list` shows the names")]
    NoSuchServer(String),
    #[error("Server \"{0}\" {1}")]
    Server(String, String),
    #[error("the sign-in to \"{0}\" failed: {1}")]
    SignIn(String, String),
    #[error("the browser did not come back within {} minutes. Start again", PATIENCE.as_secs() / 60)]
    Abandoned,
}

#[derive(Debug, Clone, Serialize, ts_rs::TS)]
#[serde(rename_all = "camelCase")]
pub struct SignedIn {
    pub name: String,
    pub scopes: Vec<String>,
    /// How many tools the server lists now, if it could be asked.
    pub tools: Option<usize>,
    /// Why it could not be. Completes "Server X …".
    pub problem: Option<String>,
    /// To be shown: this system has no keyring.
    pub notice: Option<String>,
}

/// Signs in, then indexes the server so that relays list its tools.
///
/// `visit` gets the page that the user must open. Its future may give the address at which the
/// browser ended, for a browser on another machine; otherwise it never finishes.
pub async fn login<Pasted: Future<Output = String>>(
    app: &App,
    name: &str,
    visit: impl FnOnce(&str) -> Pasted,
) -> Result<SignedIn, Error> {
    login_to(app, find(app, name)?, visit).await
}

/// The same, for a server that need not be in the catalog yet.
pub(crate) async fn login_to<Pasted: Future<Output = String>>(
    app: &App,
    entry: Arc<Entry>,
    visit: impl FnOnce(&str) -> Pasted,
) -> Result<SignedIn, Error> {
    if let Some(obstacle) = entry.obstacle.as_ref().filter(|obstacle| **obstacle != Obstacle::Paused) {
        return Err(Error::Server(entry.name().to_owned(), obstacle.to_string()));
    }
    let failed = |error| explain(app, &entry, error);
    let mut scopes = Vec::new();
    if let Some(login) = Login::begin(app, &entry).await.map_err(failed)? {
        let pasted = visit(login.page());
        scopes = tokio::time::timeout(PATIENCE, login.finish(pasted))
            .await
            .map_err(|_| Error::Abandoned)?
            .map_err(failed)?;
    }
    let client: Arc<dyn Client> = Unattended::new(&app.context);
    let supervisor = Supervisor::new(app);
    let indexed = Server::new(&supervisor, Arc::clone(&entry)).index(&client).await;
    supervisor.shut_down().await;
    crate::switches::nudge_relays(&app.context);
    Ok(SignedIn {
        name: entry.name().to_owned(),
        scopes,
        tools: indexed.as_ref().ok().map(|manifest| manifest.tools.len()),
        problem: indexed.err().map(|failure| failure.for_person()),
        notice: app.secrets.take_notice(),
    })
}

/// Gives the outcome, for the user. Running relays stop using it with their next call.
pub async fn logout(app: &App, name: &str) -> Result<String, Error> {
    let entry = find(app, name)?;
    let signed_out = async { Account::of(app, &entry).await?.sign_out().await };
    let was_signed_in = signed_out.await.map_err(|error| explain(app, &entry, error))?;
    let outcome = if was_signed_in { "Signed out of" } else { "You were not signed in to" };
    let key = if has_key(&entry.server) {
        " It still sends the key in its entry, until you edit that."
    } else {
        ""
    };
    Ok(format!("{outcome} {}.{key}", entry.name()))
}

/// Whether the entry itself holds a credential, which signing out leaves.
fn has_key(server: &usher_catalog::Server) -> bool {
    let mut sent = usher_catalog::Server { oauth: None, ..server.clone() };
    usher_hosts::take_secrets(&mut sent, &[]);
    let names_secret = sent.url.iter().chain(sent.headers.values()).any(|text| text.contains("${secret:"));
    names_secret || sent.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"))
}

/// Opens a page with `BROWSER` if that is set, and otherwise with the system's choice. Returns whether
/// anything started.
pub fn open_in_browser(env: &Environment, page: &str) -> bool {
    let Some(browser) = env.get("BROWSER").filter(|browser| !browser.is_empty()) else {
        return open::that_detached(page).is_ok();
    };
    let start = |program: &str, args: &[&str]| {
        let mut command = Command::new(program);
        command
            .args(args)
            .arg(page)
            .stdin(Stdio::null())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .is_ok()
    };
    // It is a path, which may hold spaces, or a command with arguments.
    let words: Vec<_> = browser.split_whitespace().filter(|word| *word != "%s").collect();
    start(browser, &[]) || words.split_first().is_some_and(|(program, args)| start(program, args))
}

/// Also finds a server that is switched off, or is for another project than this terminal's.
fn find(app: &App, name: &str) -> Result<Arc<Entry>, Error> {
    let catalog = Catalog::load(&app.context);
    catalog.find_even_hidden(name, &app.context).ok_or_else(|| Error::NoSuchServer(name.to_owned()))
}

fn explain(app: &App, entry: &Entry, error: oauth::Error) -> Error {
    let (name, redact) = (entry.name().to_owned(), |text: &str| app.redactor.redact(text).into_owned());
    match error {
        oauth::Error::Server(failure) => Error::Server(name, redact(&failure.for_person())),
        other => Error::SignIn(name, redact(&other.to_string())),
    }
}

/// Whether a server that wants something of the user would be content with a sign-in.
pub(crate) async fn can_help(app: &App, entry: &Arc<Entry>) -> bool {
    let has_own_credential =
        entry.server.headers.keys().any(|name| name.eq_ignore_ascii_case("authorization"));
    !has_own_credential && Account::of(app, entry).await.is_ok()
}
