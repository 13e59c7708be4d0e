//! A real gnome-keyring on a bus of its own, inside a sandbox.

use std::io::Write;
use std::process::Stdio;

use crate::processes::Owned;
use crate::{Run, Sandbox, eventually};

const COLLECTION: &str = "/org/freedesktop/secrets/collection/login";

pub struct Keyring {
    _daemon: Owned,
    _bus: Owned,
}

/// Starts a bus that can start no service by itself, at an address that nothing could guess.
pub fn private_bus(sandbox: &mut Sandbox) -> Owned {
    let socket = sandbox.path("private-bus");
    let config = format!(
        "<busconfig><type>session</type><listen>unix:path={}</listen><policy context='default'>\
         <allow send_destination='*'/><allow receive_sender='*'/><allow own='*'/></policy></busconfig>",
        socket.display()
    );
    let config = sandbox.write("bus.conf", config);
    let bus = Owned::spawn(sandbox.command("dbus-daemon").arg("--nofork").arg("--config-file").arg(config));
    eventually("the bus listens", || std::os::unix::net::UnixStream::connect(&socket).is_ok());
    sandbox.set_env("DBUS_SESSION_BUS_ADDRESS", format!("unix:path={}", socket.display()));
    sandbox.env.remove("USHER_SECRETS");
    bus
}

impl Keyring {
    /// Unlocked. From here on, the sandbox leaves the choice of store to Usher.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let bus = private_bus(sandbox);
        let mut command = sandbox.command("gnome-keyring-daemon");
        let mut daemon = Owned::spawn(
            command.args(["--foreground", "--unlock", "--components=secrets"]).stdin(Stdio::piped()),
        );
        daemon.0.stdin.take().unwrap().write_all(b"password").unwrap();
        eventually("the keyring is unlocked", || {
            call(sandbox, "ReadAlias", "default").stdout.contains(COLLECTION)
        });
        Self { _daemon: daemon, _bus: bus }
    }

    pub fn lock(&self, sandbox: &Sandbox) {
        call(sandbox, "Lock", &format!("['{COLLECTION}']")).ok();
    }

    /// How many entries Usher has in it.
    pub fn entries(&self, sandbox: &Sandbox) -> usize {
        call(sandbox, "SearchItems", "{'service': 'Usher'}").ok().matches(COLLECTION).count()
    }
}

fn call(sandbox: &Sandbox, method: &str, argument: &str) -> Run {
    let mut gdbus = sandbox.command("gdbus");
    gdbus.args([
        "call",
        "--session",
        "--dest",
        "org.freedesktop.secrets",
        "--object-path",
        "/org/freedesktop/secrets",
    ]);
    Run::of(gdbus.args(["--method", &format!("org.freedesktop.Secret.Service.{method}"), argument]))
}
