//! Launches the app and drives its window through WebDriver. Controls are found by what a user reads.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::processes::{self, Owned, Signal};
use crate::{PATIENCE, Sandbox, binary, eventually};

/// While a dialog is open, nothing behind it can be used.
const FIND: &str = r#"
    const [selector, name] = arguments;
    const names = (control) => [control.ariaLabel, control.innerText, control.labels?.[0]?.innerText.split("\n")[0]];
    return [...(document.querySelector("dialog") ?? document).querySelectorAll(selector)]
        .find((control) => !control.disabled && names(control).some((text) => text?.trim() === name));
"#;
/// WebDriver clicks a point, and the page may move meanwhile. A click that misses is swallowed, to be made again.
const AIM: &str = r#"
    const [control] = arguments;
    window.aim?.abort();
    window.aim = new AbortController();
    addEventListener("click", (event) => {
        if (control.contains(event.target)) return window.aim.abort();
        event.preventDefault();
        event.stopImmediatePropagation();
    }, { capture: true, signal: window.aim.signal });
"#;
const CHOOSE: &str = r#"
    const [menu, value] = arguments;
    if (![...menu.options].some((option) => option.value === value)) return false;
    menu.value = value;
    return menu.dispatchEvent(new Event("change", { bubbles: true }));
"#;

pub struct Window {
    /// When the app was asked to start.
    pub launched: Instant,
    port: u16,
    session: String,
    driver: Owned,
}

impl Window {
    pub fn launch(sandbox: &Sandbox) -> Self {
        Self::launch_program(sandbox, &binary("usher-app"))
    }

    pub fn launch_program(sandbox: &Sandbox, app: &Path) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut driver = sandbox.command("WebKitWebDriver");
        driver.env("TAURI_WEBVIEW_AUTOMATION", "true").args(["--host=127.0.0.1", &format!("--port={port}")]);
        let mut window = Self {
            launched: Instant::now(),
            port,
            session: String::new(),
            driver: Owned::spawn(&mut driver),
        };
        eventually("WebDriver listens", || TcpStream::connect(("127.0.0.1", port)).is_ok());
        let options = json!({"webkitgtk:browserOptions": {"binary": app, "args": []}});
        window.launched = Instant::now();
        let session = window.post("", &json!({"capabilities": {"alwaysMatch": options}})).unwrap();
        window.session = format!("/{}", session["sessionId"].as_str().unwrap());
        window
    }

    /// Runs a function's body in the page, and waits for a promise that it returns.
    pub fn script(&self, body: &str, args: Value) -> Result<Value, Value> {
        self.post("/execute/sync", &json!({"script": body, "args": args}))
    }

    pub fn text(&self) -> String {
        let text = self.script("return document.body.innerText", json!([]));
        text.ok().and_then(|text| Some(text.as_str()?.to_owned())).unwrap_or_default()
    }

    #[track_caller]
    pub fn shows(&self, text: &str) {
        self.until(&format!("it shows {text:?}"), || self.text().contains(text));
    }

    /// Clicks the button, switch or label with this text or accessible name.
    #[track_caller]
    pub fn click(&self, name: &str) {
        self.use_control("button, label, summary, input[type=checkbox]", name, |control, path| {
            self.script(AIM, json!([control])).is_ok()
                && self.post(&format!("{path}/click"), &json!({})).is_ok()
                && self.script("return window.aim.signal.aborted", json!([])) != Ok(false.into())
        });
    }

    /// Types into the field with this label. `\n` is the Enter key.
    #[track_caller]
    pub fn type_into(&self, label: &str, text: &str) {
        let keys = json!({"text": text.replace('\n', "\u{e007}")});
        self.use_control("input, textarea", label, |_, path| {
            self.post(&format!("{path}/value"), &keys).is_ok()
        });
    }

    /// Chooses the option with this value in the menu with this label. WebDriver cannot reach a native menu.
    #[track_caller]
    pub fn choose(&self, label: &str, value: &str) {
        self.use_control("select", label, |menu, _| {
            self.script(CHOOSE, json!([menu, value])) == Ok(true.into())
        });
    }

    /// Presses these WebDriver key codes together.
    pub fn press(&self, keys: &[char]) {
        let stroke = |kind| keys.iter().map(move |key| json!({"type": kind, "value": key}));
        let strokes: Vec<_> = stroke("keyDown").chain(stroke("keyUp")).collect();
        self.post("/actions", &json!({"actions": [{"type": "key", "id": "keys", "actions": strokes}]}))
            .unwrap();
    }

    /// `action` gets the control and its path in WebDriver, and says whether it worked.
    #[track_caller]
    fn use_control(&self, selector: &str, name: &str, action: impl Fn(&Value, &str) -> bool) {
        self.until(&format!("{name:?} can be used"), || {
            let found = self.script(FIND, json!([selector, name])).unwrap_or_default();
            let id = found.as_object().and_then(|element| element.values().next()?.as_str());
            id.is_some_and(|id| action(&found, &format!("/element/{id}")))
        });
    }

    #[track_caller]
    fn until(&self, what: &str, holds: impl Fn() -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !holds() {
            assert!(
                Instant::now() < deadline,
                "gave up waiting until {what}. The window has:\n{}",
                self.text()
            );
            std::thread::sleep(Duration::from_millis(30));
        }
    }

    fn post(&self, path: &str, body: &Value) -> Result<Value, Value> {
        let (mut stream, body) = (TcpStream::connect(("127.0.0.1", self.port)).unwrap(), body.to_string());
        stream.set_read_timeout(Some(2 * PATIENCE)).unwrap();
        let head = format!("POST /session{}{path} HTTP/1.1\r\nHost: 127.0.0.1:{}", self.session, self.port);
        stream
            .write_all(format!("{head}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).as_bytes())
            .unwrap();
        let mut reader = BufReader::new(stream);
        let head: Vec<_> =
            reader.by_ref().lines().map(Result::unwrap).take_while(|line| !line.is_empty()).collect();
        let length =
            head.iter().find_map(|line| line.strip_prefix("Content-Length: ")?.parse().ok()).unwrap();
        let mut answer: Value = serde_json::from_reader(reader.take(length)).unwrap();
        if head[0].contains(" 200 ") { Ok(answer["value"].take()) } else { Err(answer["value"].take()) }
    }
}

impl Drop for Window {
    fn drop(&mut self) {
        for pid in processes::descendants(self.driver.0.id()) {
            processes::signal(pid, Signal::Kill);
        }
    }
}
