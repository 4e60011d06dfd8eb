//! One model call: sent, read, paid for, and tried again while the fault is transient.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use backon::Retryable;
use http::{HeaderMap, StatusCode};
use rig_core::message::AssistantContent;
use serde_json::json;
use tokio::sync::OnceCell;

use super::api::Api;
use super::endpoint::Endpoint;
use super::explain::{CallError, explain};
use super::fault::{Fault, FaultKind};
use super::listing::Listing;
use super::ollama;
use super::options::Options;
use super::request::{Prompt, Replay};
use super::stream::{self, Answer};
use super::transport::CallTransport;
use super::usage_guard::{ReplyEnd, UsageGuard};
use super::workaround::Workaround;
use crate::agent::sight::{self, Sight};
use crate::agent::{ModelProfile, Observer, RawReply, Stop};
use crate::config::models::ProviderKind;
use crate::digest;
use crate::error::{AgentError, Cause};
use crate::keys::Keyring;
use crate::retry;
use crate::sync::locked;

pub struct Model {
    pub profile: ModelProfile,
    pub keys: Arc<Keyring>,
    pub endpoint: Arc<Endpoint>,
    /// Once a call has worked, the address is known to be right.
    pub(super) has_answered: AtomicBool,
    is_ollama_checked: OnceCell<()>,
    workarounds: Mutex<BTreeSet<Workaround>>,
    /// Whether it takes images, once the provider has shown that.
    sees: Mutex<Option<bool>>,
    is_listing_read: OnceCell<()>,
}

impl Model {
    pub fn new(endpoint: Endpoint, profile: ModelProfile, keys: Arc<Keyring>) -> Self {
        let never_reasons = profile.facts.as_ref().is_some_and(|facts| facts.efforts.is_empty());
        let workarounds = Mutex::new(BTreeSet::from_iter(never_reasons.then_some(Workaround::NoEncryptedReasoning)));
        let (has_answered, is_ollama_checked, sees, is_listing_read) = Default::default();
        Self {
            profile,
            keys,
            endpoint: endpoint.into(),
            has_answered,
            is_ollama_checked,
            workarounds,
            sees,
            is_listing_read,
        }
    }

    pub fn sight(&self) -> Sight {
        if *self.sees() == Some(false) { Sight::Blind } else { Sight::of(&self.profile) }
    }

    /// The provider has taken a request without its images, after it refused the same with them.
    pub fn note_blind(&self) {
        *self.sees() = Some(false);
    }

    pub async fn ask(&self, prompt: Prompt<'_>, observer: &dyn Observer, stall: Duration) -> Result<Answer, CallError> {
        if self.endpoint.api == Api::Ollama {
            let check = self.is_ollama_checked.get_or_try_init(|| ollama::check_version(&self.endpoint));
            check.await.map_err(Stop::from)?;
        }
        if prompt.has_images() {
            self.is_listing_read.get_or_init(|| self.read_listing()).await;
        }
        let call = || async {
            let mut is_image_refused = false;
            loop {
                if let Err(stop) = observer.may_spend().await {
                    return Ok(Err(stop));
                }
                let sight = if is_image_refused { Sight::Blind } else { self.sight() };
                let (prompt, options) = (Prompt { sight, ..prompt }, self.options(prompt));
                let fault = match self.attempt(prompt, &options, observer, stall).await {
                    Ok(answer) => {
                        if is_image_refused {
                            self.note_blind();
                            observer.warn(&sight::refusal_warning(&self.profile));
                        } else if prompt.has_images() {
                            self.sees().get_or_insert(true);
                        }
                        return Ok(Ok(answer));
                    }
                    Err(fault) => fault,
                };
                let untried = Workaround::for_fault(options.api, &fault).filter(|it| !options.workarounds.contains(it));
                match untried {
                    Some(workaround) => drop(self.workarounds().insert(workaround)),
                    None if self.may_be_for_images(prompt, &fault) => is_image_refused = true,
                    None => return Err(fault),
                }
            }
        };
        Ok(self.with_retry(call, |cause, wait| observer.retrying(&cause, wait)).await??)
    }

    /// Ollama may drop an image without a word, so it is asked first.
    async fn read_listing(&self) {
        if self.profile.sees().is_none()
            && matches!(self.endpoint.kind, ProviderKind::Ollama | ProviderKind::OpenRouter)
        {
            let listed = Listing::fetch(&self.endpoint, self.profile.model()).await;
            *self.sees() = listed.and_then(|listing| listing.sees);
        }
    }

    /// For the answer to another program's request, which that program may know how to mend.
    pub fn refuses_images(status: StatusCode, body: &str) -> bool {
        let fault = Fault::of_response(status.as_u16(), &HeaderMap::new(), body);
        fault.kind == FaultKind::Invalid && fault.blames_images()
    }

    /// Some servers only say that a message should be a string. A request without images also loses its reasoning, so
    /// its success shows that they were the cause only if it had none.
    fn may_be_for_images(&self, prompt: Prompt<'_>, fault: &Fault) -> bool {
        let is_untried = self.profile.sees().or(*self.sees()).is_none();
        let is_likely = || is_untried && fault.kind == FaultKind::Invalid && !self.replays_reasoning(prompt);
        prompt.has_images() && (fault.blames_images() || is_likely())
    }

