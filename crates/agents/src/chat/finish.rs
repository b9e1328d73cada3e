//! Why a model stopped, from the many words that servers put in `finish_reason`.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Deserialize, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Finish {
    /// The model said all that it had to say, or called tools.
    Whole,
    TokenLimit,
    Filtered,
}

/// Gateways pass on the words of the API behind them, so OpenAI's are only the first of each row.
const REASONS: [(Finish, &[&str]); 4] = [
    (Finish::Whole, &["stop", "complete", "end_turn", "eos", "eos_token", "stop_sequence"]),
    (Finish::Whole, &["tool_calls", "function_call", "tool_call", "tool_use"]),
    (Finish::TokenLimit, &["length", "max_tokens", "model_context_window_exceeded", "model_length"]),
    (
        Finish::Filtered,
        &[
            "content_filter",
            "blocklist",
            "content_filtered",
            "error_toxic",
            "guardrail_intervened",
            "prohibited_content",
            "recitation",
            "refusal",
            "safety",
            "sensitive",
            "spii",
        ],
    ),
];

impl Finish {
    /// `None` for `abort`, `error` and any reason that we do not know: the answer may be only half of one.
    pub(super) fn read(reason: &str) -> Option<Self> {
        // Gemini adds a detail, as in `content_filter: RECITATION`.
        let word = reason.split(':').next()?.trim().to_lowercase();
        REASONS.iter().find(|(_, words)| words.contains(&word.as_str())).map(|(finish, _)| *finish)
    }
}
