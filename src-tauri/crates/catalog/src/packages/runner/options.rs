//! What each launcher's options mean for a lock. One that is not listed keeps a launch from being locked.

use super::Launcher;

pub(super) enum Effect {
    /// It changes only what the launcher prints, asks or looks up again.
    None,
    NoneWithValue,
    Uncached,
    /// npm or uv takes it as it is.
    Passed,
    PassedWithValue,
    /// Its value is the package, and the first plain word is then a program.
    Source,
    /// Its value is more packages.
    Extra,
    Python,
    AllowedScripts,
    Unknown,
}

pub(super) fn effect(launcher: Launcher, name: &str) -> Effect {
    match (launcher, name) {
        (_, "-q" | "-qq" | "--quiet" | "--verbose") => Effect::None,
        (Launcher::Uvx, _) => of_uvx(name),
        (Launcher::Pipx, "--spec") => Effect::Source,
        (Launcher::Pipx, "--python") => Effect::Python,
        (Launcher::Pipx, "--no-cache") => Effect::Uncached,
        (Launcher::Pipx, "-i" | "--index-url") => Effect::PassedWithValue,
        (Launcher::Pipx, _) => Effect::Unknown,
        (_, _) => of_npx(name),
    }
}

/// The other launchers of npm's packages spell the options that they share with `npx` the same.
fn of_npx(name: &str) -> Effect {
    match name {
        "-y"
        | "--y"
        | "--yes"
        | "-s"
        | "--silent"
        | "--prefer-offline"
        | "--prefer-online"
        | "--no-fund"
        | "--no-audit"
        | "--no-progress"
        | "--no-update-notifier" => Effect::None,
        "--loglevel" | "--reporter" => Effect::NoneWithValue,
        "-p" | "--package" => Effect::Source,
        "--ignore-scripts" | "--legacy-peer-deps" => Effect::Passed,
        "--registry" => Effect::PassedWithValue,
        _ if name.starts_with("--@") && name.ends_with(":registry") => Effect::PassedWithValue,
        "--allow-scripts" => Effect::AllowedScripts,
        _ => Effect::Unknown,
    }
}

fn of_uvx(name: &str) -> Effect {
    match name {
        "-v" | "--no-progress" | "--compile-bytecode" | "--no-env-file" => Effect::None,
        "--color" | "--link-mode" => Effect::NoneWithValue,
        "--isolated" | "--refresh" | "--reinstall" | "-U" | "--upgrade" | "-n" | "--no-cache" => {
            Effect::Uncached
        }
        "--from" => Effect::Source,
        "-w" | "--with" => Effect::Extra,
        "-p" | "--python" => Effect::Python,
        "--native-tls"
        | "--system-certs"
        | "--no-config"
        | "--managed-python"
        | "--no-managed-python"
        | "--no-python-downloads" => Effect::Passed,
        "--index"
        | "--default-index"
        | "-i"
        | "--index-url"
        | "--extra-index-url"
        | "--index-strategy"
        | "--keyring-provider"
        | "--allow-insecure-host"
        | "--prerelease" => Effect::PassedWithValue,
        _ => Effect::Unknown,
    }
}
