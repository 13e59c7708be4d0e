//! Adding servers from what their makers offer: a snippet, a command, a link, a `server.json` or a bundle.
//!
//! [`read`] changes nothing. Its [`Reading`] lists the recipes and their inputs, and with the user's picks and
//! answers gives an [`Addition`] to show and then to apply.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufReader, Read};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_application::App;
use usher_catalog::template::escape;
use usher_catalog::{Context, Server, same_name};
use usher_home::files;
pub use usher_hosts::TEXT_LIMIT_MIB;
use usher_hosts::{
    Answers, Bundle, Input, Mark, Recipe, ShownValue, merged_inputs, read_recipes, shown_values,
};

use crate::confining;
use crate::credentials::Credentials;
use crate::editing::{self, Addition, masked};
use crate::servers::launch_line;

const ZIP_MARK: [u8; 4] = *b"PK\x03\x04";

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Recipe(#[from] usher_hosts::Error),
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error(transparent)]
    Editing(#[from] editing::Error),
    #[error(transparent)]
    Secrets(#[from] crate::secrets::Error),
    #[error("there is no server number {0} to pick")]
    NoSuchPick(usize),
    #[error("the file changed after it was shown, so nothing was added. Look at it again")]
    Changed,
}

/// It has no `Debug`, since the text may hold secrets.
#[derive(Clone, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "RecipeSource")]
pub enum Source {
    Text(String),
    File(PathBuf),
}

/// A recipe to add, and what to call its server.
#[derive(Debug, Clone, Deserialize, TS)]
#[ts(rename = "RecipePick")]
pub struct Pick {
    /// Counted from 0.
    pub position: usize,
    pub name: String,
    #[serde(default)]
    pub marks: Vec<Mark>,
}

/// A recipe, fit to show.
#[derive(Debug, Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct RecipeRow {
    pub name: String,
    /// The command line or address, with credentials masked.
    pub launch: String,
    /// Its variables and headers, in the same way.
    pub settings: Vec<String>,
    /// How many credentials that are written in it would go to the secret store.
    pub secrets: usize,
    /// The values that are written in it, which the user can mark.
    pub values: Vec<ShownValue>,
    pub inputs: Vec<Input>,
    pub notes: Vec<String>,
    /// Completes "It cannot be added, because …".
    pub problem: Option<String>,
    /// It is the first way to start its server that Usher can use.
    pub is_usual: bool,
}

pub struct Reading {
    /// Names the bytes that were read.
    pub revision: String,
    recipes: Vec<Recipe>,
    /// What was read, unless it is a bundle. A directory's listing has its server's sandbox in it.
    text: String,
    /// With the folder for its files.
    bundle: Option<(Bundle<BufReader<File>>, PathBuf)>,
}

pub fn read(context: &Context, source: &Source) -> Result<Reading, Error> {
    let path = match source {
        Source::Text(text) => return read_text(context, text),
        Source::File(path) => context.cwd.join(path),
    };
    let unreadable = |cause| usher_home::Error::Read { path: path.clone(), cause };
    let (mut file, mut mark) = (usher_os::open(&path).map_err(unreadable)?, [0; 4]);
    if file.read_exact(&mut mark).is_ok() && mark == ZIP_MARK {
        return read_bundle(context, file);
    }
    read_text(context, &files::decode(&path, &files::read(&path, TEXT_LIMIT_MIB)?.unwrap_or_default())?)
}

fn read_text(context: &Context, text: &str) -> Result<Reading, Error> {
    let recipes = read_recipes(text, &context.env)?;
    Ok(Reading { revision: files::digest(text), recipes, text: text.to_owned(), bundle: None })
}

fn read_bundle(context: &Context, file: File) -> Result<Reading, Error> {
    let bundle = Bundle::open(BufReader::new(file))?;
    let revision = bundle.folder_name();
    let folder = context.home.bundles().join(&revision);
    // Named from the catalog's own folder, so that the two can move together.
    let template = match folder.strip_prefix(context.catalog_path().parent().unwrap_or(Path::new(""))) {
        Ok(below) if below.is_relative() => {
            format!("${{CONFIG_DIR}}/{}", below.to_string_lossy().replace('\\', "/"))
        }
        _ => escape(&folder.to_string_lossy()),
    };
    Ok(Reading {
        revision,
        recipes: vec![bundle.recipe(&template, &context.env)],
        text: String::new(),
        bundle: Some((bundle, folder)),
    })
}

