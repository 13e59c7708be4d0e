//! Server-sent events, as the HTML standard defines them, with a limit on an event's size.

use std::collections::VecDeque;
use std::time::Duration;

#[derive(Debug, Clone, Default, PartialEq)]
pub(super) struct Event {
    /// Empty for the default, `message`.
    pub name: String,
    pub data: Vec<u8>,
}

impl Event {
    pub fn is_message(&self) -> bool {
        self.name.is_empty() || self.name == "message"
    }
}

#[derive(Debug, PartialEq)]
pub(super) struct TooLarge;

/// Turns the chunks of a stream into events.
pub(super) struct Parser {
    limit: usize,
    line: Vec<u8>,
    /// The last chunk ended in CR, so an LF that opens the next belongs to the same line break.
    after_cr: bool,
    event: Event,
    event_id: Option<Vec<u8>>,
    ready: VecDeque<Event>,
    /// The id of the last whole event, from which a broken stream resumes.
    pub last_id: Option<Vec<u8>>,
    /// How long the server wants a client to wait before it reconnects.
    pub retry: Option<Duration>,
}

impl Parser {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            line: Vec::new(),
            after_cr: false,
            event: Event::default(),
            event_id: None,
            ready: VecDeque::new(),
            last_id: None,
            retry: None,
        }
    }

    /// Forgets the half-read event of a broken stream.
    pub fn restart(&mut self) {
        *self = Self { last_id: self.last_id.take(), retry: self.retry, ..Self::new(self.limit) };
    }

    pub fn pop(&mut self) -> Option<Event> {
        self.ready.pop_front()
    }

    pub fn push(&mut self, mut chunk: &[u8]) -> Result<(), TooLarge> {
        while !chunk.is_empty() {
            if std::mem::take(&mut self.after_cr) && chunk[0] == b'\n' {
                chunk = &chunk[1..];
                continue;
            }
            let end = memchr::memchr2(b'\r', b'\n', chunk);
            let piece = &chunk[..end.unwrap_or(chunk.len())];
            if self.event.data.len() + self.line.len() + piece.len() > self.limit {
                return Err(TooLarge);
            }
            self.line.extend_from_slice(piece);
            let Some(end) = end else { break };
            self.after_cr = chunk[end] == b'\r';
            chunk = &chunk[end + 1..];
            let line = std::mem::take(&mut self.line);
            self.read_line(line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(&line));
        }
        Ok(())
    }

    fn read_line(&mut self, line: &[u8]) {
        if line.is_empty() {
            return self.dispatch();
        }
        let (field, value) =
            memchr::memchr(b':', line).map_or((line, &[][..]), |at| (&line[..at], &line[at + 1..]));
        let value = value.strip_prefix(b" ").unwrap_or(value);
        match field {
            b"data" => {
                self.event.data.reserve(value.len() + 1);
                self.event.data.extend_from_slice(value);
                self.event.data.push(b'\n');
            }
            b"event" => self.event.name = String::from_utf8_lossy(value).into_owned(),
            b"id" => self.event_id = Some(value.to_vec()),
            b"retry" => {
                let milliseconds = str::from_utf8(value).ok().and_then(|text| text.parse().ok());
                self.retry = milliseconds.map(Duration::from_millis).or(self.retry);
            }
            _ => {}
        }
    }

    fn dispatch(&mut self) {
        if let Some(id) = self.event_id.take() {
            self.last_id = Some(id).filter(|id| !id.is_empty());
        }
        let mut event = std::mem::take(&mut self.event);
        event.data.pop();
        if !event.data.is_empty() {
            self.ready.push_back(event);
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::with_cases(128) })]

        #[test]
        fn line_endings_and_chunk_borders_change_nothing(
            events in prop::collection::vec(prop::collection::vec("[ :a{é🔑]{1,9}", 1..4), 0..5),
            ending in prop::sample::select(vec!["\n", "\r\n", "\r"]),
            chunk_size in 1..40usize,
        ) {
            let mut stream = "\u{feff}retry: 7\n\n".to_owned();
            for lines in &events {
                stream += ": keep-alive\nunknown: field\n";
                stream.extend(lines.iter().map(|line| format!("data: {line}\n")));
                stream += "\n";
            }
            let mut parser = Parser::new(1000);
            for chunk in stream.replace('\n', ending).as_bytes().chunks(chunk_size) {
                parser.push(chunk).unwrap();
            }
            let found: Vec<_> = std::iter::from_fn(|| parser.pop()).map(|event| event.data).collect();
            let expected: Vec<_> = events.iter().map(|lines| lines.join("\n").into_bytes()).collect();
            prop_assert_eq!(found, expected);
            prop_assert_eq!(parser.retry, Some(Duration::from_millis(7)));
        }
    }

    #[test]
    fn a_stream_resumes_from_its_last_whole_event() {
        let mut parser = Parser::new(100);
        parser.push(b"id: 1\ndata:\n\nid: 2\ndata: half").unwrap();
        parser.restart();
        parser.push(b"\n\n").unwrap();
        assert_eq!((parser.pop(), parser.last_id), (None, Some(b"1".to_vec())));
    }

    #[test]
    fn an_endless_event_is_refused() {
        assert_eq!(Parser::new(20).push(&b"data: 12345\n".repeat(9)), Err(TooLarge));
    }
}
