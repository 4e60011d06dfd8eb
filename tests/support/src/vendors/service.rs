//! Takes a request through a vendor's rules to the scripts, and their reply back in the vendor's format.

use std::sync::{Arc, MutexGuard};

use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse, Response};
use axum::{Json, Router};
use serde_json::Value;

use super::answer::{self, Answer, Plan};
use super::cache::Lookup;
use super::catalog::Entry;
use super::prompt::{Content, tokens};
use super::rejection::{Rejection, Verdict, ensure};
use super::routes::{self, Route};
use super::{Account, Format, Usage, Vendor};
use super::{account, anthropic, bedrock, deepseek, gemini, listing, ollama, openai, openrouter, responses};
use crate::model::Shared;
use crate::{Reply, Request, Server};

type Adapter = Box<dyn Fn(&Request, &dyn Fn(&Request) -> Reply) -> Reply + Send + Sync>;

pub struct Service {
    /// `None` for a lenient server.
    vendor: Option<Vendor>,
    adapter: Option<Adapter>,
    shared: Arc<Shared>,
}

/// A request that has passed the rules.
#[derive(Default)]
struct Admitted {
    model: Option<Entry>,
    plan: Plan,
    cache: Lookup,
    input_tokens: u64,
}

impl Service {
    pub fn new(vendor: Option<Vendor>, shared: Arc<Shared>) -> Self {
        Self { vendor, adapter: None, shared }
    }

    pub fn behind(self, adapter: Adapter) -> Self {
        Self { adapter: Some(adapter), ..self }
    }

    pub fn start(self) -> Server {
        let service = Arc::new(self);
        let handler = async move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| {
            let path = uri.path_and_query().unwrap().to_string();
            // Scripts may block.
            tokio::task::spawn_blocking(move || service.handle(method.as_str(), path, headers, &body)).await.unwrap()
        };
        Server::start(Router::new().fallback(handler).layer(DefaultBodyLimit::disable()))
    }

    fn account(&self) -> MutexGuard<'_, Account> {
        self.shared.account.lock().unwrap()
    }

    fn handle(&self, method: &str, path: String, headers: HeaderMap, body: &[u8]) -> Response {
        // Codex asks for a WebSocket first, and on this status goes on without.
        if headers.contains_key("upgrade") {
            return StatusCode::UPGRADE_REQUIRED.into_response();
        }
        let route = match self.vendor {
            Some(vendor) => routes::of_vendor(vendor, method, &path),
            None => routes::lenient(self.adapter.is_some(), &path),
        };
        let body = serde_json::from_slice(body).unwrap_or_default();
        let (outcome, format) = match (route, self.vendor) {
            (Some(Route::Generate(format, model)), _) => {
                (self.generate(Request::new(format, path, model, headers, body)), Some(format))
            }
            // To ask whether a model exists breaks no rule, whatever the answer.
            (Some(route), Some(vendor)) => {
                return match listing::describe(vendor, &self.account(), &route, &path, &headers, &body) {
                    Ok(description) => Json(description).into_response(),
                    Err(rejection) => rejection.respond(self.vendor, None),
                };
            }
            _ => (Err(Rejection::new(404, format!("Invalid URL ({method} {path})"))), None),
        };
        outcome.unwrap_or_else(|rejection| {
            self.account().refusals.push(rejection.reason());
            rejection.respond(self.vendor, format)
        })
    }

    fn generate(&self, mut request: Request) -> Verdict<Response> {
        let admitted = match self.vendor {
            Some(vendor) => self.admit(vendor, &mut request),
            None => admit_leniently(&request),
        };
        let admitted = admitted.inspect_err(|_| self.record(&request))?;
        let ask = |request: &Request| {
            self.record(request);
            self.shared.reply_to(request)
        };
        let reply = self.adapter.as_ref().map_or_else(|| ask(&request), |adapter| adapter(&request, &ask));
        if self.vendor == Some(Vendor::OpenRouter) {
            self.account().reserved -= admitted.plan.limit.unwrap_or_default();
        }
        let response = match (reply.fault, &reply.body) {
            (Some(status), Some(body)) => raw(status, body),
            (Some(status), None) => Rejection::new(status, &reply.text).respond(self.vendor, Some(request.format)),
            (None, _) => request.format.write(&request, &self.answer(&request, admitted, &reply)),
        };
        Ok((AppendHeaders(reply.headers), response).into_response())
    }

    fn record(&self, request: &Request) {
        self.shared.requests.lock().unwrap().push(request.clone());
    }

    fn admit(&self, vendor: Vendor, request: &mut Request) -> Verdict<Admitted> {
        account::authenticate(vendor, &request.path, &request.headers)?;
        ensure!(request.body.is_object(), "The request body is not valid JSON.");
        let mut account = self.account();
        let model = account.model(vendor, request.model())?.clone();
        super::images::check(vendor, request, &model)?;
        let plan = match vendor {
            Vendor::OpenAi | Vendor::Azure if request.format == Format::Responses => {
                responses::check(request, &model, &account.thoughts, account.unverified)
            }
            Vendor::OpenAi | Vendor::Azure => openai::check_chat(request, &model),
            Vendor::Anthropic => anthropic::check(request, &model, &account.thoughts),
            Vendor::Bedrock => bedrock::check(request, &model, &account.thoughts),
            Vendor::Gemini => gemini::check(request, &model, &account),
            Vendor::OpenRouter => openrouter::check(request, &model, &mut account),
            Vendor::DeepSeek => deepseek::check(request, &model),
            Vendor::Ollama => ollama::check(request, &model),
        }?;
        let cache = account.cache.look_up(&model, plan.caching, &request.prompt);
        Ok(Admitted { model: Some(model), plan, cache, input_tokens: request.prompt.tokens() })
    }

    fn answer(&self, request: &Request, admitted: Admitted, reply: &Reply) -> Answer {
        let Admitted { model, plan, cache, input_tokens } = admitted;
        let mut account = self.account();
        let (mut contents, finish) = answer::compose(reply, &plan, request.format, || account.serial());
        if let Some(model) = &model {
            if request.format == Format::Responses {
                responses::fill_optional_arguments(&request.body, &mut contents);
            }
            account.thoughts.remember(&model.id, &request.prompt.blocks, &contents);
        }
        let output = answer::output_tokens(&contents).min(plan.limit.unwrap_or(u64::MAX));
        let counted = Usage { input: input_tokens, cache_read: cache.read, cache_write: cache.written, output };
        let usage = reply.usage.unwrap_or(counted);
        account.cache.store(&cache);
        account.billed += usage;
        let name = reply.model.as_deref().or(model.as_ref().map(|model| &*model.snapshot)).unwrap_or(request.model());
        Answer {
            vendor: self.vendor,
            family: model.as_ref().map(|model| model.spec.family),
            serial: account.serial(),
            model: name.to_owned(),
            contents,
            finish,
            usage,
            dropped: plan.dropped,
        }
    }
}

/// Every real server refuses a history in which calls and results don't match.
fn admit_leniently(request: &Request) -> Verdict<Admitted> {
    let calls = request.prompt.contents().filter_map(Content::call_id);
    ensure!(calls.eq(request.prompt.contents().filter_map(Content::result_id)), "each tool call needs its result");
    Ok(Admitted { input_tokens: tokens(request.body.to_string().len()), ..Admitted::default() })
}

fn raw(status: u16, body: &str) -> Response {
    let kind = if serde_json::from_str::<Value>(body).is_ok() { "application/json" } else { "text/plain" };
    (StatusCode::from_u16(status).unwrap(), [("content-type", kind)], body.to_owned()).into_response()
}
