//! The queue of lines on their way to one peer.

use std::io;
use std::pin::pin;
use std::sync::Arc;

use bytes::Bytes;
use parking_lot::Mutex;
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::Notify;

use crate::Message;

/// Payloads longer than this are written from where they lie; shorter ones are copied together, so
/// that a burst of messages takes one write.
const COPY_LIMIT: usize = 32 << 10;
/// With this much unwritten, producers wait.
const HIGH_WATER: usize = 8 << 20;

/// Sending never waits, so that it can be done anywhere. The queue stays bounded because whoever
/// produces messages awaits [`Outbox::has_room`] first, or checks [`Outbox::backlog`].
#[derive(Clone, Default)]
pub struct Outbox(Arc<Shared>);

#[derive(Default)]
struct Shared {
    queue: Mutex<Queue>,
    filled: Notify,
    drained: Notify,
}

#[derive(Default)]
struct Queue {
    segments: Vec<Bytes>,
    tail: Vec<u8>,
    /// Bytes in `segments`, and those being written.
    pending: usize,
    closed: bool,
}

impl Queue {
    fn push(&mut self, segment: Bytes) {
        self.pending += segment.len();
        self.segments.push(segment);
    }

    fn seal_tail(&mut self) {
        if !self.tail.is_empty() {
            let tail = std::mem::take(&mut self.tail);
            self.push(tail.into());
        }
    }
}

impl Outbox {
    pub fn send(&self, message: &Message) {
        self.send_with(message, "");
    }

    /// Sends a message with `members`, such as `"a":1`, put first in its payload, which must be an
    /// object. A large payload is not copied for it.
    pub fn send_with(&self, message: &Message, members: &str) {
        let mut queue = self.0.queue.lock();
        if queue.closed {
            return;
        }
        let bytes = message.write_start(members, &mut queue.tail);
        if bytes.len() > COPY_LIMIT {
            queue.seal_tail();
            queue.push(bytes);
        } else {
            queue.tail.extend_from_slice(&bytes);
        }
        queue.tail.extend_from_slice(b"}\n");
        drop(queue);
        self.0.filled.notify_one();
    }

    /// Sends messages as one JSON-RPC batch.
    pub fn send_batch(&self, messages: &[Message]) {
        let line = format!("[{}]\n", messages.iter().map(Message::encode).collect::<Vec<_>>().join(","));
        let mut queue = self.0.queue.lock();
        if !queue.closed {
            queue.seal_tail();
            queue.push(line.into());
            self.0.filled.notify_one();
        }
    }

    /// How many bytes are not yet written.
    pub fn backlog(&self) -> usize {
        let queue = self.0.queue.lock();
        queue.pending + queue.tail.len()
    }

    pub fn is_congested(&self) -> bool {
        self.backlog() > HIGH_WATER && !self.is_closed()
    }

    pub fn is_closed(&self) -> bool {
        self.0.queue.lock().closed
    }

    pub async fn has_room(&self) {
        while self.is_congested() {
            let mut drained = pin!(self.0.drained.notified());
            drained.as_mut().enable();
            if self.is_congested() {
                drained.await;
            }
        }
    }

    /// Takes no more messages. The writer ends when it has written those that it has.
    pub fn close(&self) {
        self.0.queue.lock().closed = true;
        self.0.filled.notify_one();
        self.0.drained.notify_waiters();
    }

    /// Writes messages to `sink` until the outbox is closed or the sink fails.
    pub async fn write_to(self, mut sink: impl AsyncWrite + Unpin) -> io::Result<()> {
        let result = self.pump(&mut sink).await;
        self.close();
        result
    }

    async fn pump(&self, sink: &mut (impl AsyncWrite + Unpin)) -> io::Result<()> {
        let (mut batch, mut tail) = (Vec::new(), Vec::new());
        loop {
            let closed = {
                let mut queue = self.0.queue.lock();
                std::mem::swap(&mut batch, &mut queue.segments);
                // Two buffers take turns, so that an ordinary message allocates nothing.
                std::mem::swap(&mut tail, &mut queue.tail);
                queue.pending += tail.len();
                queue.closed
            };
            for segment in batch.drain(..) {
                self.write(sink, &segment).await?;
            }
            self.write(sink, &tail).await?;
            tail.clear();
            tail.shrink_to(2 * COPY_LIMIT);
            sink.flush().await?;
            if closed {
                return Ok(());
            }
            self.0.filled.notified().await;
        }
    }

    async fn write(&self, sink: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
        sink.write_all(bytes).await?;
        self.0.queue.lock().pending -= bytes.len();
        self.0.drained.notify_waiters();
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Raw;

    fn reply(result: &str) -> Message {
        Message::Response { id: Raw::of(&1), outcome: Ok(Raw::parse(result).unwrap()) }
    }

    #[tokio::test]
    async fn messages_keep_their_order_whatever_their_size() {
        let large = format!(r#""text":"{}""#, "x".repeat(HIGH_WATER));
        let outbox = Outbox::default();
        outbox.send_with(&reply("{ }"), r#""a":1"#);
        outbox.send_with(&reply(&format!("{{{large}}}")), r#""a":1"#);
        outbox.send(&reply("[]"));
        assert!(outbox.is_congested());
        outbox.close();
        let mut written = Vec::new();
        outbox.clone().write_to(&mut written).await.unwrap();
        let expected =
            [r#"{"a":1 }"#, &format!(r#"{{"a":1,{large}}}"#), "[]"].map(|r| reply(r).encode() + "\n");
        assert!(written == expected.concat().into_bytes());
        assert_eq!(outbox.backlog(), 0);
    }
}
