//! The transport for one call by rig, which translates the formats: sends its body, and hands it the reply's frames.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex, MutexGuard};

use aws_smithy_eventstream::frame::{DecodedFrame, MessageFrameDecoder};
use aws_smithy_types::event_stream::Message;
use bytes::BytesMut;
use futures::{StreamExt, TryStreamExt, stream};
use http::HeaderMap;
use rig_bedrock::completion::{Converse, ConverseFrame, ConverseRequest};
use rig_core::ProviderError;
use rig_core::driver::{self, DynModel, Model, Opened, Opening, Transport};
use rig_core::http_client::framing::{NdjsonFramer, SseFramer};
use rig_core::operation::Completion;
use rig_core::providers::openai::responses_api::wire::Responses;
use rig_core::providers::openai::wire::{BodyRewrite, Chat, DEEPSEEK, Dialect, OPENROUTER, OpenAIConfig, Quirks};
use rig_core::providers::{anthropic, gemini, ollama};
use rig_core::wire::{Body, Encoded, Wire, WireFrame};
use serde_json::{Value, json};

use super::api::Api;
use super::endpoint::Endpoint;
use super::fault::Fault;
use super::layout::Layout;
use super::workaround::Workaround;
use crate::agent::reply_info::ReplyInfo;
use crate::config::models::ProviderKind;
use crate::sync::locked;
use crate::workflow::ModelName;

/// Of one frame, which may repeat the whole reply.
const MAX_FRAME_BYTES: usize = 16 << 20;
/// Any server with OpenAI's formats. Under a vendor's name, rig would add rules from its own list of models.
const COMPATIBLE: Dialect =
    Dialect::gateway("compatible", "", "").with_quirks(Quirks::openai().done_without_finish_reason());

#[derive(Clone)]
pub struct CallTransport {
    endpoint: Arc<Endpoint>,
    model: ModelName,
    layout: Layout,
    workarounds: BTreeSet<Workaround>,
    /// `None` until a frame has come. It outlives a failure, since that much was paid for.
    info: Arc<Mutex<Option<ReplyInfo>>>,
}

impl CallTransport {
    pub fn new(endpoint: Arc<Endpoint>, model: ModelName, layout: Layout, workarounds: BTreeSet<Workaround>) -> Self {
        Self { endpoint, model, layout, workarounds, info: Arc::default() }
    }

    /// rig's translator for the provider's format. The endpoint has the address and the key, so rig is given neither.
    pub fn translator(&self) -> DynModel<Completion> {
        const NOWHERE: &str = "http://unused.invalid";
        let (model, transport) = (self.model.0.clone(), self.clone());
        let openai = |dialect| OpenAIConfig::with_key(dialect, "").with_base_url(NOWHERE);
        match (self.endpoint.api, self.endpoint.kind) {
            (Api::Messages, _) => {
                let dialect = anthropic::compatible("messages", NOWHERE, "", None);
                let wire = anthropic::Messages {
                    provider: anthropic::AnthropicConfig::with_key(&dialect, ""),
                    model,
                    default_max_tokens: None,
                    prompt_caching: false,
                    static_prefix_cache_ttl: None,
                    strict_tools: false,
                    tool_input_streaming: anthropic::ToolInputStreaming::Off,
                };
                Model::new(wire, transport).erase()
            }
            (Api::Responses, _) => {
                // The newest models leave `instructions` out of what they cache.
                let wire = Responses::new(openai(&COMPATIBLE), model).with_system_instructions_as_messages();
                Model::new(wire, transport).erase()
            }
            (Api::Chat, ProviderKind::DeepSeek) => {
                // Under DeepSeek's name or rewrite rig sends no image, though some of its models see. All else that
                // the rewrite changes is `tool_choice`, which is never set.
                let mut dialect = DEEPSEEK;
                (dialect.name, dialect.quirks.rewrite) = (COMPATIBLE.name, BodyRewrite::None);
                Model::new(OpenAIConfig::with_key(&dialect, "").with_base_url(NOWHERE).chat(model), transport).erase()
            }
            (Api::Chat, ProviderKind::OpenRouter) => Model::new(openai(&OPENROUTER).chat(model), transport).erase(),
            (Api::Chat, _) => Model::new(openai(&COMPATIBLE).chat(model), transport).erase(),
            (Api::Gemini, _) => {
                let provider = gemini::GeminiConfig::new("").with_base_url(NOWHERE);
                Model::new(gemini::completion::GenerateContent::new(provider, model), transport).erase()
            }
            (Api::Converse, _) => Model::new(Converse::new(model), transport).erase(),
            (Api::Ollama, _) => {
                let provider = ollama::OllamaConfig::new().with_base_url(NOWHERE);
                Model::new(ollama::Chat::new(provider, model), transport).erase()
            }
        }
    }

