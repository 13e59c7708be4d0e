//! `usher serve --http`, and a client of it that hides nothing: one kept-alive socket, and the bytes as they came.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};

use serde_json::{Value, json};
use usher_wire::protocol::{LEGACY, MODERN, meta};

use crate::processes::{Signal, signal};
use crate::{Era, PATIENCE, Sandbox, binary, parse_loosely};

/// It is stopped when dropped.
pub struct Served {
    /// `127.0.0.1:PORT`.
    pub address: String,
    child: Child,
}

impl Sandbox {
    /// Makes a token with these flags, and gives its text.
    pub fn token(&self, name: &str, flags: &[&str]) -> String {
        self.usher(&[&["token", "add", name], flags].concat()).ok().trim_end().to_owned()
    }

    /// Serves on a free port.
    pub fn serve_http(&self, flags: &[&str]) -> Served {
        let mut command = self.command(binary("usher"));
        command.args(["serve", "--http", "0"]).args(flags).stdout(Stdio::piped()).stderr(Stdio::null());
        let mut child = command.spawn().unwrap();
        let line = BufReader::new(child.stdout.take().unwrap())
            .lines()
            .next()
            .expect("Usher did not serve")
            .unwrap();
        Served { address: line.split('/').nth(2).unwrap().to_owned(), child }
    }
}

impl Served {
    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// A client that has made its era's handshake at `/mcp`.
    pub fn client(&self, era: Era, token: &str) -> Client {
        Client::new(&self.address, "/mcp", era, token).opened()
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        if cfg!(unix) {
            signal(self.pid(), Signal::Term);
        } else {
            let _ = self.child.kill();
        }
        let _ = self.child.wait();
    }
}

pub struct Client {
    pub era: Era,
    pub path: String,
    /// Sent with every request, by lower-case name. One that is empty is left out.
    pub headers: HashMap<&'static str, String>,
    pub capabilities: Value,
    address: String,
    socket: Option<BufReader<TcpStream>>,
}

/// A response whose body is still to be read.
pub struct Response<'a> {
    pub status: u16,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    /// The id of the last event that was read.
    pub last_event: String,
    socket: &'a mut BufReader<TcpStream>,
    unread: Vec<u8>,
    has_ended: bool,
}

impl Client {
    pub fn new(address: &str, path: &str, era: Era, token: &str) -> Self {
        let headers = HashMap::from([
            ("host", address.to_owned()),
            ("authorization", format!("Bearer {token}")),
            ("content-type", "application/json".to_owned()),
            ("accept", "application/json, text/event-stream".to_owned()),
            ("mcp-protocol-version", if era == Era::Modern { MODERN } else { LEGACY[0] }.to_owned()),
        ]);
        let capabilities = json!({"elicitation": {}, "roots": {}});
        Self { era, path: path.to_owned(), headers, capabilities, address: address.to_owned(), socket: None }
    }

    pub fn with(mut self, header: &'static str, value: &str) -> Self {
        self.headers.insert(header, value.to_owned());
        self
    }

    /// The same client on another connection.
    pub fn again(&self) -> Self {
        let (headers, capabilities) = (self.headers.clone(), self.capabilities.clone());
        Self { headers, capabilities, ..Self::new(&self.address, &self.path, self.era, "") }
    }

    #[track_caller]
    pub fn opened(mut self) -> Self {
        if self.era == Era::Legacy {
            let mut response = self.hello();
            let (status, answer) = (response.status, response.rest());
            assert_eq!(status, 200, "{answer:?}");
            let session = response.headers["mcp-session-id"].clone();
            self.headers.insert("mcp-session-id", session);
            self.post(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"})).rest();
        }
        self
    }

    /// The first request of its era.
    pub fn hello(&mut self) -> Response<'_> {
        let info = json!({"name": "tests", "version": "1"});
        let hello =
            json!({"protocolVersion": LEGACY[0], "capabilities": self.capabilities, "clientInfo": info});
        match self.era {
            Era::Legacy => self.start("initialize", hello),
            Era::Modern => self.start("server/discover", json!({})),
        }
    }