impl Reading {
    pub fn rows(&self, context: &Context) -> Vec<RecipeRow> {
        let mut rows = Vec::<RecipeRow>::new();
        for recipe in &self.recipes {
            let outline = recipe.outline();
            let is_first = !rows.iter().any(|row| row.is_usual && same_name(&row.name, &recipe.name));
            let mut server = outline.clone().unwrap_or_default();
            let shown = masked(&server, context);
            let variables =
                shown.env.iter().filter_map(|(name, value)| Some(format!("{name}={}", value.as_ref()?)));
            let headers = shown.headers.iter().map(|(name, value)| format!("{name}: {value}"));
            let is_written = |value: &ShownValue| value.is_secret || !value.text.contains("${");
            rows.push(RecipeRow {
                name: recipe.name.clone(),
                launch: launch_line(&shown),
                settings: variables.chain(headers).collect(),
                secrets: usher_hosts::take_secrets(&mut server, &[]).len(),
                values: shown_values(&server).into_iter().filter(is_written).collect(),
                inputs: recipe.inputs(),
                notes: recipe.notes.clone(),
                is_usual: is_first && outline.is_ok(),
                problem: outline.err(),
            });
        }
        rows
    }

    fn recipe(&self, pick: &Pick) -> Result<&Recipe, Error> {
        self.recipes.get(pick.position).ok_or(Error::NoSuchPick(pick.position + 1))
    }

    /// What to ask the user for these picks.
    pub fn inputs(&self, picks: &[Pick]) -> Result<Vec<Input>, Error> {
        let mut inputs = Vec::new();
        for pick in picks {
            let named = |input| Input { servers: vec![pick.name.clone()], ..input };
            inputs.extend(self.recipe(pick)?.inputs().into_iter().map(named));
        }
        Ok(merged_inputs(inputs.iter()))
    }

    /// `adjust` has the last word on each server.
    pub fn plan<E: From<Error>>(
        &self,
        app: &App,
        picks: &[Pick],
        answers: &Answers,
        adjust: impl Fn(&mut Server) -> Result<(), E>,
    ) -> Result<Addition, E> {
        let (mut servers, mut credentials) = (Vec::new(), Credentials::default());
        for pick in picks {
            let (recipe, name) = (self.recipe(pick)?, pick.name.trim());
            let is_answered = |input: &Input| input.is_secret && answers.get(&input.id).is_some();
            let in_use = if recipe.inputs().iter().any(is_answered) {
                Credentials::in_use(app)
            } else {
                Ok(Vec::new())
            };
            let in_use = in_use.map_err(Error::from)?;
            let mut secrets = HashMap::new();
            let mut keep = |label: &str, value: &str| {
                let kept = credentials.keep(name, label, value, &in_use);
                secrets.insert(kept.clone(), value.to_owned());
                kept
            };
            let mut server =
                Server { name: name.into(), ..recipe.fill(answers, &mut keep).map_err(Error::from)? };
            adjust(&mut server)?;
            server.sandbox = server
                .sandbox
                .clone()
                .or_else(|| confining::by_default(&app.context, &self.text, &server, &secrets));
            servers.push(server);
        }
        let marks: Vec<_> = picks.iter().flat_map(|pick| pick.marks.clone()).collect();
        Ok(editing::plan_add_with(app, servers, credentials, &marks).map_err(Error::from)?)
    }

    /// A bundle's files come first, so that the catalog never names any that are missing.
    pub fn apply(&mut self, app: &App, addition: &Addition) -> Result<(), Error> {
        if let Some((bundle, folder)) = &mut self.bundle {
            crate::bundles::note_use(&app.context, &self.revision)?;
            bundle.unpack(folder)?;
        }
        Ok(addition.apply(app)?)
    }
}

/// All of it at once, for a source that was shown as `revision`.
pub fn add(
    app: &App,
    source: &Source,
    revision: &str,
    picks: &[Pick],
    answers: &Answers,
) -> Result<(), Error> {
    let mut reading = read(&app.context, source)?;
    if reading.revision != revision {
        return Err(Error::Changed);
    }
    let addition = reading.plan(app, picks, answers, |_| Ok::<_, Error>(()))?;
    reading.apply(app, &addition)
}
