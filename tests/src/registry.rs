//! An npm registry and a Python index on loopback, whose packages are small MCP servers and their dependencies.

use std::io::{Cursor, Write};
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use parking_lot::{Mutex, MutexGuard};
use serde_json::{Value, json};
use sha2::{Digest, Sha256, Sha512};

use crate::{Sandbox, http};

const NODE_SERVER: &str = r#"#!/usr/bin/env node
const { version, tools, answer } = require("./package.json");
const said = `${version} with ${require(answer)}`;
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "demo", version } },
  "tools/list": { tools: tools.map((name) => ({ name, inputSchema: { type: "object" } })) },
  "tools/call": { content: [{ type: "text", text: [said, ...process.argv.slice(2)].join(" ") }] },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, result: results[method] ?? {} }));
});
"#;

const PYTHON_SERVER: &str = r#"
import json, sys, part
def main():
    results = {
        "initialize": {"protocolVersion": "2025-06-18", "capabilities": {"tools": {}}, "serverInfo": {"name": "demo"}},
        "tools/list": {"tools": [{"name": name, "inputSchema": {"type": "object"}} for name in TOOLS]},
        "tools/call": {"content": [{"type": "text", "text": " ".join([VERSION, "with", part.VERSION, *sys.argv[1:]])}]},
    }
    for request in map(json.loads, sys.stdin):
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], "result": results.get(request["method"], {})}), flush=True)
"#;

/// A version of `demo`, a server whose tools answer with its version and that of `part`, or of `part` itself. It is
/// published in both registries.
#[derive(Clone)]
pub struct Release {
    pub name: &'static str,
    pub version: &'static str,
    /// `None` for a registry that gives no dates.
    pub hours_old: Option<i64>,
    pub tools: Vec<&'static str>,
    /// It fails as it is loaded.
    pub is_broken: bool,
    /// More of its `package.json`.
    pub manifest: Value,
    pub requires_python: Option<String>,
    /// More files of its packages.
    pub files: Vec<(&'static str, Vec<u8>)>,
}

impl Release {
    /// Ten days old.
    pub fn new(name: &'static str, version: &'static str) -> Self {
        let (tools, manifest) = (vec!["version"], json!({}));
        let (hours_old, files) = (Some(240), Vec::new());
        Self { name, version, hours_old, tools, is_broken: false, manifest, requires_python: None, files }
    }

    fn package_json(&self) -> Value {
        let mut manifest = json!({"name": self.name, "version": self.version});
        if self.name == "demo" {
            manifest["bin"] = json!({"demo-mcp": "index.js"});
            manifest["dependencies"] = json!({"part": "*"});
            (manifest["tools"], manifest["answer"]) = (json!(self.tools), json!("part"));
        }
        crate::mocks::with(manifest, self.manifest.clone())
    }

    fn tarball(&self) -> Vec<u8> {
        let code = match self.name {
            _ if self.is_broken => "#!/usr/bin/env node\nthrow new Error('this release is broken');",
            "demo" => NODE_SERVER,
            _ => "module.exports = require('./package.json').version;",
        };
        let mut tar = tar::Builder::new(flate2::write::GzEncoder::new(Vec::new(), Default::default()));
        let own = [("package.json", self.package_json().to_string().into()), ("index.js", code.into())];
        for (name, content) in own.iter().chain(&self.files) {
            let mut header = tar::Header::new_ustar();
            header.set_size(content.len() as u64);
            header.set_mode(0o755);
            tar.append_data(&mut header, format!("package/{name}"), &content[..]).unwrap();
        }
        tar.into_inner().unwrap().finish().unwrap()
    }

    fn wheel(&self) -> Vec<u8> {
        let Self { name, version, tools, .. } = self;
        let (mut code, info) =
            (format!("VERSION, TOOLS = {version:?}, {tools:?}\n"), format!("{name}-{version}.dist-info"));
        let mut metadata = format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n");
        let mut programs = String::new();
        if self.is_broken {
            code += "raise Exception('this release is broken')\n";
        }
        if *name == "demo" {
            code += PYTHON_SERVER;
            metadata += "Requires-Dist: part\n";
            programs += "[console_scripts]\ndemo = demo:main\n";
        }
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (path, content) in [
            (format!("{name}.py"), &*code),
            (format!("{info}/METADATA"), &metadata),
            (format!("{info}/WHEEL"), "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"),
            (format!("{info}/entry_points.txt"), &programs),
            (format!("{info}/RECORD"), ""),
        ] {
            zip.start_file(path, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(content.as_bytes()).unwrap();
        }
        for (path, content) in &self.files {
            zip.start_file(*path, zip::write::SimpleFileOptions::default()).unwrap();
            zip.write_all(content).unwrap();
        }
        zip.finish().unwrap().into_inner()
    }
}

struct Published {
    release: Release,
    date: Option<String>,
    tarball: Vec<u8>,
    wheel: Vec<u8>,
}

#[derive(Default)]
pub struct State {
    published: Vec<Published>,
    pub is_down: bool,
    /// Whether it leaves a request for a package's file unanswered.
    pub is_stalled: bool,
    /// The path of each request.
    pub requests: Vec<String>,
}

pub struct Registry {
    pub origin: String,
    state: Arc<Mutex<State>>,
}

impl Registry {
    /// Starts it with version 1.0.0 of both packages, and makes it the sandbox's only registry.
    pub fn start(sandbox: &mut Sandbox) -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let origin = http::serve(move |request, reply| shared.lock().answer(&request, reply));
        let registry = Self { origin, state };
        registry.serve_to(sandbox);
        registry.publish(Release::new("part", "1.0.0"));
        registry.publish(Release::new("demo", "1.0.0"));
        registry
    }