    /// Sends a request. Its id is always 1, as that of many clients' first is.
    pub fn start(&mut self, method: &str, mut params: Value) -> Response<'_> {
        let mut mirrored = String::new();
        if self.era == Era::Modern {
            params["_meta"][meta::VERSION] = MODERN.into();
            params["_meta"][meta::CAPABILITIES] = self.capabilities.clone();
            let name = params.get("name").or(params.get("uri")).and_then(Value::as_str);
            for (header, value) in [("mcp-method", Some(method)), ("mcp-name", name)] {
                if let Some(value) = value.filter(|_| !self.headers.contains_key(header)) {
                    mirrored += &format!("{header}: {value}\r\n");
                }
            }
        }
        let body = json!({"jsonrpc": "2.0", "id": 1, "method": method, "params": params}).to_string();
        self.exchange("POST", &mirrored, &body)
    }

    /// The response to a request, without whatever came before it.
    #[track_caller]
    pub fn request(&mut self, method: &str, params: Value) -> Value {
        self.start(method, params).rest().pop().unwrap()
    }

    #[track_caller]
    pub fn call(&mut self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The text of a routed call, whether or not it succeeded.
    #[track_caller]
    pub fn route(&mut self, server: &str, tool: &str, arguments: Value) -> String {
        crate::text_of(&self.request("tools/call", crate::Host::routed(server, tool, arguments)))
    }

    pub fn post(&mut self, message: &Value) -> Response<'_> {
        self.send("POST", &message.to_string())
    }

    pub fn send(&mut self, method: &str, body: &str) -> Response<'_> {
        self.exchange(method, "", body)
    }

    pub fn hang_up(&mut self) {
        self.socket = None;
    }

    fn exchange(&mut self, method: &str, more_headers: &str, body: &str) -> Response<'_> {
        let mut request = format!("{method} {} HTTP/1.1\r\n{more_headers}", self.path);
        for (name, value) in self.headers.iter().filter(|(_, value)| !value.is_empty()) {
            request += &format!("{name}: {value}\r\n");
        }
        if !self.headers.contains_key("content-length") {
            request += &format!("content-length: {}\r\n", body.len());
        }
        let socket = self.socket.get_or_insert_with(|| {
            let socket = TcpStream::connect(&self.address).unwrap();
            socket.set_nodelay(true).and(socket.set_read_timeout(Some(PATIENCE))).unwrap();
            BufReader::with_capacity(1 << 16, socket)
        });
        socket.get_mut().write_all([&request, "\r\n", body].concat().as_bytes()).unwrap();
        let mut head = socket.lines().map(Result::unwrap).take_while(|line| !line.is_empty());
        let status =
            head.next().expect("the connection was closed").split(' ').nth(1).unwrap().parse().unwrap();
        let field =
            |line: String| line.split_once(": ").map(|(name, value)| (name.to_lowercase(), value.to_owned()));
        let headers = head.filter_map(field).collect();
        Response { status, headers, last_event: String::new(), socket, unread: Vec::new(), has_ended: false }
    }
}

impl Response<'_> {
    pub fn is_stream(&self) -> bool {
        self.headers.get("content-type").is_some_and(|kind| kind.starts_with("text/event-stream"))
    }

    fn read_more(&mut self) {
        let is_chunked = self.headers.contains_key("transfer-encoding");
        let mut line = String::new();
        let length = if is_chunked {
            self.socket.read_line(&mut line).unwrap();
            usize::from_str_radix(line.trim(), 16).expect("the stream broke off")
        } else {
            self.headers.get("content-length").map_or(0, |length| length.parse().unwrap())
        };
        self.socket.take(length as u64).read_to_end(&mut self.unread).unwrap();
        if is_chunked {
            self.socket.read_line(&mut line).unwrap();
        }
        self.has_ended = !is_chunked || length == 0;
    }

    /// All of the body that has not been read, as it came.
    pub fn body(&mut self) -> String {
        while !self.has_ended {
            self.read_more();
        }
        String::from_utf8(std::mem::take(&mut self.unread)).unwrap()
    }

    /// The next message, or `None` at the end.
    pub fn message(&mut self) -> Option<Value> {
        if !self.is_stream() {
            return Some(self.body()).filter(|body| !body.is_empty()).map(|body| parse_loosely(&body));
        }
        loop {
            while let Some(end) = self.unread.iter().position(|byte| *byte == b'\n') {
                let line = String::from_utf8(self.unread.drain(..=end).collect()).unwrap();
                match line.trim_end().split_once(": ") {
                    Some(("id", id)) => self.last_event = id.to_owned(),
                    Some(("data", data)) => return Some(parse_loosely(data)),
                    _ => {}
                }
            }
            if self.has_ended {
                return None;
            }
            self.read_more();
        }
    }

    pub fn rest(&mut self) -> Vec<Value> {
        std::iter::from_fn(|| self.message()).collect()
    }
}
