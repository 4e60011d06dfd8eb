//! A GitHub on loopback that remembers, over a real bare repository.
//!
//! Each request and each reply must fit GitHub's OpenAPI description. One that does not fails the test.

mod bare;
mod description;
mod operations;
mod state;

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::process::Command;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::extract::{DefaultBodyLimit, Path};
use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use serde_json::{Value, json};
use tempfile::TempDir;

use self::bare::Bare;
use self::description::Operation;
use self::operations::Call;
use self::state::State;
pub use self::state::{Conditions, Job};
use crate::{Hosted, USERS};
use crate::{Server, World};

pub const APP_ID: u64 = 42;
pub const APP_LOGIN: &str = "shop-app[bot]";

/// Far fewer than GitHub's 100, so that short lists have pages too.
const PAGE_SIZE: usize = 3;

/// The dummy token of an account.
pub fn token_of(login: &str) -> String {
    format!("dummy-{}-7c1e59a0", login.replace(['[', ']'], ""))
}

pub struct Github {
    state: Arc<Mutex<State>>,
    server: Server,
    _storage: Server,
    _folder: TempDir,
}

impl Github {
    /// Puts the world's repository on a new GitHub, and sets rolegate up to use it. Keep both results.
    pub fn host(world: &mut World) -> (Self, Hosted) {
        let folder = tempfile::Builder::new().prefix("rolegate-github-").tempdir().unwrap();
        let state = Arc::new(Mutex::new(State::new(Bare::create(folder.path()))));
        let shared = state.clone();
        let log = async move |Path(job): Path<usize>, headers: HeaderMap| shared.lock().unwrap().log(job, &headers);
        let storage = Server::start(axum::Router::new().route("/{job}", axum::routing::get(log)));
        let (shared, logs) = (state.clone(), storage.url());
        let answer = async move |request: Parts, body: Bytes| shared.lock().unwrap().answer(&request, &body, &logs);
        let server = Server::start(axum::Router::new().fallback(answer).layer(DefaultBodyLimit::disable()));
        state.lock().unwrap().url = server.url();
        let github = Self { state, server, _storage: storage, _folder: folder };
        let tokens = USERS.map(|user| (user, token_of(user))).into();
        let hosted = Hosted::new("github", &github.server.address.to_string(), "/api/v3", "shop", tokens);
        hosted.adopt(world);
        (github, hosted)
    }

    pub fn set(&self, change: impl FnOnce(&mut Conditions)) {
        let mut state = self.state.lock().unwrap();
        change(&mut state.conditions);
        state.follow_branches();
    }

    /// The merge queue reaches a PR.
    pub fn run_queue(&self, pr: u64) {
        let mut state = self.state.lock().unwrap();
        let order = state.pr(pr as usize).order.take().expect("the PR is queued");
        state.merge(pr as usize, &order).unwrap();
    }

    /// The id and the status of each operation since the last call.
    pub fn served(&self) -> Vec<(&'static str, u16)> {
        std::mem::take(&mut self.state.lock().unwrap().served)
    }

    /// What has not fitted the description since the last call.
    pub fn violations(&self) -> Vec<String> {
        std::mem::take(&mut self.state.lock().unwrap().violations)
    }
}

impl Drop for Github {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            assert_eq!(self.violations(), [""; 0]);
        }
    }
}

