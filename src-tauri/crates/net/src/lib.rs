//! Every HTTP request that Usher makes.
//!
//! There are three layers, and a caller takes the highest that fits:
//!
//! - [`Fetcher`] gets a whole file of bounded size: the search model, a skill index, a team's catalog.
//! - [`Redirects`] is the one policy on where an answer may lead. A remote server's transport uses it
//!   directly, since it sends bodies and reads streams.
//! - [`Clients`] holds the system's proxy settings and trust store. It never follows a redirect, so no
//!   request gets past the policy, and no credential reaches a site that it was not meant for.
//!
//! An address may hold a credential, so no error here holds more of one than its [`site`].

mod address;
mod body;
mod client;
mod error;
mod fetch;
mod proxy;
mod redirect;

pub use address::{is_loopback, secure_address, site};
pub use body::{Body, BodyError, read_body};
pub use client::Clients;
pub use error::{Error, cause};
pub use fetch::{Fetcher, Page, Validators};
pub use redirect::Redirects;
