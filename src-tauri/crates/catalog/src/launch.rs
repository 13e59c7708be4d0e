//! From a definition with placeholders to exactly what is started or contacted.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use usher_home::files;
use usher_os::shell_word;

use crate::expand::{Expander, names_project};
use crate::sandbox::{self, Bounds};
use crate::template::{self, Piece};
use crate::{Context, Entry, Environment, LaunchSpec, OAuth, Origin, Server, Sharing, Transport, env_file};

/// A server with every placeholder expanded. It holds secrets, so it has no `Debug`.
#[derive(Clone, PartialEq)]
pub enum Launch {
    Process(Process),
    Remote(Remote),
}

#[derive(Clone, PartialEq)]
pub struct Process {
    pub command: String,
    pub args: Vec<String>,
    pub cwd: PathBuf,
    /// The whole environment of the process.
    pub env: Environment,
    /// What it is confined to.
    pub sandbox: Option<Bounds>,
}

#[derive(Clone, PartialEq)]
pub struct Remote {
    /// `None` when the catalog leaves the kind of HTTP transport to be found out.
    pub transport: Option<Transport>,
    pub url: String,
    pub headers: Vec<(String, String)>,
    pub oauth: OAuth,
}

/// Why a definition cannot become a launch.
#[derive(Debug, thiserror::Error)]
pub enum Unresolved {
    #[error(
        "the variable {0} is not set. Set it where the host starts, give it a default with ${{{0}:-value}}, \
         or write $${{{0}}} to pass it on as text."
    )]
    Variable(String),
    #[error("the secret \"{0}\" is not set. Run `usher secret set {word}`.", word = shell_word(.0))]
    Secret(String),
    #[error("the team catalog needs your value for {0}. Set it in the app; `usher team` shows the command.")]
    TeamValue(String),
    #[error(
        "the team catalog needs your secret \"{0}\". Run `usher team secret {word}`, or enter it in the app.",
        word = shell_word(.0)
    )]
    TeamSecret(String),
    #[error("its env file {} does not exist. Create it, or remove `envFile`.", .0.display())]
    NoEnvFile(PathBuf),
    #[error("line {line} of its env file {} is not NAME=value. Fix that line.", path.display())]
    BadEnvFile { path: PathBuf, line: usize },
    #[error("{0}")]
    Sandbox(String),
    #[error(transparent)]
    File(#[from] usher_home::Error),
}

impl Unresolved {
    /// The same words, with a command that names the catalog to which a secret belongs.
    pub fn explained(&self, origin: &Origin) -> String {
        match self {
            Self::Secret(name) => {
                format!("the secret \"{name}\" is not set. Run `{}`.", origin.command("secret set", name))
            }
            other => other.to_string(),
        }
    }
}

impl Expander<'_> {
    fn process(&self, spec: &LaunchSpec, entry: &Entry) -> Result<Process, Unresolved> {
        let mut env = if entry.is_confined() {
            sandbox::inherited(&self.context.env, &spec.private_env)
        } else {
            self.context.env.clone()
        };
        entry.withheld.iter().for_each(|name| env.remove(name));
        if let Some(file) = self.optional(&spec.env_file)? {
            read_env_file(
                self.context.expand_home(&file).unwrap_or_else(|| self.origin.folder().join(file)),
                &mut env,
            )?;
        }
        for (name, value) in &spec.env {
            match value {
                Some(value) => env.set(name, self.expand(value)?),
                None => env.remove(name),
            }
        }
        let cwd = self.cwd(entry)?;
        Ok(Process {
            command: self.optional(&spec.command)?.unwrap_or_default(),
            args: spec.args.iter().map(|arg| self.expand(arg)).collect::<Result<_, _>>()?,
            sandbox: self.sandbox(entry, &cwd)?,
            cwd,
            env,
        })
    }

    fn cwd(&self, entry: &Entry) -> Result<PathBuf, Unresolved> {
        let folder = self.optional(&entry.server.working_directory)?;
        Ok(folder.map_or_else(|| self.context.cwd.clone(), |folder| self.context.locate(folder.as_ref())))
    }

    /// The entry's own, within each of the user's.
    fn sandbox(&self, entry: &Entry, cwd: &Path) -> Result<Option<Bounds>, Unresolved> {
        let mut bounds = entry.server.sandbox.as_ref().map(|own| self.bounds(own, cwd)).transpose()?;
        for (origin, limit) in &entry.limits {
            let limit = Expander { origin, secret: &|_| None, ..*self }.bounds(limit, cwd)?;
            bounds = Some(bounds.map(|bounds| bounds.within(&limit)).unwrap_or(limit));
        }
        Ok(bounds)
    }

    fn remote(&self, spec: &LaunchSpec, transport: Option<Transport>) -> Result<Remote, Unresolved> {
        let mut oauth = spec.oauth.clone().unwrap_or_default();
        oauth.client_id = self.optional(&oauth.client_id)?;
        oauth.client_secret = self.optional(&oauth.client_secret)?;
        oauth.private_key = self.optional(&oauth.private_key)?;
        let mut headers = Vec::new();
        for (name, written) in &spec.headers {
            // A header that stands for an unset variable is not sent, and so does not prevent a sign-in.
            let value = Some(self.expand(written)?).filter(|value| !value.is_empty() || written.is_empty());
            headers.extend(value.map(|value| (name.clone(), value)));
        }
        Ok(Remote { transport, url: self.optional(&spec.url)?.unwrap_or_default(), headers, oauth })
    }
}

