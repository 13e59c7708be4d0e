//! Serving the catalog over HTTP and on a socket: where to listen, and the app's switch.

pub mod lines;

use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use ts_rs::TS;
use usher_catalog::Context;
use usher_home::{Home, Stored, files};
use usher_relay::http::{self, DEFAULT_PORT, Listeners, PATH};

const SOCKET: &str = "usher.sock";
const BRIDGE: &str = "bridge.pl";
/// In Perl, since the far side is often another system than this one, and Debian's and Ubuntu's smallest images
/// have no other interpreter.
const BRIDGE_SOURCE: &str = include_str!("serving/bridge.pl");

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Listen(#[from] http::Error),
    #[error(transparent)]
    File(#[from] usher_home::Error),
    #[error(
        "{0} can be reached from other machines, and the connection is not encrypted. `usher lines ssh` shows a safer \
         way. To go on, name this machine as clients will: --allow-host NAME."
    )]
    NotLoopback(SocketAddr),
    #[error("{} holds Usher's own files, which no container may see. Choose a folder for the socket alone.", .0.display())]
    OwnFolder(PathBuf),
}

/// Whether the app serves, for as long as it runs.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, TS)]
#[serde(default, rename_all = "camelCase")]
#[ts(rename = "ServingSwitch")]
pub struct Switch {
    pub is_on: bool,
    pub port: u16,
}

impl Default for Switch {
    fn default() -> Self {
        Self { is_on: false, port: DEFAULT_PORT }
    }
}

impl Stored for Switch {
    const VERSION: u64 = 1;

    fn path(home: &Home) -> PathBuf {
        home.path().join("serving.json")
    }
}

/// It has only the socket and the bridge, so it can be mounted whole, and the mount then outlasts a restart.
pub fn socket_folder(home: &Home) -> PathBuf {
    home.path().join("socket")
}

/// The context in an empty folder. The app is in no project, and a server that serves its working folder must not
/// hand out the user's home.
pub(crate) fn outside_projects(context: &Context) -> Context {
    let empty = context.home.path().join("shared");
    let absolute = |path: &Option<PathBuf>| path.as_ref().map(|path| context.cwd.join(path));
    let (config, project_config) = (absolute(&context.config), absolute(&context.project_config));
    Context { cwd: empty.clone(), project: empty, config, project_config, ..context.clone() }
}

/// Gives the URL. `hosts` are the names under which other machines may reach it.
pub async fn listen_on_port(
    listeners: &mut Listeners,
    address: SocketAddr,
    hosts: &[String],
) -> Result<String, Error> {
    if !address.ip().is_loopback() && hosts.is_empty() {
        return Err(Error::NotLoopback(address));
    }
    let bound = listeners.add_port(address).await?;
    Ok(match hosts.first().filter(|_| !address.ip().is_loopback()) {
        Some(host) => format!("http://{host}:{}{PATH}", bound.port()),
        None => format!("http://{bound}{PATH}"),
    })
}

/// Gives the socket's path.
pub fn listen_in_folder(listeners: &mut Listeners, home: &Home, folder: &Path) -> Result<PathBuf, Error> {
    if files::canonical(&home.path().join("run")).starts_with(files::canonical(folder)) {
        return Err(Error::OwnFolder(folder.to_owned()));
    }
    place_bridge(home, folder)?;
    let path = folder.join(SOCKET);
    listeners.add_socket(&path)?;
    Ok(path)
}

/// Makes the folder, with the bridge in it, readable for a container's user. Usher's folder around it stays private.
fn place_bridge(home: &Home, folder: &Path) -> Result<(), usher_home::Error> {
    let (bridge, is_new) = (folder.join(BRIDGE), !folder.exists());
    let failed = |cause| usher_home::Error::Write { path: folder.to_owned(), cause };
    files::create_private_dir(home.path()).and_then(|()| std::fs::create_dir_all(folder)).map_err(failed)?;
    files::write_atomic(&bridge, BRIDGE_SOURCE.as_bytes())?;
    is_new.then_some(folder).into_iter().chain([bridge.as_path()]).try_for_each(let_all_read).map_err(failed)
}

#[cfg(unix)]
fn let_all_read(path: &Path) -> std::io::Result<()> {
    std::fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(0o755))
}

/// Docker Desktop shows a mounted file to every user.
#[cfg(not(unix))]
fn let_all_read(_: &Path) -> std::io::Result<()> {
    Ok(())
}
