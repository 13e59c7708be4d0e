//! Servers that a launcher such as `npx` fetches, and the lock that fixes what it would fetch.
//!
//! A [`Runner`] is such a launch, taken apart. A [`Tree`] is every package that it needs, with hashes, and a [`Lock`]
//! is the file of trees beside a catalog. Trees are filed by what a launch asks for and not by server, so a rename
//! keeps its tree, and two accounts of one service share theirs.
//!
//! The user's own lock is read only when a server starts. A shared catalog's is read with it, because each tree is
//! then part of the launch that the user accepts: it travels in the server as a [`Pinned`].

mod lock;
mod runner;
mod tree;

pub use self::lock::{Lock, Pinned, lock_name, lock_path};
pub use self::runner::{Launcher, Package, Registry, Runner, chooses_registry, program_name};
pub use self::tree::{Distribution, Module, Tree, is_newer};
