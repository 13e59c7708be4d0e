//! Carries one of a client's requests to a running server, in whichever era each of them speaks.

use std::sync::Arc;
use std::time::Duration;

use futures_util::future::join_all;
use usher_wire::protocol::Era;
use usher_wire::{Object, Outcome, Raw};

use crate::connection::Connection;
use crate::handshake::message_of;
use crate::{Client, Failure, Tool};

/// How many times in a row a server may answer one request with more questions.
const MAX_ROUNDS: usize = 100;
/// The pause before retrying a request that the server put off without asking anything.
const POLL_PAUSE: Duration = Duration::from_millis(100);

pub struct Request<'a> {
    pub method: &'a str,
    pub params: Object,
    /// The tool that a `tools/call` names.
    pub tool: Option<&'a Tool>,
    pub caller: Arc<dyn Client>,
    /// Whether the caller takes `input_required` as it is. If not, its questions go to
    /// [`Client::ask`], and the request is retried with the answers.
    pub takes_input_required: bool,
}

pub struct Reply {
    pub outcome: Outcome,
    /// Where the server's stderr stood when the request was sent.
    pub stderr_mark: u64,
}

pub(crate) async fn exchange(
    connection: &Connection,
    request: Request<'_>,
    patience: Duration,
) -> Result<Outcome, Failure> {
    let Request { method, mut params, tool, caller, takes_input_required } = request;
    if connection.era == Era::Legacy || takes_input_required {
        return connection.send(method, params, Some(&caller), tool)?.answer_within(patience).await;
    }
    for _ in 0..MAX_ROUNDS {
        let sent = connection.send(method, params.clone(), Some(&caller), tool)?;
        let interim = match sent.answer_within(patience).await? {
            Ok(result) if result.has("resultType", r#""input_required""#) => {
                result.object().unwrap_or_default()
            }
            outcome => return Ok(outcome),
        };
        params.remove("requestState");
        params.remove("inputResponses");
        if let Some(state) = interim.get("requestState") {
            params.set("requestState", state.clone());
        }
        match interim.object("inputRequests") {
            questions if questions.is_empty() => tokio::time::sleep(POLL_PAUSE).await,
            questions => {
                params.set("inputResponses", answer_all(&connection.inbox.server, &questions, &caller).await?)
            }
        }
    }
    Err(Failure::outcome_unknown(format!("still wanted more input after {MAX_ROUNDS} rounds.")))
}

async fn answer_all(server: &str, questions: &Object, caller: &Arc<dyn Client>) -> Result<Raw, Failure> {
    let asked = questions.iter().map(|(key, question)| async move {
        let question = question.object().unwrap_or_default();
        let method = question.text("method").unwrap_or_default().into_owned();
        let answer = Arc::clone(caller).ask(server, method.clone(), question.get("params").cloned()).await;
        let unanswered = |error| format!("needs an answer to {method}, and got none: {}", message_of(&error));
        answer.map(|answer| (key, answer)).map_err(|error| Failure::outcome_unknown(unanswered(error)))
    });
    let mut answers = Object::new();
    for answered in join_all(asked).await {
        let (key, answer) = answered?;
        answers.push(&key, answer);
    }
    Ok(answers.into())
}