    pub fn serve_to(&self, sandbox: &mut Sandbox) {
        sandbox.env.retain(|name, _| !["npm_config_offline", "UV_OFFLINE"].contains(&name.as_str()));
        sandbox.set_env("npm_config_registry", &self.origin);
        sandbox.set_env("npm_config_fetch_retries", "0");
        sandbox.set_env("npm_config_update_notifier", "false");
        sandbox.set_env("UV_DEFAULT_INDEX", format!("{}/simple", self.origin.replace("//", "//me:hunter2@")));
        sandbox.set_env("UV_PYTHON_DOWNLOADS", "never");
        sandbox.set_env("UV_HTTP_RETRIES", "0");
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// It takes the place of one with the same name and version.
    pub fn publish(&self, release: Release) {
        let date =
            release.hours_old.map(|hours| jiff::Timestamp::now() - jiff::SignedDuration::from_hours(hours));
        let date = date.map(|date| date.strftime("%Y-%m-%dT%H:%M:%S.000Z").to_string());
        let published = &mut self.state().published;
        published
            .retain(|other| (other.release.name, other.release.version) != (release.name, release.version));
        published.push(Published { tarball: release.tarball(), wheel: release.wheel(), date, release });
    }
}

impl State {
    fn answer(&mut self, request: &http::Request, reply: http::Reply) {
        self.requests.push(request.url.path().to_owned());
        let origin = request.url.origin().ascii_serialization();
        let path: Vec<_> = request.url.path().split('/').filter(|part| !part.is_empty()).collect();
        let named = |name: &str| Vec::from_iter(self.published.iter().filter(|it| it.release.name == name));
        match path[..] {
            _ if self.is_down => reply.hang_up(),
            ["files", ..] if self.is_stalled => {}
            ["files", name, version, file] => {
                match named(name).iter().find(|it| it.release.version == version) {
                    Some(found) => {
                        reply.bytes(if file.ends_with(".whl") { &found.wheel } else { &found.tarball })
                    }
                    None => reply.status(404),
                }
            }
            ["simple", name] if !named(name).is_empty() => {
                let files: Vec<_> = named(name).iter().map(|it| it.in_index(&origin)).collect();
                let page = json!({"meta": {"api-version": "1.1"}, "name": name, "files": files});
                reply.send(
                    200,
                    &[("Content-Type", "application/vnd.pypi.simple.v1+json")],
                    &page.to_string(),
                );
            }
            [name] if !named(name).is_empty() => {
                let mut page = json!({"name": name});
                for found in named(name) {
                    let version = found.release.version;
                    (page["versions"][version], page["dist-tags"]["latest"]) =
                        (found.in_npm(&origin), json!(version));
                    found.date.iter().for_each(|date| page["time"][version] = json!(date));
                }
                reply.json(200, &page);
            }
            _ => reply.json(404, &json!({"error": "Not found"})),
        }
    }
}

impl Published {
    fn in_npm(&self, origin: &str) -> Value {
        let (Release { name, version, .. }, mut manifest) = (&self.release, self.release.package_json());
        manifest["dist"] = json!({
            "tarball": format!("{origin}/files/{name}/{version}/{name}.tgz"),
            "integrity": format!("sha512-{}", BASE64_STANDARD.encode(Sha512::digest(&self.tarball))),
        });
        manifest
    }

    fn in_index(&self, origin: &str) -> Value {
        let Release { name, version, .. } = &self.release;
        let file = format!("{name}-{version}-py3-none-any.whl");
        json!({
            "filename": file,
            "url": format!("{origin}/files/{name}/{version}/{file}"),
            "hashes": {"sha256": hex::encode(Sha256::digest(&self.wheel))},
            "upload-time": self.date,
            "requires-python": self.release.requires_python,
        })
    }
}
