use std::os::unix::net::{UnixDatagram, UnixListener};
use std::os::unix::process::CommandExt;

use serde_json::json;

use crate::probe::{KERNELS, Listener, Probe, confined, on};

#[test]
fn it_signals_its_own_children_and_no_other_process() {
    for kernel in KERNELS {
        let sandbox = on(kernel);
        let mut other = sandbox.command("sleep").arg("120").process_group(0).spawn().unwrap();
        let (mut host, pid) = (confined(&sandbox, json!({})), other.id());
        assert_eq!(
            [host.does("signal_own", json!([false])), host.does("signal_own", json!([true]))],
            ["-15"; 2]
        );
        host.cannot("signal", json!([pid]));
        host.cannot("signal_group", json!([pid]));
        host.cannot("shell", json!([format!("kill {pid}")]));
        if cfg!(target_os = "linux") {
            host.cannot("signal_by_descriptor", json!([pid]));
            host.cannot("limit", json!([pid]));
            host.cannot("ring", json!([]));
            // A newer kernel lets this call pass, and drops the signal.
            host.route("probe", "signal_when_ready", json!({"with": [pid]}));
            host.does("read", json!(["/proc/self/status"]));
            for file in ["cmdline", "environ", "mem"] {
                host.cannot("read", json!([format!("/proc/{pid}/{file}")]));
            }
        }
        assert!(other.try_wait().unwrap().is_none(), "{kernel}");
        other.kill().unwrap();
        other.wait().unwrap();
    }
}

#[test]
fn it_reaches_only_its_own_sockets_and_one_that_is_listed_by_itself() {
    for kernel in KERNELS {
        let mut sandbox = on(kernel);
        let paths =
            ["run/agent", "temp/other", "temp/database", "project/daemon"].map(|path| sandbox.path(path));
        sandbox.set_env("SSH_AUTH_SOCK", &paths[0]);
        let listeners = paths.each_ref().map(|path| {
            let listener = UnixListener::bind(path).unwrap();
            Listener::of(move || listener.accept().unwrap().0)
        });
        let datagrams = UnixDatagram::bind(sandbox.path("run/log")).unwrap();
        let mut host =
            confined(&sandbox, json!({"write": [sandbox.path("run"), paths[2], sandbox.project()]}));
        assert_eq!([host.does("own_socket", json!([])), host.does("unix", json!([paths[2]]))], ["pong"; 2]);
        host.cannot("unix", json!([paths[0]]));
        host.cannot("unix", json!([paths[1]]));
        host.cannot("unix_datagram", json!([sandbox.path("run/log")]));
        #[cfg(target_os = "linux")]
        {
            use std::os::linux::net::SocketAddrExt;
            host.cannot("moved_socket", json!([paths[0]]));
            host.cannot("moved_socket", json!([paths[3]]));
            let name = sandbox.home().display().to_string();
            let _abstract =
                UnixListener::bind_addr(&std::os::unix::net::SocketAddr::from_abstract_name(&name).unwrap())
                    .unwrap();
            host.cannot("unix", json!([format!("\0{name}")]));
        }
        datagrams.set_nonblocking(true).unwrap();
        assert!(datagrams.recv(&mut [0; 4]).is_err());
        assert_eq!(listeners.each_ref().map(Listener::count), [0, 0, 1, 0], "{kernel}");
    }
}
