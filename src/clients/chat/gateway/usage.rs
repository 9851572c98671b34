//! Reads a gateway's count of tokens, and recognises a gateway that refuses to be asked for it.

use serde_json::Value;

use super::refusal;
use crate::{clients::chat::TokenUsage, error::Error};

/// The words of the option that asks a stream for its count.
const OPTION_WORDS: [&str; 3] = ["stream_options", "streamoptions", "include_usage"];
/// The words with which a gateway refuses a field without naming it.
const VAGUE_CAUSES: [&str; 11] = [
    "bad request",
    "invalid",
    "validation",
    "unknown",
    "unrecogni",
    "unexpected",
    "support",
    "extra",
    "additional",
    "not allowed",
    "not permitted",
];
/// A refusal with one of these words is about another part of the request.
const OTHER_CAUSES: [&str; 12] = [
    "model",
    "message",
    "prompt",
    "content",
    "context",
    "token",
    "tool",
    "function",
    "effort",
    "reasoning",
    "api key",
    "credit",
];

/// The count in a chunk or in a whole answer, if it has one.
pub fn read(chunk: &Value, model: &str) -> Option<TokenUsage> {
    let usage = &chunk["usage"];
    let count = |name: &str, other_name: &str| usage[name].as_u64().or(usage[other_name].as_u64());

    let input_tokens = count("prompt_tokens", "input_tokens")?;
    let output_tokens = count("completion_tokens", "output_tokens")?;

    // Some gateways send zeros in place of no count.
    let is_counted = input_tokens > 0 || output_tokens > 0;
    is_counted.then(|| TokenUsage {
        model: model.to_owned(),
        input_tokens,
        output_tokens,
    })
}

/// Adds the count of one round to that of its turn.
pub fn add(turn: &mut Option<TokenUsage>, round: &TokenUsage) {
    let Some(total) = turn else {
        *turn = Some(round.clone());
        return;
    };

    total.input_tokens = total.input_tokens.saturating_add(round.input_tokens);
    total.output_tokens = total.output_tokens.saturating_add(round.output_tokens);
}

/// Whether the request may have been refused for asking for the count: the refusal names that
/// option, or it calls the request invalid and names nothing else.
pub fn may_have_caused(error: &Error) -> bool {
    let Some(problem) = error.problem() else {
        return false;
    };

    let body = problem.body.to_string().to_lowercase();
    let reason = refusal::reason(&problem.body).to_lowercase();
    let is_vague = reason.is_empty()
        || (mentions(&reason, &VAGUE_CAUSES) && !mentions(&reason, &OTHER_CAUSES));

    // An invalid request's field may be named outside the reason, as in a list of locations.
    match problem.status {
        400 | 422 => mentions(&body, &OPTION_WORDS) || is_vague,
        _ => mentions(&reason, &OPTION_WORDS),
    }
}

fn mentions(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| text.contains(word))
}
