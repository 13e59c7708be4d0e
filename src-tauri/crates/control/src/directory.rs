//! The servers that can be added by name: those that Usher ships, or a company's own registry.
//!
//! Both are lists of `server.json`, as a registry answers, so a listing is added like any such text.

use serde::Serialize;
use serde_json::Value;
use ts_rs::TS;
use usher_catalog::{Catalog, Context, OriginKind, same_name};
use usher_net::{Fetcher, Validators, secure_address, site};

const SHIPPED: &str = include_str!("directory/servers.json");
const PAGE_MIB: usize = 16;
const MOST_PAGES: usize = 200;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot read the directory that your catalog or your team's names: {0}")]
    Fetch(#[from] usher_net::Error),
    #[error(
        "{0} did not answer with a list of servers. `directory` takes a registry's whole address, as in https://…/v0.1/servers"
    )]
    NoList(String),
    #[error("the directory at {0} has over {MOST_PAGES} pages. Name a smaller one")]
    TooLong(String),
    #[error(
        "the directory has no server named \"{name}\".{hint} For another, give its program after `--`, its URL, or --from"
    )]
    NoSuchListing { name: String, hint: String },
    #[error("the directory has several servers named that. Give one of {}", .0.join(", "))]
    Ambiguous(Vec<String>),
}

#[derive(Debug, Clone, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(rename = "DirectoryListing")]
pub struct Listing {
    /// What the user types, such as `github`.
    pub name: String,
    /// With its maker's namespace.
    pub id: String,
    pub title: String,
    pub description: String,
    pub maker: Option<String>,
    pub website: Option<String>,
    pub is_remote: bool,
    /// The version that was started before it was listed.
    pub tried: Option<String>,
    /// Its `server.json`, for [`crate::adding`].
    pub text: String,
}

/// Those that have every word of the query, and first those that have one in their name.
pub fn search(listings: &[Listing], query: &str) -> Vec<Listing> {
    let query = query.to_lowercase();
    let has_every_word = |listing: &&Listing| {
        let maker = listing.maker.as_deref().unwrap_or_default();
        let text =
            format!("{} {} {maker} {}", listing.name, listing.title, listing.description).to_lowercase();
        query.split_whitespace().all(|word| text.contains(word))
    };
    let mut found: Vec<_> = listings.iter().filter(has_every_word).cloned().collect();
    found.sort_by_key(|listing| !query.split_whitespace().any(|word| listing.name.contains(word)));
    found
}

pub async fn find(context: &Context, name: &str) -> Result<Listing, Error> {
    let (mut named, others): (Vec<_>, Vec<_>) =
        all(context).await?.into_iter().partition(|it| same_name(&it.name, name) || same_name(&it.id, name));
    if named.len() > 1 {
        return Err(Error::Ambiguous(named.into_iter().map(|listing| listing.id).collect()));
    }
    named.pop().ok_or_else(|| {
        let likeness =
            |listing: &&Listing| (100.0 * strsim::jaro_winkler(&listing.name, &name.to_lowercase())) as u8;
        let nearest = others.iter().max_by_key(likeness).filter(|listing| likeness(listing) > 85);
        let hint = nearest
            .map_or(" `usher directory` lists them.".into(), |it| format!(" Did you mean {}?", it.name));
        Error::NoSuchListing { name: name.to_owned(), hint }
    })
}

pub async fn all(context: &Context) -> Result<Vec<Listing>, Error> {
    let catalog = Catalog::load(context);
    // A cloned project must not decide what `usher add github` runs.
    let named_by = |kind| catalog.files.iter().filter(move |(origin, _)| origin.kind == kind);
    let address = named_by(OriginKind::User)
        .chain(named_by(OriginKind::Team))
        .find_map(|(_, file)| file.directory.clone());
    match address {
        Some(address) => fetch(context, &address).await,
        None => Ok(listings(&serde_json::from_str(SHIPPED).unwrap_or_default()).collect()),
    }
}

/// Each package that Usher ships a listing for, with what that has under `_meta.usher`.
pub(crate) fn shipped_packages() -> impl Iterator<Item = (String, Value)> {
    let mut page: Value = serde_json::from_str(SHIPPED).unwrap_or_default();
    let items = page["servers"].as_array_mut().map(std::mem::take).unwrap_or_default();
    items.into_iter().filter_map(|item| {
        let name = item["server"]["packages"][0]["identifier"].as_str()?.to_owned();
        Some((name, item["server"]["_meta"]["usher"].clone()))
    })
}

async fn fetch(context: &Context, address: &str) -> Result<Vec<Listing>, Error> {
    let fetcher = Fetcher::new(secure_address(address)?, None, &context.env)?;
    let (mut url, mut found) = (fetcher.start.clone(), Vec::new());
    for _ in 0..MOST_PAGES {
        let body = fetcher.get(&url, &Validators::default(), PAGE_MIB).await?.map(|page| page.body);
        let text = usher_home::files::decode("the directory".as_ref(), &body.unwrap_or_default());
        let page: Value = text.ok().and_then(|text| text.parse().ok()).unwrap_or_default();
        if !page["servers"].is_array() {
            return Err(Error::NoList(site(&url)));
        }
        found.extend(listings(&page));
        let Some(cursor) = page["metadata"]["nextCursor"].as_str().filter(|cursor| !cursor.is_empty()) else {
            return Ok(found);
        };
        url = fetcher.start.clone();
        url.query_pairs_mut().append_pair("cursor", cursor);
    }
    Err(Error::TooLong(site(&url)))
}

/// A registry also lists earlier versions, and servers that were withdrawn.
fn listings(page: &Value) -> impl Iterator<Item = Listing> {
    page["servers"].as_array().into_iter().flatten().filter_map(|item| {
        let (server, state) =
            (item.get("server").unwrap_or(item), &item["_meta"]["io.modelcontextprotocol.registry/official"]);
        if state["isLatest"] == false || state["status"] == "deleted" {
            return None;
        }
        let text = |value: &Value| value.as_str().map(str::to_owned);
        let (id, ours) = (text(&server["name"])?, &server["_meta"]["usher"]);
        let name = id.rsplit('/').next()?.to_lowercase();
        Some(Listing {
            title: text(&server["title"]).unwrap_or(name.clone()),
            description: text(&server["description"]).unwrap_or_default(),
            maker: text(&ours["maker"]),
            website: text(&server["websiteUrl"]),
            is_remote: server["remotes"][0].is_object(),
            tried: text(&ours["tried"]),
            text: server.to_string(),
            name,
            id,
        })
    })
}

#[cfg(test)]
mod tests {
    use usher_catalog::Environment;
    use usher_hosts::{Answers, read_recipes};

    use super::*;

    #[test]
    fn every_shipped_server_can_be_added_and_says_where_its_key_is() {
        let shipped: Vec<_> = listings(&SHIPPED.parse().unwrap()).collect();
        assert!(shipped.len() >= 50);
        for Listing { name, text, is_remote, tried, .. } in shipped {
            let [recipe] = &read_recipes(&text, &Environment::default()).unwrap()[..] else {
                panic!("{name}")
            };
            let inputs = recipe.inputs();
            let answer =
                |input: &usher_hosts::Input| input.options.first().cloned().unwrap_or("given".into());
            let answers = Answers(inputs.iter().map(|input| (input.id.clone(), answer(input))).collect());
            let server = recipe.fill(&answers, &mut |_, _| "key".into()).unwrap();
            assert_eq!((server.url.is_some(), tried.is_none()), (is_remote, is_remote), "{name}");
            assert!(inputs.iter().all(|input| input.description.len() > 20), "{name}");
        }
    }
}