    pub fn info(&self) -> MutexGuard<'_, Option<ReplyInfo>> {
        locked(&self.info)
    }

    /// A [`Fault`] travels through rig as the cause of a request's error.
    fn open<F: Send + 'static>(&self, mut body: Value, wrap: fn(Value) -> F) -> Opening<F> {
        self.layout.apply(&mut body);
        self.workarounds.iter().for_each(|workaround| workaround.apply(&mut body));
        let (route, query) = self.endpoint.api.route(&self.model);
        let request = self.endpoint.post(&route, query, HeaderMap::new()).json(&body);
        let transport = self.clone();
        Opening::new(async move {
            let response = Endpoint::send(request).await.map_err(ProviderError::request)?;
            let mut decoder = FrameDecoder::of(transport.endpoint.api);
            // The line break ends a last line that has none.
            let pieces = response.bytes_stream().chain(stream::iter([Ok("\n\n".into())]));
            let frames = pieces.flat_map(move |piece| match piece {
                Ok(piece) => stream::iter(decoder.push(&piece)),
                Err(error) => stream::iter(vec![Err(Fault::of_transport(error))]),
            });
            let frames = frames.map(move |frame| transport.read(frame?).map(wrap));
            Ok(Opened::new(frames.map_err(ProviderError::request)))
        })
    }

    fn read(&self, frame: Value) -> Result<Value, Fault> {
        self.info().get_or_insert_default().read(&frame);
        Fault::of_frame(&frame).map_or(Ok(frame), Err)
    }
}

/// The formats that rig reads as text. Bedrock's is the one other.
pub trait TextWire: Wire<Payload = Encoded, Frame = WireFrame> {}

impl TextWire for anthropic::Messages {}
impl TextWire for gemini::completion::GenerateContent {}
impl TextWire for ollama::Chat {}
impl TextWire for Responses {}
impl TextWire for Chat {}

impl<W: TextWire> Transport<W> for CallTransport {
    fn send(&self, encoded: Encoded, _: driver::Exchange) -> Opening<WireFrame> {
        let Body::Bytes(body) = encoded.request.body() else {
            return Opening::failed(ProviderError::request("the request is not JSON"));
        };
        let as_text = |frame| match frame {
            Value::String(marker) => WireFrame::Text(marker),
            frame => WireFrame::Text(frame.to_string()),
        };
        serde_json::from_slice(body).map_or_else(|error| Opening::failed(error.into()), |body| self.open(body, as_text))
    }
}

impl Transport<Converse> for CallTransport {
    fn send(&self, request: ConverseRequest, _: driver::Exchange) -> Opening<ConverseFrame> {
        self.open(json!(request.body), ConverseFrame::Event)
    }
}

/// Splits a reply's bytes into JSON frames.
enum FrameDecoder {
    Events(SseFramer),
    Lines(NdjsonFramer),
    Aws(MessageFrameDecoder, BytesMut),
}

impl FrameDecoder {
    fn of(api: Api) -> Self {
        match api {
            Api::Messages | Api::Responses | Api::Chat | Api::Gemini => Self::Events(SseFramer::new()),
            Api::Ollama => Self::Lines(NdjsonFramer::new()),
            Api::Converse => Self::Aws(MessageFrameDecoder::new(), BytesMut::new()),
        }
    }

    fn push(&mut self, piece: &[u8]) -> Vec<Result<Value, Fault>> {
        let (mut frames, pending): (Vec<Option<Value>>, _) = match self {
            Self::Events(decoder) => {
                let events = decoder.push(piece).filter(|event| !event.data.trim().is_empty());
                let frame = |data: &str| serde_json::from_str(data).ok().or((data == "[DONE]").then(|| data.into()));
                (events.map(|event| frame(event.data.trim())).collect(), decoder.pending())
            }
            Self::Lines(decoder) => {
                (decoder.push(piece).map(|line| serde_json::from_slice(&line).ok()).collect(), decoder.pending())
            }
            Self::Aws(decoder, buffer) => {
                buffer.extend_from_slice(piece);
                let mut frames = Vec::new();
                loop {
                    match decoder.decode_frame(&mut *buffer) {
                        Ok(DecodedFrame::Complete(message)) => frames.push(aws_frame(&message)),
                        Ok(DecodedFrame::Incomplete) => break,
                        Err(_) => break frames.push(None),
                    }
                }
                (frames, buffer.len())
            }
        };
        frames.extend((pending > MAX_FRAME_BYTES).then_some(None));
        frames.into_iter().map(|frame| frame.ok_or_else(Fault::garbled)).collect()
    }
}

/// As `{type: payload}`.
fn aws_frame(message: &Message) -> Option<Value> {
    let is_type = |name: &str| matches!(name, ":event-type" | ":exception-type");
    let header = message.headers().iter().find(|header| is_type(header.name().as_str()))?;
    let payload: Value = serde_json::from_slice(message.payload()).ok()?;
    Some(json!({header.value().as_string().ok()?.as_str(): payload}))
}
