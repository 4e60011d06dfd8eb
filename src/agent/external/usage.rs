//! Books a reply that passes through to an agent's program.

use serde_json::Value;
use tokio::sync::OwnedMutexGuard;

use super::event::{Event, Events};
use crate::agent::reply_info::{ReplyInfo, estimated_tokens};
use crate::workflow::Usage;

/// Of one line of a stream, or of a reply that is no stream.
const MAX_UNREAD: usize = 16 << 20;

/// Books the reply once: at its last frame, or else when it is dropped.
pub struct UsageTracker {
    /// `None` once it is booked.
    events: Option<Events>,
    info: ReplyInfo,
    /// Stands in where the provider gives no count.
    estimate: Usage,
    unread: Vec<u8>,
    /// The relay's spending lock, held until the call is booked.
    guard: Option<OwnedMutexGuard<()>>,
}

impl UsageTracker {
    pub fn new(events: Events, request_bytes: usize, guard: Option<OwnedMutexGuard<()>>) -> Self {
        let estimate = Usage { input_tokens: estimated_tokens(request_bytes), ..Usage::default() };
        Self { events: Some(events), info: ReplyInfo::default(), estimate, unread: Vec::new(), guard }
    }

    /// The provider refused the call, so it cost nothing.
    pub fn cancel(mut self) {
        self.events = None;
    }

    /// A piece of a stream of server-sent events.
    pub fn read_stream(&mut self, piece: &[u8]) {
        for part in piece.split_inclusive(|byte| *byte == b'\n') {
            self.read_whole(part);
            if !part.ends_with(b"\n") {
                continue;
            }
            match std::mem::take(&mut self.unread).strip_prefix(b"data:").map(<[u8]>::trim_ascii) {
                Some(b"[DONE]") => self.book(),
                Some(data) => self.read_frame(&serde_json::from_slice(data).unwrap_or_default()),
                None => {}
            }
        }
    }

    /// A piece of a reply that is one JSON value.
    pub fn read_whole(&mut self, piece: &[u8]) {
        if self.unread.len() < MAX_UNREAD {
            self.unread.extend_from_slice(piece);
        }
    }

    pub fn read_frame(&mut self, frame: &Value) {
        let kind = frame["type"].as_str().unwrap_or_default();
        let Some(events) = self.events.as_ref().filter(|_| !matches!(kind, "ping" | "keepalive")) else { return };
        events.send(Event::Progress);
        self.estimate.output_tokens += 1;
        self.info.read(frame);
        if matches!(kind, "message_stop" | "response.completed") {
            self.book();
        }
    }

    fn book(&mut self) {
        if let Some(events) = self.events.take() {
            let usage = if self.info.is_counted() { self.info.usage } else { self.estimate };
            events.send(Event::Spent(ReplyInfo { usage, ..std::mem::take(&mut self.info) }));
        }
        self.guard = None;
    }
}

impl Drop for UsageTracker {
    fn drop(&mut self) {
        self.estimate.output_tokens += estimated_tokens(self.unread.len());
        if let Ok(whole) = serde_json::from_slice(&self.unread) {
            self.read_frame(&whole);
        }
        self.book();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each booking's model, input, cached input and output.
    fn booked(read: impl Fn(&mut UsageTracker, &[u8]), reply: &str) -> Vec<(Option<String>, [u64; 3])> {
        let (events, mut received) = Events::channel();
        let mut tracker = UsageTracker::new(events, 400, None);
        reply.as_bytes().chunks(7).for_each(|piece| read(&mut tracker, piece));
        drop(tracker);
        let spent = |event| match event {
            Event::Spent(ReplyInfo { model, usage, .. }) => {
                Some((model.map(|name| name.0), [usage.input_tokens, usage.cached_tokens, usage.output_tokens]))
            }
            _ => None,
        };
        std::iter::from_fn(|| received.try_recv().ok()).filter_map(spent).collect()
    }

    #[test]
    fn each_format_is_booked_once_with_its_cache() {
        let anthropic = r#"{"type":"message_start","message":{"model":"m","usage":{"input_tokens":5,"cache_read_input_tokens":20,"cache_creation_input_tokens":5,"output_tokens":1}}}
            {"type":"message_delta","usage":{"output_tokens":9}}
            {"type":"message_stop"}"#;
        let responses = r#"{"type":"response.completed","response":{"model":"m","usage":{"input_tokens":30,"input_tokens_details":{"cached_tokens":20},"output_tokens":9}}}"#;
        let chat = r#"{"model":"m","usage":{"prompt_tokens":30,"prompt_tokens_details":{"cached_tokens":20},"completion_tokens":9}}"#;
        let gemini = r#"{"modelVersion":"m","usageMetadata":{"promptTokenCount":30,"cachedContentTokenCount":20,"candidatesTokenCount":4,"thoughtsTokenCount":5}}"#;
        let expected = [(Some("m".to_owned()), [30, 20, 9])];
        for frames in [anthropic, responses, chat, gemini] {
            let stream: String = frames.lines().map(|frame| format!("event: x\r\ndata: {frame}\r\n\r\n")).collect();
            assert_eq!(booked(UsageTracker::read_stream, &stream), expected, "{frames}");
        }
        assert_eq!(booked(UsageTracker::read_whole, &chat.replace(',', ",\n")), expected);
    }

    #[test]
    fn a_reply_without_a_count_is_not_free() {
        assert_eq!(booked(UsageTracker::read_stream, "data: {}\n\ndata: {}\n\n"), [(None, [100, 0, 2])]);
    }
}
