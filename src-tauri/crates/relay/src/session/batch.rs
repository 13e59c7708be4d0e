//! JSON-RPC batches, which 2025-03-26 allows: the answers to one go back together.

use std::sync::Arc;

use parking_lot::Mutex;
use usher_wire::{Malformed, Message, Outbox, Outcome, Raw, error};

use super::Session;
use super::host::Host;

/// Each unanswered request holds its batch, which is sent when the last one lets go.
pub(super) struct Batch {
    outbox: Outbox,
    answers: Mutex<Vec<Message>>,
}

impl Drop for Batch {
    fn drop(&mut self) {
        if !self.answers.get_mut().is_empty() {
            self.outbox.send_batch(self.answers.get_mut());
        }
    }
}

impl Session {
    /// Takes the messages of a line that opens with a bracket.
    pub(super) fn receive_batch(self: &Arc<Self>, mut messages: Vec<Result<Message, Malformed>>) {
        // An empty or broken list is no batch.
        if matches!(messages[..], [Err(Malformed { id: None, .. })]) {
            return self.receive(messages.remove(0));
        }
        let batch = Arc::new(Batch { outbox: self.host.outbox.clone(), answers: Mutex::default() });
        for message in messages {
            match message {
                Err(Malformed { id, code, cause }) => {
                    let (id, outcome) = (id.unwrap_or(Raw::NULL), Err(error(code, cause)));
                    batch.answers.lock().push(Message::Response { id, outcome });
                }
                Ok(message) => {
                    if let Message::Request { id, .. } = &message {
                        self.host.batched.lock().insert(id.detached(), Arc::clone(&batch));
                    }
                    self.receive(Ok(message));
                }
            }
        }
    }
}

impl Host {
    /// Answers a request. `members` are what a modern result needs added, and that era has no batches.
    pub(super) fn respond(&self, id: Raw, outcome: Outcome, members: &str) {
        if let Some(exchanges) = &self.exchanges {
            return exchanges.respond(&id, outcome, members);
        }
        let batch = self.batched.lock().remove(&id);
        let response = Message::Response { id, outcome };
        match batch {
            Some(batch) if members.is_empty() => batch.answers.lock().push(response),
            _ => self.outbox.send_with(&response, members),
        }
    }
}