fn read_env_file(path: PathBuf, env: &mut Environment) -> Result<(), Unresolved> {
    let Some(text) = files::read_text(&path)? else { return Err(Unresolved::NoEnvFile(path)) };
    let variables = env_file::parse(&text).map_err(|line| Unresolved::BadEnvFile { path, line })?;
    variables.into_iter().for_each(|(name, value)| env.set(name, value));
    Ok(())
}

/// A path of the catalog with its variables expanded; `None` if one is not set.
pub(crate) fn expand_path(written: &str, origin: &Origin, context: &Context) -> Option<String> {
    if !written.contains("${") {
        return Some(written.to_owned());
    }
    Expander { origin, project: &context.project, context, secret: &|_| None }.expand(written).ok()
}

impl Server {
    /// Whether another project means another process.
    pub fn depends_on_project(&self) -> bool {
        self.names_project() || self.sharing == Sharing::Project
    }

    /// Whether its launch names something by a relative path, which means something else in another folder.
    pub fn is_relative_to(&self, folder: &Path) -> bool {
        let is_relative_path = |word: &str| {
            !word.is_empty()
                && Path::new(word).is_relative()
                && (word.starts_with('.') || folder.join(word).exists())
        };
        let command = self.command.iter().filter(|command| Path::new(command).components().count() > 1);
        let words =
            command.chain(&self.working_directory).chain(&self.args).chain(self.env.values().flatten());
        words.map(|word| word.split_once('=').map_or(word.as_str(), |(_, value)| value)).any(is_relative_path)
    }

    /// Whether it must start in this folder, which would be its working one.
    pub fn needs_folder(&self, folder: &Path) -> bool {
        self.working_directory.is_some() || self.is_relative_to(folder)
    }

    /// Whether its launch has `${PROJECT_DIR}` in it.
    pub fn names_project(&self) -> bool {
        self.templates().any(names_project)
    }
}

impl Entry {
    /// The secrets to read before calling [`Entry::launch`].
    pub fn secret_names(&self) -> BTreeSet<String> {
        self.origin.secret_names(self.server.templates())
    }

    pub fn is_confined(&self) -> bool {
        self.server.transport() == Transport::Stdio
            && (self.server.sandbox.is_some() || !self.limits.is_empty())
    }

    /// What it is confined to, for showing. No secret is read, so each stands as the word `secret`.
    pub fn bounds(&self, context: &Context) -> Result<Option<Bounds>, Unresolved> {
        let expander =
            Expander { origin: &self.origin, project: &self.project, context, secret: &|_| Some("secret") };
        if self.is_confined() { expander.sandbox(self, &expander.cwd(self)?) } else { Ok(None) }
    }

    /// What the user supplied for the placeholders of this entry of a team catalog.
    pub(crate) fn supplied(&self) -> Vec<&str> {
        let supplied = &self.origin.supplied;
        let given =
            self.server.templates().flat_map(template::placeholders).filter_map(|piece| match piece {
                Piece::Variable { name, .. } => supplied.secrets.get(&name).or(supplied.values.get(&name)),
                Piece::Secret(name) => supplied.secrets.get(&name),
                Piece::Text(_) => None,
            });
        given.map(String::as_str).collect()
    }

    pub fn launch(&self, context: &Context, secrets: &HashMap<String, String>) -> Result<Launch, Unresolved> {
        let secret = |name: &str| secrets.get(name).map(String::as_str);
        let expander = Expander { origin: &self.origin, project: &self.project, context, secret: &secret };
        let spec = self.server.launch_spec();
        match spec.transport {
            Transport::Stdio => expander.process(&spec, self).map(Launch::Process),
            Transport::Http | Transport::Sse => {
                expander.remote(&spec, self.server.transport).map(Launch::Remote)
            }
        }
    }

    /// Names this server's cached manifest. Variables stay unexpanded, so that hosts with different
    /// environments share it; a server that depends on the project has one per project.
    pub fn cache_key(&self) -> String {
        let is_relative = self.server.is_relative_to(&self.project);
        let project = (self.server.names_project() || is_relative).then(|| self.project.to_string_lossy());
        // The user's own updates refresh the manifest as they are made, and a teammate's cannot.
        let tree =
            self.server.tree.as_ref().filter(|_| self.origin.is_shared()).map_or("", |tree| &tree.digest);
        let launch = self.server.launch_digest() + tree + &self.supplied().join("\0");
        let (catalog, name) = (self.id.first_catalog(), self.id.first_name());
        files::digest([catalog, name, &launch, project.as_deref().unwrap_or_default()].join("\0"))
    }
}