impl State {
    fn answer(&mut self, request: &Parts, body: &[u8], logs: &str) -> Response {
        let path = request.uri.path();
        let mut response = if let Some(path) = path.strip_prefix("/api/v3") {
            self.answer_api(request, path, body, logs).unwrap_or_else(|violation| {
                self.violations.push(format!("{} {path}: {violation}", request.method));
                (StatusCode::BAD_REQUEST, json!({ "message": violation }).to_string()).into_response()
            })
        } else if let Some(user) = signed_in(&request.headers) {
            let rest = path.strip_prefix("/bot/shop").unwrap_or("/missing").trim_start_matches(".git");
            let response = self.bare.serve(request, rest, user, body);
            if rest == "/git-receive-pack" {
                self.follow_branches();
            }
            response
        } else {
            (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"GitHub\"")]).into_response()
        };
        let date = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&self.now()).unwrap();
        response.headers_mut().insert("date", date.parse().unwrap());
        response
    }

    fn answer_api(&mut self, request: &Parts, path: &str, body: &[u8], logs: &str) -> Result<Response, String> {
        let operation = Operation::find(request.method.as_str(), path)?;
        let query =
            url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let body =
            if body.is_empty() { Value::Null } else { serde_json::from_slice(body).map_err(|e| e.to_string())? };
        operation.check_request(&query, &body)?;
        request.headers.get("user-agent").ok_or("it has no User-Agent")?;
        let user =
            if operation.id.starts_with("apps/") { self.app(&request.headers) } else { signed_in(&request.headers) };
        // The description leaves out the refusals that any operation can give.
        let response = match (self.conditions.refusals.pop(), user) {
            (Some((status, header, value)), _) => {
                ([(header, value)], general_refusal(status, "Refused")).into_response()
            }
            (None, None) => general_refusal(401, "Bad credentials"),
            _ if operation.values.get("repo").is_some_and(|name| name != "shop") => general_refusal(404, "Not Found"),
            (None, Some(user)) => {
                let call = Call { operation: &operation, query: &query, body: &body, user };
                match self.perform(&call).ok_or("the fake lacks this operation")? {
                    (302, job) => {
                        (StatusCode::FOUND, [("location", format!("{logs}/{}", job.as_str().unwrap()))]).into_response()
                    }
                    (status, facts) => described_reply(request, &call, status, facts)?,
                }
            }
        };
        self.served.push((operation.id, response.status().as_u16()));
        Ok(response)
    }

    /// Logs lie on another host, which must not be given the token.
    fn log(&mut self, job: usize, headers: &HeaderMap) -> &'static str {
        if headers.contains_key("authorization") {
            self.violations.push("the token followed a redirect".to_owned());
        }
        self.conditions.jobs[job].log
    }

    /// Checks a JSON Web Token against the App's key.
    fn app(&self, headers: &HeaderMap) -> Option<&'static str> {
        let (signed, signature) =
            headers.get("authorization")?.to_str().ok()?.strip_prefix("Bearer ")?.rsplit_once('.')?;
        let claims: Value =
            serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(signed.split_once('.')?.1).ok()?).ok()?;
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("signed"), signed).unwrap();
        std::fs::write(folder.path().join("signature"), BASE64_URL_SAFE_NO_PAD.decode(signature).ok()?).unwrap();
        let mut openssl = Command::new(crate::tool("openssl"));
        openssl.current_dir(&folder).args(["dgst", "-sha256", "-prverify"]).arg(self.conditions.app_key.as_ref()?);
        let verified = openssl.args(["-signature", "signature", "signed"]).output().unwrap().status.success();
        let life = claims["exp"].as_i64()? - self.now().as_second();
        (verified && claims["iss"] == APP_ID && (1..=600).contains(&life)).then_some(APP_LOGIN)
    }
}

fn signed_in(headers: &HeaderMap) -> Option<&'static str> {
    let token = match headers.get("authorization")?.to_str().ok()?.split_once(' ')? {
        ("Basic", login) => String::from_utf8(BASE64_STANDARD.decode(login).ok()?).ok()?.split_once(':')?.1.to_owned(),
        (_, token) => token.to_owned(),
    };
    USERS.into_iter().chain([APP_LOGIN]).find(|login| token_of(login) == token)
}

fn general_refusal(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(json!({ "message": message }))).into_response()
}

fn described_reply(request: &Parts, call: &Call<'_>, status: u16, mut facts: Value) -> Result<Response, String> {
    let mut response = Response::builder().header("content-type", "application/json");
    if let Some(next) = keep_page(&mut facts, call.query).filter(|_| request.method == "GET") {
        response = response.header("link", format!("<{}?page={next}>; rel=\"next\"", request.uri.path()));
    }
    let body = call.operation.reply(status, facts)?.to_string();
    if request.method == "GET" && status == 200 {
        let mut hasher = DefaultHasher::new();
        body.hash(&mut hasher);
        // A client can't tell that a page this short is full, so the tag covers the link too.
        response.headers_ref().and_then(|headers| headers.get("link")).hash(&mut hasher);
        let tag = format!("W/\"{:x}\"", hasher.finish());
        if request.headers.get("if-none-match").is_some_and(|known| *known == tag) {
            return Ok(StatusCode::NOT_MODIFIED.into_response());
        }
        response = response.header("etag", tag);
    }
    Ok(response.status(status).body(body.into()).unwrap())
}

/// Cuts a list down to the page that was asked for, and gives the next page's number if there is one.
fn keep_page(facts: &mut Value, query: &BTreeMap<String, String>) -> Option<usize> {
    let list = match facts {
        Value::Object(fields) if fields.contains_key("total_count") => {
            fields.values_mut().find_map(Value::as_array_mut)?
        }
        other => other.as_array_mut()?,
    };
    let page: usize = query.get("page").map_or(1, |page| page.parse().unwrap());
    let more = list.len() > page * PAGE_SIZE;
    *list = list.drain(..).skip((page - 1) * PAGE_SIZE).take(PAGE_SIZE).collect();
    more.then_some(page + 1)
}
