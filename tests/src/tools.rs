//! Where `cargo xtask setup` puts the third-party programs that tests use.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

pub fn workspace() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn target_dir() -> PathBuf {
    std::env::var_os("CARGO_TARGET_DIR").map_or_else(|| workspace().join("target"), PathBuf::from)
}

/// `USHER_TEST_TOOLS` lets several checkouts share one copy.
pub fn folder() -> PathBuf {
    std::env::var_os("USHER_TEST_TOOLS").map_or_else(|| target_dir().join("tools"), PathBuf::from)
}

/// The packages of `tests/tools/package.json`.
pub fn node_modules() -> PathBuf {
    folder().join("npm/node_modules")
}

/// The virtual environment with the packages of `tests/tools/requirements.txt`.
pub fn python_scripts() -> PathBuf {
    folder().join("python").join(if cfg!(windows) { "Scripts" } else { "bin" })
}

/// The search model, which `cargo xtask test` downloads.
pub fn search_model() -> PathBuf {
    folder().join("model")
}

/// This process's PATH, with the installed tools first.
pub fn path() -> OsString {
    let ours = [folder().join("node/bin"), node_modules().join(".bin"), python_scripts()];
    let inherited = std::env::var_os("PATH").unwrap_or_default();
    std::env::join_paths(ours.into_iter().chain(std::env::split_paths(&inherited))).unwrap()
}