    fn sees(&self) -> MutexGuard<'_, Option<bool>> {
        locked(&self.sees)
    }

    /// Whether the request would hold anything that a request without reasoning does not.
    pub fn replays_reasoning(&self, prompt: Prompt<'_>) -> bool {
        let is_plain = |block: &AssistantContent| match block {
            AssistantContent::Text(_) => true,
            // Gemini signs its calls.
            AssistantContent::ToolCall(_) => self.endpoint.api != Api::Gemini,
            _ => false,
        };
        let replays = self.options(prompt).accepted(prompt.replays(&self.context(prompt)));
        !replays.iter().flat_map(|reply| &reply.content).all(is_plain)
    }

    /// By default the waits double from a second to a minute. None is shorter than the provider asks for.
    pub(super) async fn with_retry<T, F: Future<Output = Result<T, Fault>>>(
        &self,
        call: impl FnMut() -> F,
        retrying: impl Fn(String, Duration),
    ) -> Result<T, CallError> {
        let (held, limit, mut waited) = (self.keys.held().await, self.endpoint.retry_for.duration(), Duration::ZERO);
        let next_wait = move |fault: &Fault, step: Option<Duration>| {
            let asked = match fault.kind {
                FaultKind::Transient { wait, .. } => wait,
                // An address that has never answered is likely a mistake, and gets only a few tries.
                FaultKind::Unreachable if self.has_answered.load(Ordering::Relaxed) || waited <= limit / 60 => None,
                _ => return None,
            };
            // Jitter keeps parallel calls from coming back together.
            let wait = step?.mul_f64(rand::random_range(0.75..=1.0)).max(asked.unwrap_or_default());
            waited = waited.saturating_add(wait);
            (waited < limit).then_some(wait)
        };
        let notify = move |fault: &Fault, wait| {
            let (provider, model) = (self.endpoint.name.clone(), self.profile.model().to_string());
            let (how, inner) = (AgentError::ProviderFault.into(), fault.masked(held, &self.endpoint));
            retrying(Cause::from(AgentError::CallFailed { provider, model, how, inner }).to_string(), wait);
        };
        let outcome = call.retry(retry::backoff(limit / 300, limit / 5)).adjust(next_wait).notify(notify).await;
        outcome.map_err(|fault| explain(&fault, &self.endpoint, &self.profile, held))
    }

    async fn attempt(
        &self,
        prompt: Prompt<'_>,
        options: &Options<'_>,
        observer: &dyn Observer,
        stall: Duration,
    ) -> Result<Answer, Fault> {
        let (model, context) = (self.profile.model(), self.context(prompt));
        let replays = options.accepted(prompt.replays(&context));
        let is_first = replays.is_empty();
        let request =
            prompt.render(replays).max_tokens(options.max_tokens()).additional_params(options.fields(&context));
        let layout = options.layout(prompt.in_conversation);
        let transport = CallTransport::new(self.endpoint.clone(), model.clone(), layout, options.workarounds.clone());
        let reply = transport.translator().stream(request)?;
        let show = |piece: &str| {
            if prompt.in_conversation {
                observer.streaming(piece);
            }
        };
        let (profile, prompt_bytes, end) = (&self.profile, prompt.size(), ReplyEnd::Abandoned);
        let mut guard = UsageGuard { profile, observer, transport: &transport, prompt_bytes, reply_bytes: 0, end };
        let outcome = stream::read(reply, stall, &mut guard.reply_bytes, show).await;
        guard.end = match outcome {
            Ok(Some(_)) => ReplyEnd::Complete,
            Ok(None) | Err(Fault { kind: FaultKind::Stalled, .. }) => ReplyEnd::Abandoned,
            Err(_) => ReplyEnd::Failed,
        };

        let Some(info) = transport.info().clone() else {
            return Err(outcome.err().unwrap_or_else(Fault::ended_early).before_any_frame());
        };
        self.has_answered.store(true, Ordering::Relaxed);
        let usage = info.is_counted().then_some(info.usage);
        if let Some(reason) = info.refusal {
            return Err(Fault::quoting(FaultKind::Unsafe, reason));
        }
        let Some(response) = outcome? else { return Ok(Answer::over_the_limit()) };
        let answer = Answer { usage, ..Answer::of(&response) };
        let message = response.head().with_stop(None).with_content(response.choice);
        let blocks = answer.incomplete.is_none().then(|| RawReply(json!(Replay { context, is_first, message })));
        Ok(Answer { blocks, ..answer })
    }

    fn options(&self, prompt: Prompt<'_>) -> Options<'_> {
        let workarounds = self.workarounds().clone();
        Options { profile: &self.profile, api: self.endpoint.api, role: prompt.role, workarounds }
    }

    fn workarounds(&self) -> MutexGuard<'_, BTreeSet<Workaround>> {
        locked(&self.workarounds)
    }

    /// A digest of all that a vendor binds a reply's reasoning to, but for the messages before it.
    fn context(&self, prompt: Prompt<'_>) -> String {
        let tools = Vec::from_iter(prompt.tools.iter().map(|tool| (tool.name, &tool.description, &tool.schema)));
        let mut context =
            json!([self.endpoint.origin(), self.endpoint.api, self.profile.model(), prompt.system, tools]).to_string();
        // Leaving an image out changes a message that is already signed for.
        if let left_out @ 1.. = prompt.images_left_out() {
            context += &left_out.to_string();
        }
        digest::short(context, 16)
    }
}
