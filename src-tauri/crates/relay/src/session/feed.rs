//! The messages of one HTTP response, on their way from a session to whichever connection reads them.

use std::collections::VecDeque;
use std::sync::Arc;

use hyper::body::Bytes;
use parking_lot::Mutex;
use tokio::sync::Notify;
use usher_wire::{Message, code};

/// With this much unread, notifications are dropped: a client that does not read must not hold up a server that
/// its other requests need.
const MAX_UNREAD: usize = 4 << 20;
/// How much of what was read is kept for a client that lost it with its connection.
const MAX_REPLAY: usize = 256 << 10;

/// One message, in parts, so that a large payload is never copied.
#[derive(Clone)]
pub(crate) struct Event {
    pub number: u64,
    pub parts: [Bytes; 3],
    pub is_response: bool,
    pub error_code: Option<i64>,
}

impl Event {
    pub fn size(&self) -> usize {
        self.parts.iter().map(Bytes::len).sum()
    }
}

pub(crate) struct Feed {
    /// Whether the client reads event streams. Otherwise it gets only the responses.
    pub takes_events: bool,
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    unread: VecDeque<Event>,
    unread_bytes: usize,
    read: VecDeque<Event>,
    read_bytes: usize,
    last_number: u64,
    /// How many requests are still to be answered. The feed ends with the last.
    awaited: usize,
    /// The number of its one reader.
    reader: u64,
}

impl Feed {
    pub fn new(awaited: usize, takes_events: bool) -> Arc<Self> {
        let state = Mutex::new(State { awaited, ..State::default() });
        Arc::new(Self { takes_events, state, changed: Notify::new() })
    }

    /// `members` are added to the payload.
    pub fn push(&self, message: &Message, members: &str) {
        let mut state = self.state.lock();
        if state.unread_bytes > MAX_UNREAD && matches!(message, Message::Notification { .. }) {
            return;
        }
        let (is_response, error_code) = match message {
            Message::Response { outcome, .. } => (true, outcome.as_ref().err().and_then(code::of)),
            _ => (false, None),
        };
        let mut start = Vec::with_capacity(64);
        let payload = message.write_start(members, &mut start);
        state.last_number += 1;
        let parts = [start.into(), payload, Bytes::from_static(b"}")];
        let event = Event { number: state.last_number, parts, is_response, error_code };
        state.unread_bytes += event.size();
        state.unread.push_back(event);
        self.changed.notify_waiters();
    }

    /// One request has been answered, or never will be.
    pub fn settle_one(&self) {
        let mut state = self.state.lock();
        state.awaited = state.awaited.saturating_sub(1);
        self.changed.notify_waiters();
    }

    /// Waits for the end, and gives all the responses; or `None` as soon as anything else has come.
    pub async fn responses_alone(&self) -> Option<Vec<Event>> {
        let look = |state: &mut State| {
            if state.unread.iter().any(|event| !event.is_response) {
                return Some(None);
            }
            (state.awaited == 0).then(|| Some(std::mem::take(&mut state.unread).into()))
        };
        self.wait_for(look).await
    }

    /// Takes the feed from its last reader, and gives the new one's number. What came after the event `seen` is read
    /// again, as far as it is still kept.
    pub fn attach(&self, seen: Option<u64>) -> u64 {
        let mut state = self.state.lock();
        while let Some(event) = state.read.pop_back_if(|event| seen.is_some_and(|seen| event.number > seen)) {
            state.read_bytes -= event.size();
            state.unread_bytes += event.size();
            state.unread.push_front(event);
        }
        state.reader += 1;
        self.changed.notify_waiters();
        state.reader
    }

    /// The number of the last event that a reader has taken.
    pub fn position(&self) -> u64 {
        let state = self.state.lock();
        state.last_number - state.unread.len() as u64
    }

    pub fn is_read_out(&self) -> bool {
        let state = self.state.lock();
        state.awaited == 0 && state.unread.is_empty()
    }

    /// `None` at the end, or once another reader has taken over.
    pub async fn next(&self, reader: u64) -> Option<Event> {
        let look = |state: &mut State| {
            if state.reader != reader {
                return Some(None);
            }
            let Some(event) = state.unread.pop_front() else { return (state.awaited == 0).then_some(None) };
            while state.read_bytes > MAX_REPLAY {
                state.read_bytes -= state.read.pop_front()?.size();
            }
            state.unread_bytes -= event.size();
            state.read_bytes += event.size();
            state.read.push_back(event.clone());
            Some(Some(event))
        };
        self.wait_for(look).await
    }

    async fn wait_for<T>(&self, look: impl Fn(&mut State) -> Option<T>) -> T {
        loop {
            let changed = self.changed.notified();
            let found = look(&mut self.state.lock());
            match found {
                Some(found) => return found,
                None => changed.await,
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use usher_wire::Raw;

    use super::*;

    fn note(size: usize) -> Message {
        Message::notification("n", Raw::of(&"x".repeat(size)))
    }

    #[tokio::test]
    async fn a_new_reader_gets_what_the_last_one_lost_and_nothing_twice() {
        let feed = Feed::new(1, true);
        (0..3).for_each(|_| feed.push(&note(1), ""));
        let first = feed.attach(None);
        for number in 1..=3 {
            assert_eq!(feed.next(first).await.unwrap().number, number);
        }
        let second = feed.attach(Some(1));
        assert!(feed.next(first).await.is_none());
        feed.settle_one();
        for number in 2..=3 {
            assert_eq!(feed.next(second).await.unwrap().number, number);
        }
        assert!(feed.next(second).await.is_none() && feed.is_read_out());
    }

    #[test]
    fn a_client_that_does_not_read_loses_notifications_and_no_response() {
        let feed = Feed::new(1, true);
        let large = note(MAX_UNREAD / 2);
        (0..100).for_each(|_| feed.push(&large, ""));
        feed.push(&Message::Response { id: Raw::of(&1), outcome: Ok(Raw::EMPTY_OBJECT) }, "");
        let kinds: Vec<_> = feed.state.lock().unread.iter().map(|event| event.is_response).collect();
        assert_eq!(kinds, [false, false, true]);
    }
}
