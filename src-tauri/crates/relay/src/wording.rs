//! What an agent is told when its call got no answer from the tool.

use usher_catalog::{Obstacle, same_name};

use crate::answer::{did_you_mean, explain};
use crate::call_error::{CallError, Cause, Unapproved};
use crate::greeting::NAMES_LIMIT;
use crate::offer::Offer;
use crate::relay::{Mode, Relay};

impl Relay {
    pub(crate) fn tell_agent(&self, error @ CallError { server, tool, cause }: &CallError) -> String {
        if let Some(text) = self.is_for_shell.then(|| self.tell_shell(error)).flatten() {
            return text;
        }
        let not_allowed = |why: &str| {
            format!("This call to the tool \"{tool}\" of server \"{server}\" is not allowed: {why}")
        };
        match cause {
            Cause::NoServer => self.no_such_server(server),
            Cause::NoTool => {
                let offer = self.pool.find(server).and_then(|found| Some((found.manifest()?, found)));
                match offer {
                    Some((manifest, found)) => self.no_such_tool(&self.offer(found, manifest), tool),
                    None => self.no_such_server(server),
                }
            }
            Cause::Obstacle(obstacle) => format!("Server \"{server}\" {obstacle}"),
            Cause::Denied { rule, file } => {
                not_allowed(&format!("the user's rule `{rule}` in {} refuses it.", file.display()))
            }
            Cause::Unreviewed => not_allowed(
                "it is new or changed, and the server is locked until the user runs `usher review`.",
            ),
            Cause::DeniedByHost(why) => not_allowed(why),
            Cause::NotReadOnly => {
                format!("{server}/{tool} is not marked read-only, so route_read cannot call it. Use route.")
            }
            Cause::ForPageOnly => not_allowed("only the page of its app may call it."),
            Cause::ListedAs(name) => format!("{server}/{tool} was not called. Call {name} directly."),
            Cause::RoutedBy(route) => {
                format!("{server}/{tool} was not called. Call {route} with the same tool and arguments.")
            }
            Cause::NotApproved { rule, why } => {
                let why = match why {
                    Unapproved::Declined => "the user did not give it",
                    Unapproved::NoAnswer => "no answer came",
                    Unapproved::NoWayToAsk => {
                        "there is no way to ask here. The user can open the Usher app, which asks for every host"
                    }
                };
                format!(
                    "The call to {server}/{tool} needs the user's approval (rule `{rule}`), and {why}. It was not sent."
                )
            }
            Cause::ChangedMeanwhile => {
                format!("{server}/{tool} changed while the user was asked, and was not called. Try again.")
            }
            Cause::Failed(failure) => explain(server, failure),
        }
    }

    /// For `usher call`, where the agent's words would speak of its user, or of tools that a shell does not have.
    fn tell_shell(&self, error @ CallError { server, tool, cause }: &CallError) -> Option<String> {
        let (catalog, word) = (self.pool.catalog(), usher_os::shell_word(server));
        let or_else = |guess: String, step: &str| if guess.is_empty() { format!(" {step}") } else { guess };
        Some(match cause {
            Cause::NoServer
                if catalog.in_force().iter().any(|(_, it)| same_name(&it.server.name, server)) =>
            {
                format!("Server \"{server}\" is switched off, or is not for this host or project.")
            }
            Cause::NoServer => {
                let guess = did_you_mean(server, catalog.entries.iter().map(|entry| entry.name()));
                format!(
                    "{error}{}{}",
                    or_else(guess, "`usher list` shows the names."),
                    self.catalog_problems()
                )
            }
            Cause::NoTool => {
                let found = self.pool.find(server)?;
                let offer = self.offer(found.clone(), found.manifest()?);
                let guess = did_you_mean(tool, offer.tools().map(|tool| tool.name.as_str()));
                format!("{error}{}", or_else(guess, &format!("`usher list {word}` shows its tools.")))
            }
            Cause::Obstacle(Obstacle::Paused) => {
                format!("Server \"{server}\" is paused. `usher resume` ends that.")
            }
            Cause::Obstacle(Obstacle::Held) => {
                format!("Server \"{server}\" is held until you accept it with `usher review`.")
            }
            Cause::Denied { rule, file } => format!(
                "This call to {server}/{tool} is not allowed: your rule `{rule}` in {} refuses it.",
                file.display()
            ),
            Cause::Unreviewed => format!(
                "This call to {server}/{tool} is not allowed: it is new or changed, and held until you run `usher review`."
            ),
            Cause::NotApproved { rule, why } => {
                let why = match why {
                    Unapproved::Declined => "you did not give it",
                    Unapproved::NoAnswer => "no answer came",
                    Unapproved::NoWayToAsk => {
                        "there is no way to ask you without a terminal or the Usher app"
                    }
                };
                format!(
                    "The call to {server}/{tool} needs your approval (rule `{rule}`), and {why}. It was not sent."
                )
            }
            Cause::Failed(failure) => {
                let mut failure = failure.clone();
                failure.message = failure.for_person();
                explain(server, &failure)
            }
            _ => return None,
        })
    }

    pub(crate) fn no_such_server(&self, name: &str) -> String {
        if matches!(self.mode, Mode::Named(_)) {
            return format!(
                "Usher has no server \"{name}\" here: it was removed, or is switched off for this host or project. \
                 The user can see which with `usher list`.{}",
                self.catalog_problems()
            );
        }
        if let Some(placement) = self.host_view().named(name) {
            return format!(
                "The tools of \"{name}\" are among your own, as {}TOOL. Call them directly.",
                placement.prefix
            );
        }
        let catalog = self.pool.catalog();
        let mut advice = did_you_mean(name, catalog.entries.iter().map(|entry| entry.name()));
        if catalog.entries.is_empty() {
            advice = format!(" {}", self.how_to_add());
        } else if advice.is_empty() {
            advice = format!(" The capabilities are: {}.", self.names_within(NAMES_LIMIT, ", "));
        }
        format!("There is no capability \"{name}\".{advice}{}", self.catalog_problems())
    }

    pub(crate) fn no_such_tool(&self, offer: &Offer, name: &str) -> String {
        let mut advice = did_you_mean(name, offer.tools().map(|tool| tool.name.as_str()));
        if advice.is_empty() && self.mode == Mode::Meta {
            advice = " discover_tools lists its tools.".to_owned();
        }
        format!("Server \"{}\" has no tool \"{name}\".{advice}", offer.entry.name())
    }
}
