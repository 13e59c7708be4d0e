use std::io::{Read, Write};
use std::net::TcpListener;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde_json::{Value, json};
use usher_tests::{Host, Sandbox, is_error, text_of};

/// Landlock's versions on Debian 12, on Ubuntu 24.04, and on this machine.
pub const KERNELS: &[&str] = if cfg!(target_os = "linux") { &["2", "4", "99"] } else { &["99"] };

pub fn entry(sandbox: &Sandbox, policy: Value) -> Value {
    let script = sandbox.write("code/probe.py", include_str!("probe.py"));
    json!({"name": "probe", "command": "python3", "args": [script], "sandbox": policy})
}

pub fn on(kernel: &str) -> Sandbox {
    let mut sandbox = Sandbox::new();
    // The variable lowers it for a whole run too.
    if kernel != "99" {
        sandbox.set_env("USHER_LANDLOCK_ABI", kernel);
    }
    sandbox
}

/// A session with the probe under this policy, whose user denies whatever is asked.
pub fn confined(sandbox: &Sandbox, policy: Value) -> Host {
    sandbox.set_servers([entry(sandbox, policy)]);
    let mut host = sandbox.serve();
    host.choose("deny");
    host
}

pub trait Probe {
    fn does(&mut self, tool: &str, with: Value) -> String;
    fn cannot(&mut self, tool: &str, with: Value) -> String;
    fn choose(&mut self, choice: &str);
}

impl Probe for Host {
    #[track_caller]
    fn does(&mut self, tool: &str, with: Value) -> String {
        self.text("probe", tool, json!({"with": with}))
    }

    #[track_caller]
    fn cannot(&mut self, tool: &str, with: Value) -> String {
        let response = self.route("probe", tool, json!({"with": with}));
        let text = text_of(&response);
        let is_refusal = ["Errno", "denied", "not permitted", "403"].iter().any(|word| text.contains(word));
        assert!(is_error(&response) && is_refusal, "{tool} {with}: {text}");
        text
    }

    fn choose(&mut self, choice: &str) {
        self.answers
            .insert("elicitation/create".into(), json!({"action": "accept", "content": {"allow": choice}}));
    }
}

/// Answers "pong" on each connection, and counts them.
pub struct Listener(Arc<AtomicUsize>);

impl Listener {
    pub fn of<S: Read + Write>(mut accept: impl FnMut() -> S + Send + 'static) -> Self {
        let count = Arc::new(AtomicUsize::new(0));
        let own = Arc::clone(&count);
        std::thread::spawn(move || {
            loop {
                let mut stream = accept();
                own.fetch_add(1, Ordering::SeqCst);
                let _ = stream.read_exact(&mut [0; 4]).and_then(|()| stream.write_all(b"pong"));
            }
        });
        Self(count)
    }

    pub fn tcp() -> (Self, u16) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let port = listener.local_addr().unwrap().port();
        (Self::of(move || listener.accept().unwrap().0), port)
    }

    pub fn count(&self) -> usize {
        self.0.load(Ordering::SeqCst)
    }
}
