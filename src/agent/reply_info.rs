//! What a reply says about itself, in any provider's format: who answered, what it used, and whether it was refused.

use serde_json::Value;

use crate::workflow::{ModelName, Usage};

/// Where each format says why a reply stopped, or why a prompt was blocked.
const STOP_REASONS: &[&str] = &[
    "/delta/stop_reason",
    "/stop_reason",
    "/choices/0/finish_reason",
    "/choices/0/native_finish_reason",
    "/response/incomplete_details/reason",
    "/candidates/0/finishReason",
    "/messageStop/stopReason",
];
const SAFETY_STOPS: &[&str] = &[
    "refusal",
    "content_filter",
    "content_filtered",
    "guardrail_intervened",
    "SAFETY",
    "PROHIBITED_CONTENT",
    "BLOCKLIST",
    "SPII",
];
const SAFETY_DETAILS: &[&str] = &[
    "/delta/stop_details/category",
    "/delta/stop_details/explanation",
    "/stop_details/category",
    "/stop_details/explanation",
    "/candidates/0/finishMessage",
    "/promptFeedback/blockReasonMessage",
    "/messageStop/additionalModelResponseFields/stop_details/category",
    "/messageStop/additionalModelResponseFields/stop_details/explanation",
];

// For each count, the fields that add up to it in each format.
/// Anthropic and Bedrock leave the cache out of the input.
const INPUT: &[&[&str]] = &[
    &["/input_tokens", "/cache_read_input_tokens", "/cache_creation_input_tokens"],
    &["/inputTokens", "/cacheReadInputTokens", "/cacheWriteInputTokens"],
    &["/prompt_tokens"],
    &["/promptTokenCount"],
    &["/prompt_eval_count"],
];
/// Gemini leaves reasoning out of the output.
const OUTPUT: &[&[&str]] = &[
    &["/output_tokens"],
    &["/outputTokens"],
    &["/completion_tokens"],
    &["/candidatesTokenCount", "/thoughtsTokenCount"],
    &["/eval_count"],
];
const CACHE_READ: &[&[&str]] = &[
    &["/cache_read_input_tokens"],
    &["/cacheReadInputTokens"],
    &["/input_tokens_details/cached_tokens"],
    &["/prompt_tokens_details/cached_tokens"],
    &["/prompt_cache_hit_tokens"],
    &["/cachedContentTokenCount"],
];
const CACHE_WRITE: &[&[&str]] = &[
    &["/cache_creation_input_tokens"],
    &["/cacheWriteInputTokens"],
    &["/input_tokens_details/cache_write_tokens"],
    &["/prompt_tokens_details/cache_write_tokens"],
];

/// The usual size of a token, for when the provider gives no count.
pub fn estimated_tokens(bytes: usize) -> u64 {
    bytes.div_ceil(4) as u64
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ReplyInfo {
    pub model: Option<ModelName>,
    /// As the provider counted it. No request is free, so no input means no count.
    pub usage: Usage,
    /// What the provider says that it charged.
    pub usd: Option<f64>,
    /// The grounds on which its safety checks refused.
    pub refusal: Option<String>,
}

impl ReplyInfo {
    /// A frame of a stream, or a whole reply.
    pub fn read(&mut self, frame: &Value) {
        for holder in [frame, &frame["message"], &frame["response"], &frame["metadata"], &frame["choices"][0]] {
            let named = holder["model"].as_str().or(holder["modelVersion"].as_str());
            self.model = named.filter(|name| !name.is_empty()).map(Into::into).or(self.model.take());
            if let Some(usage) = holder.get("usage").or(holder.get("usageMetadata")) {
                self.count(usage);
            }
        }
        // Ollama's counts stand in the last frame itself.
        if frame["done"] == true {
            self.count(frame);
        }
        self.read_refusal(frame);
    }

    pub fn is_counted(&self) -> bool {
        self.usage.input_tokens > 0
    }

    /// Counts are running totals, and a frame may give only some of them.
    fn count(&mut self, usage: &Value) {
        let sum =
            |paths: &[&str]| paths.iter().filter_map(|path| usage.pointer(path)?.as_u64()).fold(0, u64::saturating_add);
        let most = |so_far, sums: &[&[&str]]| sums.iter().map(|paths| sum(paths)).fold(so_far, u64::max);
        // Some servers show reasoning only in their total.
        let rest_of_total = usage["prompt_tokens"].as_u64().map_or(0, |it| sum(&["/total_tokens"]).saturating_sub(it));
        self.usage = Usage {
            input_tokens: most(self.usage.input_tokens, INPUT),
            output_tokens: most(self.usage.output_tokens.max(rest_of_total), OUTPUT),
            cached_tokens: most(self.usage.cached_tokens, CACHE_READ),
            cache_write_tokens: most(self.usage.cache_write_tokens, CACHE_WRITE),
        };
        // With the user's own key at OpenRouter, `cost` is only its fee.
        let upstream = usage["cost_details"]["upstream_inference_cost"].as_f64().filter(|_| usage["is_byok"] == true);
        let charged = usage["cost"].as_f64().map(|cost| cost + upstream.unwrap_or(0.0));
        self.usd = charged.filter(|usd| *usd >= 0.0).or(self.usd);
    }

    fn read_refusal(&mut self, frame: &Value) {
        let text = |path: &&str| frame.pointer(path)?.as_str().filter(|text| !text.is_empty());
        // OpenAI's models put a refusal into words of their own, piece by piece.
        let piece = if frame["type"] == "response.refusal.delta" { "/delta" } else { "/choices/0/delta/refusal" };
        if let Some(piece) = text(&piece) {
            self.refusal.get_or_insert_default().push_str(piece);
        }
        let stop = STOP_REASONS.iter().filter_map(text).find(|reason| SAFETY_STOPS.contains(reason));
        if let Some(reason) = stop.or(text(&"/promptFeedback/blockReason")) {
            let details: Vec<_> = SAFETY_DETAILS.iter().filter_map(text).collect();
            let named = (reason != "refusal" || details.is_empty()).then_some(reason);
            self.refusal.get_or_insert_with(|| Vec::from_iter(named.into_iter().chain(details)).join(": "));
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn read(frame: Value) -> ReplyInfo {
        let mut info = ReplyInfo::default();
        info.read(&frame);
        info
    }

    #[test]
    fn reasoning_that_only_the_total_shows_is_output() {
        let usage = read(json!({"usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 50}})).usage;
        assert_eq!((usage.input_tokens, usage.output_tokens), (10, 40));
    }

    #[test]
    fn a_routers_fee_and_the_vendors_bill_add_up() {
        let usd = |is_byok| {
            read(json!({"usage": {"cost": 0.25, "is_byok": is_byok, "cost_details": {"upstream_inference_cost": 2}}}))
                .usd
        };
        assert_eq!((usd(false), usd(true)), (Some(0.25), Some(2.25)));
    }

    #[test]
    fn a_blocked_prompt_is_a_refusal_and_a_long_reply_is_not() {
        assert_eq!(read(json!({"promptFeedback": {"blockReason": "OTHER"}})).refusal.as_deref(), Some("OTHER"));
        assert_eq!(read(json!({"choices": [{"delta": {"refusal": ""}, "finish_reason": "length"}]})).refusal, None);
    }
}
