//! `--mode`, which a host's entry passes to `serve` as `import` was given it.

use clap::ValueEnum;
use usher_control::hosts::Mode;

#[derive(Clone, Copy, ValueEnum)]
pub enum ModeChoice {
    /// The meta-tools where they pay and the host's rules still hold, and elsewhere a server's own tools
    Auto,
    /// Each server's own tools, in its own entry if it has one
    Named,
    /// One entry, whose few meta-tools find and call the rest
    Meta,
    /// One entry that lists every tool, for agent frameworks
    Direct,
}

impl From<ModeChoice> for Mode {
    fn from(choice: ModeChoice) -> Self {
        match choice {
            ModeChoice::Auto => Self::Auto,
            ModeChoice::Named => Self::Named,
            ModeChoice::Meta => Self::Meta,
            ModeChoice::Direct => Self::Direct,
        }
    }
}
