//! What all the servers of one process share.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;

use serde_json::Value;
use tokio::sync::{Notify, OnceCell, watch};
use tokio_util::sync::CancellationToken;
use tokio_util::task::TaskTracker;
use usher_catalog::{Context, Entry, Launch, Origin, OriginKind, Unresolved};
use usher_secrets::{Redactor, Scope, Secret, Store};
use usher_wire::Raw;

use crate::Failure;

/// Parts of a variable's name that mark its value as one to keep out of logs and errors.
const SENSITIVE_NAMES: [&str; 5] = ["TOKEN", "SECRET", "PASSWORD", "KEY", "CREDENTIAL"];
/// A shorter value is more likely a setting than a credential.
const SHORTEST_CREDENTIAL: usize = 8;

pub struct Runtime {
    pub context: Context,
    pub secrets: Store,
    pub redactor: Redactor,
    /// Notified when a server is used, starts or stops. With nobody waiting, that is one atomic write.
    pub stirred: Notify,
    /// Whether manifests are saved to the cache.
    pub(crate) writes_cache: bool,
    /// Read in place of the store.
    unsaved_secrets: Option<Vec<(String, Secret)>>,
    pub(crate) login_path: OnceCell<OsString>,
    /// Counts changes to any manifest.
    pub(crate) changes: watch::Sender<u64>,
    pub(crate) tasks: TaskTracker,
    pub(crate) stopping: CancellationToken,
}

/// Whether a variable's name says that its value is a credential.
pub fn is_credential_name(name: &str) -> bool {
    name.to_uppercase().split('_').any(|word| SENSITIVE_NAMES.iter().any(|mark| word.ends_with(mark)))
}

/// Whose secrets a catalog's servers can read.
pub fn secret_scope(origin: &Origin) -> Scope {
    match origin.kind {
        OriginKind::User => Scope::user(),
        OriginKind::Named | OriginKind::Project | OriginKind::Team => Scope::catalog(&origin.id),
    }
}

/// A command about `subject` in this catalog, as the user would type it.
pub fn command_for(origin: &Origin, verb: &str, subject: &str) -> String {
    let word = |text: &str| match text.chars().all(|c| c.is_alphanumeric() || "-_./:".contains(c)) {
        true => text.to_owned(),
        false if cfg!(windows) => format!("\"{}\"", text.replace(['"', '$', '`', '%'], "?")),
        false => format!("'{}'", text.replace('\'', r"'\''")),
    };
    let flag = match origin.kind {
        OriginKind::User | OriginKind::Team => return format!("usher {verb} {}", word(subject)),
        OriginKind::Named => "--config",
        OriginKind::Project => "--project-config",
    };
    format!("usher {verb} {} {flag} {}", word(subject), word(&origin.path.to_string_lossy()))
}

impl Runtime {
    /// `redactor` learns each secret that is read, so give it the one that filters the log.
    pub fn new(context: Context, redactor: Redactor) -> Self {
        Self {
            secrets: Store::new(context.home.path(), context.env.get("USHER_SECRETS")),
            context,
            redactor,
            stirred: Notify::new(),
            writes_cache: true,
            unsaved_secrets: None,
            login_path: OnceCell::new(),
            changes: watch::Sender::new(0),
            tasks: TaskTracker::new(),
            stopping: CancellationToken::new(),
        }
    }

    /// For a trial that must leave nothing behind.
    pub fn without_cache_writes(self) -> Self {
        Self { writes_cache: false, ..self }
    }

    /// For a trial of a server whose secrets are stored only once it has worked.
    pub fn with_unsaved_secrets(self, secrets: HashMap<String, String>) -> Self {
        let secrets = secrets.into_iter().map(|(name, value)| (name, value.into()));
        Self { unsaved_secrets: Some(secrets.collect()), ..self }
    }

    /// Stops every server, and waits until their processes are gone.
    pub async fn shut_down(&self) {
        self.stopping.cancel();
        self.tasks.close();
        self.tasks.wait().await;
    }

    /// `payload` with known secrets taken out of its strings.
    pub fn without_secrets(&self, payload: Raw) -> Raw {
        let Cow::Owned(redacted) = self.redactor.redact(payload.as_str()) else { return payload };
        // A secret that also reads as JSON syntax, such as a number, needs the slower way.
        Raw::parse(redacted).unwrap_or_else(|_| {
            let mut value = payload.decode().unwrap_or_default();
            self.redact_strings(&mut value);
            value.into()
        })
    }

    fn redact_strings(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.redactor.redact(text).into_owned(),
            Value::Array(items) => items.iter_mut().for_each(|item| self.redact_strings(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.redact_strings(member)),
            Value::Null | Value::Bool(_) | Value::Number(_) => {}
        }
    }

    /// Expands an entry's placeholders, reading its secrets.
    pub async fn resolve(self: &Arc<Self>, entry: &Arc<Entry>) -> Result<Launch, Failure> {
        let (runtime, entry) = (Arc::clone(self), Arc::clone(entry));
        let resolved = tokio::task::spawn_blocking(move || runtime.resolve_blocking(&entry)).await;
        let resolved = resolved.unwrap_or_else(|panic| Err(panic.to_string()));
        resolved.map_err(|cause| Failure::needs_user(format!("cannot start: {cause}")))
    }

    fn resolve_blocking(&self, entry: &Entry) -> Result<Launch, String> {
        let names = entry.secret_names();
        let stored = if names.is_empty() {
            Ok(Vec::new())
        } else if let Some(unsaved) = &self.unsaved_secrets {
            Ok(unsaved.clone())
        } else {
            self.secrets.get_all(&secret_scope(&entry.origin))
        };
        let named =
            stored.map_err(|error| format!("{error}."))?.into_iter().filter(|(name, _)| names.contains(name));
        let secrets: HashMap<_, _> = named.map(|(name, secret)| (name, secret.expose().to_owned())).collect();
        secrets.values().for_each(|value| self.redactor.add(value));
        let launch = entry.launch(&self.context, &secrets).map_err(|cause| match cause {
            // The command must name the catalog that the secret belongs to.
            Unresolved::Secret(name) => {
                format!(
                    "the secret \"{name}\" is not set. Run `{}`.",
                    command_for(&entry.origin, "secret set", &name)
                )
            }
            other => other.to_string(),
        })?;
        if let Launch::Process(process) = &launch {
            for (name, value) in process.env.iter() {
                self.redact_if_sensitive(&name.to_string_lossy(), &value.to_string_lossy());
            }
        }
        Ok(launch)
    }

    /// Credentials also arrive through the host's environment and env files.
    fn redact_if_sensitive(&self, name: &str, value: &str) {
        let is_opaque = !value.starts_with('/') && !value.chars().all(char::is_alphabetic);
        if is_credential_name(name) && is_opaque && value.len() >= SHORTEST_CREDENTIAL {
            self.redactor.add(value);
        }
    }
}
