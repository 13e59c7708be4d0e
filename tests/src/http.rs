//! A small HTTP/1.1 server and client on loopback. Mocks need to misbehave below the level that a
//! framework allows, such as hanging up in the middle of an answer.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::sync::Arc;
use std::thread;

use serde_json::Value;
use url::{Url, form_urlencoded};

#[derive(Debug, Clone)]
pub struct Request {
    pub method: String,
    pub url: Url,
    /// By lower-case name.
    pub headers: HashMap<String, String>,
    pub body: String,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The body, or null if it is not JSON.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).unwrap_or_default()
    }

    /// A field of the query or of a form, or an empty text.
    pub fn field(&self, name: &str) -> String {
        let mut fields = self.url.query_pairs().chain(form_urlencoded::parse(self.body.as_bytes()));
        fields.find(|(key, _)| key == name).map(|(_, value)| value.into_owned()).unwrap_or_default()
    }
}

/// The answer to one request. Dropping it unused leaves the client waiting.
pub struct Reply(TcpStream);

impl Reply {
    pub fn send(self, status: u16, headers: &[(&str, &str)], body: &str) {
        self.send_bytes(status, headers, body.as_bytes());
    }

    pub fn send_bytes(mut self, status: u16, headers: &[(&str, &str)], body: &[u8]) {
        let head = format!("{}Content-Length: {}\r\n\r\n", head(status, headers), body.len());
        let _ = self.0.write_all(&[head.as_bytes(), body].concat());
    }

    pub fn bytes(mut self, body: &[u8]) {
        let head = format!("{}Content-Length: {}\r\n\r\n", head(200, &[]), body.len());
        let _ = self.0.write_all(&[head.as_bytes(), body].concat());
    }

    pub fn status(self, status: u16) {
        self.send(status, &[], "");
    }

    pub fn json(self, status: u16, body: &Value) {
        self.send(status, &[("Content-Type", "application/json")], &body.to_string());
    }

    pub fn hang_up(self) {
        let _ = self.0.shutdown(Shutdown::Both);
    }

    pub fn events(mut self, headers: &[(&str, &str)]) -> Events {
        let head = head(200, headers);
        let _ = self.0.write_all(
            format!("{head}Content-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n").as_bytes(),
        );
        Events(self.0)
    }
}

fn head(status: u16, headers: &[(&str, &str)]) -> String {
    let headers: String = headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
    format!("HTTP/1.1 {status} Mock\r\n{headers}")
}

/// A stream of server-sent events, which ends when it is dropped.
pub struct Events(TcpStream);

impl Events {
    /// Returns whether the client still listens.
    pub fn raw(&mut self, text: &str) -> bool {
        self.0.write_all(format!("{:x}\r\n{text}\r\n", text.len()).as_bytes()).is_ok()
    }

    pub fn message(&mut self, message: &Value) -> bool {
        self.raw(&format!("event: message\ndata: {message}\n\n"))
    }
}

impl Drop for Events {
    fn drop(&mut self) {
        self.raw("");
    }
}

/// Serves on a free port until the process ends, a thread for each connection. Returns the origin.
pub fn serve(handle: impl Fn(Request, Reply) + Send + Sync + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").expect("a free port");
    let origin = format!("http://{}", listener.local_addr().expect("an address"));
    let (handle, base) = (Arc::new(handle), Url::parse(&origin).expect("an address"));
    thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let (handle, base) = (handle.clone(), base.clone());
            thread::spawn(move || -> Option<()> {
                stream.set_nodelay(true).ok()?;
                let mut reader = BufReader::new(&stream);
                loop {
                    handle(read_request(&mut reader, &base)?, Reply(stream.try_clone().ok()?));
                }
            });
        }
    });
    origin
}

fn read_head(reader: &mut impl BufRead) -> Option<(String, HashMap<String, String>)> {
    let mut lines = reader.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let header = |line: String| {
        line.split_once(':').map(|(name, value)| (name.to_lowercase(), value.trim().to_owned()))
    };
    Some((first, lines.filter_map(header).collect()))
}

fn read_request(reader: &mut impl BufRead, base: &Url) -> Option<Request> {
    let (first, headers) = read_head(reader)?;
    let mut words = first.split(' ');
    let (method, url) = (words.next()?.to_owned(), base.join(words.next()?).ok()?);
    let length = headers.get("content-length").map_or(Some(0), |length| length.parse().ok())?;
    let mut body = String::new();
    reader.take(length).read_to_string(&mut body).ok()?;
    Some(Request { method, url, headers, body })
}

/// Does what a browser would: opens a loopback address and follows its redirects. Returns the last status line.
pub fn browse(address: &str) -> String {
    let (status, location) = visit(address);
    location.map_or(status, |next| browse(&next))
}

/// Opens a loopback address. Returns the status line, and where it redirects to.
pub fn visit(address: &str) -> (String, Option<String>) {
    let url = Url::parse(address).expect("an address");
    assert!(matches!(url.host_str(), Some("localhost" | "127.0.0.1")), "{url} is not on loopback");
    let host = &url[url::Position::BeforeHost..url::Position::AfterPort];
    let mut stream = TcpStream::connect(host).expect("a listener");
    let target = &url[url::Position::BeforePath..];
    write!(stream, "GET {target} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").expect("a request");
    let (status, headers) = read_head(&mut BufReader::new(stream)).expect("an answer");
    (status, headers.get("location").map(|next| url.join(next).expect("an address").into()))
}
