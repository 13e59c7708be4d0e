use serde::{Deserialize, Serialize};
use usher_ledger::{Cause, Fix};

const STDERR: &str = "\nIts stderr:\n";

/// What the caller can conclude from a failure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum FailureKind {
    /// Nothing was sent, and the user must act first: set a secret, sign in, install a program.
    /// Trying again is cheap, so there is no back-off.
    NeedsUser,
    /// Nothing was sent, or the server turned the request away before running it.
    NotSent,
    /// The request was sent and may have run. It is never sent again.
    OutcomeUnknown,
}

/// Why a server gave no answer. The message completes "Server X …", ends with the next step where
/// there is one, and holds no secret.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("{message}")]
pub struct Failure {
    pub kind: FailureKind,
    pub message: String,
    /// For the log. A hub of the first release sends neither.
    #[serde(default)]
    pub cause: Cause,
    #[serde(default)]
    pub fix: Option<Box<Fix>>,
}

impl Failure {
    fn new(kind: FailureKind, cause: Cause, message: impl Into<String>) -> Self {
        Self { kind, message: message.into(), cause, fix: None }
    }

    pub fn needs_user(message: impl Into<String>) -> Self {
        Self::new(FailureKind::NeedsUser, Cause::Setup, message)
    }

    pub fn not_sent(message: impl Into<String>) -> Self {
        Self::new(FailureKind::NotSent, Cause::Other, message)
    }

    pub fn outcome_unknown(message: impl Into<String>) -> Self {
        Self::new(FailureKind::OutcomeUnknown, Cause::Other, message)
    }

    pub fn because(self, cause: Cause) -> Self {
        Self { cause, ..self }
    }

    pub fn with_fix(self, fix: Fix) -> Self {
        Self { fix: Some(Box::new(fix)), ..self }
    }

    /// It took longer than `patience`, for its start or else for a call.
    pub(crate) fn timed_out(self, patience: std::time::Duration, is_for_start: bool) -> Self {
        let seconds = (2.0 * patience.as_secs_f64()).ceil() as u64;
        self.because(Cause::Timeout).with_fix(Fix::Wait { is_for_start, seconds })
    }

    /// [`Self::for_person`], and apart from that the server's stderr.
    pub fn for_log(&self) -> (String, &str) {
        let (message, stderr) = self.message.split_once(STDERR).unwrap_or((&self.message, ""));
        (Self::not_sent(message).for_person(), stderr)
    }

    /// The message for the user themselves, where it tells an agent to ask them.
    pub fn for_person(&self) -> String {
        let mut parts = self.message.splitn(2, "Ask the user to ");
        let (cause, step) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
        let mut letters = step.chars();
        cause.chars().chain(letters.next().into_iter().flat_map(char::to_uppercase)).chain(letters).collect()
    }

    /// The same failure, for a request that was still waiting to be sent.
    pub(crate) fn before_sending(self) -> Self {
        match self.kind {
            FailureKind::OutcomeUnknown => Self { kind: FailureKind::NotSent, ..self },
            _ => self,
        }
    }

    pub(crate) fn with_stderr(mut self, stderr: &str) -> Self {
        if !stderr.is_empty() {
            self.message = format!("{}{STDERR}{stderr}", self.message);
        }
        self
    }
}
