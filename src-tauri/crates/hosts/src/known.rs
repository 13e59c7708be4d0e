//! The hosts that Usher knows. Each has one file, with its places, dialect, rules and quirks.

mod amazon_q;
mod amp;
mod antigravity;
mod auggie;
pub(crate) mod claude_code;
mod claude_desktop;
mod claude_plugins;
mod cline;
mod codebuddy;
mod codex;
mod continue_dev;
mod copilot_cli;
mod copilot_jetbrains;
mod crush;
mod cursor;
mod droid;
pub(crate) mod gemini_cli;
mod goose;
mod grok;
mod hermes;
mod jetbrains;
mod junie;
mod kilo_code;
mod kimi_code;
mod kiro;
mod lm_studio;
mod opencode;
mod qoder;
mod qwen_code;
mod roo_code;
mod trae;
mod visual_studio;
mod vscode;
mod warp;
mod windsurf;
mod zed;

use crate::Host;

/// Of two hosts that read one file, the earlier owns it.
pub static HOSTS: &[Host] = &[
    claude_code::HOST,
    claude_desktop::HOST,
    cursor::HOST,
    vscode::HOST,
    copilot_cli::HOST,
    codex::HOST,
    gemini_cli::HOST,
    visual_studio::HOST,
    windsurf::HOST,
    zed::HOST,
    opencode::HOST,
    cline::HOST,
    roo_code::HOST,
    continue_dev::HOST,
    goose::HOST,
    kiro::HOST,
    junie::HOST,
    lm_studio::HOST,
    amazon_q::HOST,
    antigravity::HOST,
    qwen_code::HOST,
    kilo_code::HOST,
    amp::HOST,
    droid::HOST,
    warp::HOST,
    trae::HOST,
    jetbrains::HOST,
    copilot_jetbrains::HOST,
    crush::HOST,
    kimi_code::HOST,
    grok::HOST,
    auggie::HOST,
    codebuddy::HOST,
    qoder::HOST,
    hermes::HOST,
];
