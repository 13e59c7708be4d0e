//! A static host on loopback, with ETags, that can go down.

use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::{Arc, Mutex, MutexGuard};

use usher_tests::http;

#[derive(Default)]
pub struct State {
    pages: HashMap<String, String>,
    pub redirects: HashMap<String, String>,
    /// What every request must carry.
    pub authorization: Option<&'static str>,
    pub is_down: bool,
    pub is_silent: bool,
    /// Each request's `Authorization`, and the status that it got.
    pub log: Vec<(Option<String>, u16)>,
}

pub struct Site {
    origin: String,
    state: Arc<Mutex<State>>,
}

impl Site {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = Arc::clone(&state);
        let origin = http::serve(move |request, reply| {
            let mut state = shared.lock().unwrap();
            let page = state.pages.get(request.url.path()).cloned();
            let moved = state.redirects.get(request.url.path()).cloned();
            let mut hasher = DefaultHasher::new();
            page.hash(&mut hasher);
            let etag = format!("\"{}\"", hasher.finish());
            let status = match &page {
                _ if state.is_silent => return,
                _ if state.is_down => return reply.hang_up(),
                _ if state.authorization.is_some()
                    && request.header("authorization") != state.authorization =>
                {
                    401
                }
                _ if moved.is_some() => 302,
                None => 404,
                Some(_) if request.header("if-none-match") == Some(&etag) => 304,
                Some(_) => 200,
            };
            state.log.push((request.header("authorization").map(String::from), status));
            drop(state);
            let headers = [("ETag", etag.as_str()), ("Location", moved.as_deref().unwrap_or("/"))];
            reply.send(status, &headers, &page.filter(|_| status == 200).unwrap_or_default());
        });
        Self { origin, state }
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn url(&self, path: &str) -> String {
        format!("{}{path}", self.origin)
    }

    /// Gives the page's address.
    pub fn put(&self, path: &str, page: impl ToString) -> String {
        self.state().pages.insert(path.to_owned(), page.to_string());
        self.url(path)
    }

    pub fn has_answered(&self, status: u16) -> bool {
        self.state().log.iter().any(|(_, given)| *given == status)
    }
}
