//! `suggestions`: the Overview's next steps.

use std::process::ExitCode;
use std::time::SystemTime;

use anyhow::Result;
use clap::Args;
use usher_application::App;
use usher_control::usage::suggestions::{self, Suggestion};
use usher_os::shell_word;

use crate::figures::number;
use crate::terminal::{self, say};

#[derive(Args)]
#[group(multiple = false)]
pub struct Suggestions {
    /// Take this step now; `usher undo` takes it back
    #[arg(long, value_name = "ID")]
    take: Option<String>,
    /// Never suggest this step again
    #[arg(long, value_name = "ID")]
    dismiss: Option<String>,
    /// Print them as JSON
    #[arg(long)]
    json: bool,
}

impl Suggestions {
    pub async fn run(self, app: &App) -> Result<ExitCode> {
        if let Some(id) = self.take {
            say(format!("{} `usher undo` takes that back.", suggestions::take(app, &id).await?.text));
        } else if let Some(id) = self.dismiss {
            suggestions::dismiss(app, &id).await?;
            say("It will not be suggested again.");
        } else {
            match suggestions::list(app, SystemTime::now()).await? {
                all if self.json => terminal::json(&all)?,
                all if all.is_empty() => {
                    say("There is nothing to suggest. Suggestions come from some days of use.")
                }
                all => say(all.iter().map(describe).collect::<Vec<_>>().join("\n\n")),
            }
        }
        Ok(ExitCode::SUCCESS)
    }
}

pub fn describe(Suggestion { id, title, reason, tokens, .. }: &Suggestion) -> String {
    let gain = if *tokens > 0 {
        format!(": about {} tokens less in each request", number(*tokens))
    } else {
        String::new()
    };
    format!("{title}{gain}\n  {reason}\n  usher suggestions --take {}", shell_word(id))
}
