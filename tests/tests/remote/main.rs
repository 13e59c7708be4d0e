//! Remote servers and signing in, against mocks on loopback.

mod differential;
mod oddities;
mod recovery;
mod sign_in;
#[cfg(target_os = "linux")]
mod tls;
mod transports;
