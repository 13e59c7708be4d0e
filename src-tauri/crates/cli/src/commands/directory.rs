//! `usher directory`.

use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use usher_catalog::Context;
use usher_control::directory::{self, Listing};

use crate::terminal::{self, say};

#[derive(Args)]
pub struct Directory {
    /// Show only the servers that have all these words
    #[arg(value_name = "WORD")]
    words: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

impl Directory {
    pub async fn run(self, context: &Context) -> Result<ExitCode> {
        let found = directory::search(&directory::all(context).await?, &self.words.join(" "));
        if self.json {
            terminal::json(&found)?;
        } else if found.is_empty() {
            say("No server has those words. `usher add --from` takes any server's snippet.");
        } else {
            terminal::table(found.into_iter().map(row).collect());
            say("\n`usher add NAME` adds one.");
        }
        Ok(ExitCode::SUCCESS)
    }
}

fn row(listing: Listing) -> Vec<String> {
    let place = if listing.is_remote { "remote" } else { "local" };
    let state = if listing.tried.is_some() { "" } else { ", not tried" };
    vec![listing.name, format!("{place}{state}"), listing.description]
}
