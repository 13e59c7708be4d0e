//! Choosing and showing how a host reaches its servers.

use clap::Args;
use indexmap::IndexMap;
use usher_control::hosts::{Mode, ServerWay, ServerWish, Way, Wish};

use super::show::Printer;
use crate::commands::mode::ModeChoice;
use crate::terminal::say;

/// Past this, the servers that share a reason are only counted.
const MOST_NAMES: usize = 40;

#[derive(Args, Default)]
pub struct Ways {
    /// How the host reaches its servers [default: as chosen before, or else auto]
    #[arg(long, value_enum, ignore_case = true)]
    mode: Option<ModeChoice>,
    /// Let this server keep its own tools
    #[arg(long, value_name = "SERVER")]
    named: Vec<String>,
    /// Put this server behind the meta-tools, unless a rule of the host needs its name
    #[arg(long, value_name = "SERVER")]
    meta: Vec<String>,
    /// Let Usher choose for this server again
    #[arg(long, value_name = "SERVER")]
    auto: Vec<String>,
}

impl Ways {
    pub fn mode(&self) -> Option<Mode> {
        self.mode.map(Mode::from)
    }

    /// Of two wishes for one server the last counts, and named is the safest.
    pub fn wishes(&self) -> Vec<ServerWish> {
        let mut wishes = Vec::new();
        for (servers, wish) in
            [(&self.auto, Wish::Auto), (&self.meta, Wish::Meta), (&self.named, Wish::Named)]
        {
            wishes.extend(servers.iter().map(|server| ServerWish { server: server.clone(), wish }));
        }
        wishes
    }
}

impl Printer {
    /// One line for the servers of each way and reason, under their host's name.
    pub fn ways(&self, ways: &[ServerWay]) {
        let mut by_host = IndexMap::<_, IndexMap<_, Vec<&str>>>::new();
        for way in ways {
            let label = match way.way {
                Way::Named => "own tools ",
                Way::Meta => "meta-tools",
                Way::BySize => "by size   ",
            };
            by_host.entry(&way.host).or_default().entry((label, &way.reason)).or_default().push(&way.name);
        }
        for (host, mut lines) in by_host {
            say(format!("In {}:", usher_control::hosts::label(host)));
            lines.sort_by(|(one, _), _, (other, _), _| other.cmp(one));
            for ((label, reason), names) in lines {
                let mut shown = names[..names.len().min(MOST_NAMES)].join(", ");
                if names.len() > MOST_NAMES {
                    shown += &format!(" and {} more", names.len() - MOST_NAMES);
                }
                say(format!("  {label}  {shown}: {}", self.short(reason)));
            }
        }
    }
}
