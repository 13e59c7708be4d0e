//! What runs, or where requests go: the one value that is hashed, shown for review and sent to the hub.

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use usher_home::files;

use crate::model::is_default;
use crate::{OAuth, Sandbox, Server, Transport};

/// Every field of a definition that decides what runs or where requests go, with placeholders unexpanded.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct LaunchSpec {
    pub transport: Transport,
    #[serde(default, skip_serializing_if = "is_default")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub args: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub working_directory: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub env: IndexMap<String, Option<String>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub env_file: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub private_env: Vec<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub url: Option<String>,
    /// The digest of its locked packages. Only a [`Proposal`] has it: to all else an update is the same launch.
    #[serde(default, skip_serializing_if = "is_default")]
    pub tree: Option<String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub headers: IndexMap<String, String>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub oauth: Option<OAuth>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub sandbox: Option<Sandbox>,
}

/// Something in a catalog that runs or is contacted: a server, a skill source or the worlds' root. Where others
/// can change the catalog, it waits until the user accepts it.
#[derive(Debug, Clone, PartialEq)]
pub struct Proposal {
    pub name: String,
    pub spec: LaunchSpec,
    /// Its whole definition, to show.
    pub fields: Map<String, Value>,
    /// Whether it is switched on for anybody. There is nothing to ask until it is.
    pub is_on: bool,
    pub is_server: bool,
}

impl Server {
    pub fn launch_spec(&self) -> LaunchSpec {
        // No `..` here: whoever adds a field must say whether it is part of what is reviewed and shared.
        let Self {
            transport: _,
            command,
            args,
            working_directory,
            env,
            env_file,
            private_env,
            url,
            headers,
            oauth,
            sandbox,
            tree: _,
            name: _,
            former_names: _,
            not_secret: _,
            exceptions: _,
            summary: _,
            instructions: _,
            promote: _,
            enabled: _,
            hosts: _,
            projects: _,
            overrides: _,
            connect_timeout_seconds: _,
            call_timeout_seconds: _,
            only: _,
            deny: _,
            ask: _,
            rules: _,
            read_only: _,
            ask_destructive: _,
            locked: _,
            sharing: _,
            idle_timeout_seconds: _,
            pin: _,
            result_budget_tokens: _,
            record_arguments: _,
        } = self;
        LaunchSpec {
            transport: self.transport(),
            command: command.clone(),
            args: args.clone(),
            working_directory: working_directory.clone(),
            env: env.clone(),
            env_file: env_file.clone(),
            private_env: private_env.clone(),
            url: url.clone(),
            tree: None,
            headers: headers.clone(),
            oauth: oauth.clone(),
            sandbox: sandbox.clone(),
        }
    }

    /// Whether it has nothing to start, and is there for its rules or switches. They hold for a project's or a team's
    /// server of the same name.
    pub fn is_only_rules(&self) -> bool {
        let bare = Self { name: self.name.clone(), sandbox: self.sandbox.clone(), ..Self::default() };
        self.launch_spec() == bare.launch_spec()
            && (self.layers() != bare.layers()
                || self.locked
                || self.record_arguments
                || !self.enabled
                || self.sandbox.is_some())
    }

    pub fn launch_digest(&self) -> String {
        self.launch_spec().into_digest()
    }

    pub fn proposal(&self) -> Proposal {
        let mut fields = fields_of(self);
        fields.extend(self.tree.iter().map(|tree| ("lock".to_owned(), Value::clone(&tree.outline))));
        Proposal {
            name: self.name.clone(),
            spec: LaunchSpec {
                tree: self.tree.as_ref().map(|tree| tree.digest.clone()),
                ..self.launch_spec()
            },
            fields,
            is_on: self.enabled || self.overrides.iter().any(|item| item.enabled == Some(true)),
            is_server: true,
        }
    }
}

pub(crate) fn fields_of(value: &impl Serialize) -> Map<String, Value> {
    match serde_json::to_value(value) {
        Ok(Value::Object(fields)) => fields,
        _ => Map::new(),
    }
}

impl LaunchSpec {
    /// For something that is only read from.
    pub(crate) fn of_place(place: &str, headers: IndexMap<String, String>) -> Self {
        Self {
            transport: Transport::Http,
            url: Some(place.to_owned()),
            headers,
            ..Server::default().launch_spec()
        }
    }

    /// Accepted launches are stored as these, so a change to the way it is taken holds them all again.
    pub fn digest(&self) -> String {
        self.clone().into_digest()
    }

    fn into_digest(mut self) -> String {
        #[derive(Serialize)]
        struct Hashed {
            name: &'static str,
            #[serde(flatten)]
            spec: LaunchSpec,
        }
        self.env.sort_keys();
        self.headers.sort_keys();
        files::digest(serde_json::to_vec(&Hashed { name: "", spec: self }).unwrap_or_default())
    }

    /// A server that has this launch, and no rule.
    pub fn into_server(self, name: String) -> Server {
        let Self {
            transport,
            command,
            args,
            working_directory,
            env,
            env_file,
            private_env,
            url,
            tree: _,
            headers,
            oauth,
            sandbox,
        } = self;
        let transport = Some(transport);
        Server {
            name,
            transport,
            command,
            args,
            working_directory,
            env,
            env_file,
            private_env,
            url,
            headers,
            oauth,
            sandbox,
            ..Server::default()
        }
    }

    /// Every field in which placeholders are expanded.
    pub fn templates(&self) -> Vec<String> {
        self.clone().into_server(String::new()).templates().map(str::to_owned).collect()
    }
}
