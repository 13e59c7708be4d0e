use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;

use usher_tests::{Sandbox, assert_has, mock, tools};

/// A stand-in for the hub on loopback, which answers each file's name with a status and a body.
fn hub(sandbox: &mut Sandbox, answer: fn(&str) -> (u16, Vec<u8>)) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    sandbox.set_env("HF_ENDPOINT", format!("http://{}", listener.local_addr().unwrap()));
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let head: Vec<_> = BufReader::new(&stream)
                .lines()
                .map_while(Result::ok)
                .take_while(|line| !line.is_empty())
                .collect();
            let (status, body) = answer(head[0].split(' ').nth(1).unwrap().rsplit('/').next().unwrap());
            let head =
                format!("HTTP/1.1 {status} -\r\ncontent-length: {}\r\nconnection: close\r\n\r\n", body.len());
            let _ = stream.write_all(&[head.as_bytes(), &body].concat());
        }
    });
}

#[test]
fn fetch_saves_the_model_mends_it_and_readies_search() {
    let mut sandbox = Sandbox::with([mock("probe", &[])]);
    hub(&mut sandbox, |name| (200, std::fs::read(tools::search_model().join(name)).unwrap()));
    sandbox.usher(&["index"]).ok();
    assert_has!(sandbox.usher(&["model", "fetch"]).ok(), "is now in");
    assert_eq!(sandbox.usher_home().join("cache/vectors").read_dir().unwrap().count(), 1);
    sandbox.write("usher/model/vocab.txt", "junk");
    assert_has!(sandbox.usher(&["model", "fetch"]).ok(), "is now in");
    hub(&mut sandbox, |_| (500, Vec::new()));
    assert_has!(sandbox.usher(&["model", "fetch"]).ok(), "is already in");
}

#[test]
fn a_wrong_or_refused_download_saves_nothing() {
    let mut sandbox = Sandbox::new();
    hub(&mut sandbox, |_| (200, b"<html>Sign in to the proxy</html>".into()));
    assert_has!(sandbox.usher(&["model", "fetch"]).failed(), "other than the expected file");
    hub(&mut sandbox, |_| (403, Vec::new()));
    assert_has!(sandbox.usher(&["model", "fetch"]).failed(), "model_quantized.onnx", "403");
    assert!(!sandbox.usher_home().join("model").exists());
}
