//! What the end-to-end tests and the benchmarks share: a throwaway home, a scripted host, and the
//! `mock-server` binary. `cargo xtask test` builds the binaries that they drive.

mod credentials;
#[cfg(target_os = "linux")]
pub mod desktop;
mod host;
pub mod http;
#[cfg(target_os = "linux")]
pub mod keyring;
pub mod mocks;
pub mod processes;
pub mod provider;
pub mod registry;
pub mod remote;
mod sandbox;
pub mod serving;
pub mod soak;
#[cfg(target_os = "linux")]
pub mod terminal;
pub mod tools;
mod with_hub;

use std::path::PathBuf;
use std::time::{Duration, Instant};

pub use credentials::files_under;
pub use host::{Era, Host, is_error, parse_loosely, text_of};
pub use sandbox::{Run, Sandbox, mock};
pub use with_hub::WithHub;

/// How long a test waits for what should come at once. It is a limit for a hang, not a measure of speed.
pub const PATIENCE: Duration = Duration::from_secs(30);

/// A binary of this workspace: from `USHER_TEST_BINARIES` if that is set, and otherwise the debug build.
pub fn binary(name: &str) -> PathBuf {
    let folder = std::env::var_os("USHER_TEST_BINARIES").map(PathBuf::from);
    let folder = folder.unwrap_or_else(|| tools::target_dir().join("debug"));
    let path = folder.join(name).with_extension(std::env::consts::EXE_EXTENSION);
    assert!(path.exists(), "{} is not built; run `cargo xtask test`", path.display());
    path
}

/// Waits until `probe` says yes.
#[track_caller]
pub fn eventually(what: &str, mut probe: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !probe() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// Asserts that a text holds each of the parts.
#[macro_export]
macro_rules! assert_has {
    ($text:expr, $($part:expr),+ $(,)?) => {{
        let text = $text.to_string();
        $(assert!(text.contains(&*$part), "{:?} is missing from:\n{text}", $part);)+
    }};
}
