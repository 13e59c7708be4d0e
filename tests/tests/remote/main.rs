//! Remote servers and signing in, against mocks on loopback.

mod differential;
mod recovery;
mod sign_in;
mod transports;
