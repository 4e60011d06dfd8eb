//! What GitHub does with any request, before and after the operation itself.

use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};

use axum::http::request::Parts;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::GraphqlFault;
use super::PAGE_SIZE;
use super::access::{Denial, Need, PUSH, READ_CONTENTS, Role, Token, signed_in};
use super::description::Operation;
use super::operations::Call;
use super::state::{FIRST_NAME, MAIN, State};

const OLD_VERSION: &str = "2022-11-28";
const NEW_VERSION: &str = "2026-03-10";

impl State {
    pub fn answer(&mut self, request: &Parts, body: &[u8], logs: &str) -> Response {
        let path = request.uri.path();
        let answered = if path.starts_with("/api/") {
            if self.conditions.queue_runs {
                self.step_queue();
            }
            self.answer_api(request, body, logs)
        } else {
            Ok(self.answer_git(request, body))
        };
        let mut response = answered.unwrap_or_else(|violation| {
            self.violations.push(format!("{} {path}: {violation}", request.method));
            general_refusal(400, &violation)
        });
        let date = jiff::fmt::rfc2822::DateTimePrinter::new().timestamp_to_rfc9110_string(&self.now()).unwrap();
        response.headers_mut().insert("date", date.parse().unwrap());
        // "Scopes for OAuth apps".
        if let Some(Token::Classic(scopes)) = signed_in(&request.headers).map(|user| self.token(user)) {
            response.headers_mut().insert("x-oauth-scopes", scopes.join(", ").parse().unwrap());
        }
        response
    }

    /// "Renaming a repository": git goes on working under the old name.
    fn answer_git(&mut self, request: &Parts, body: &[u8]) -> Response {
        let Some(user) = signed_in(&request.headers) else {
            return (StatusCode::UNAUTHORIZED, [("www-authenticate", "Basic realm=\"GitHub\"")]).into_response();
        };
        let under = |name: &str| request.uri.path()[1..].strip_prefix(name).map(|rest| rest.trim_start_matches(".git"));
        let rest = under(self.name()).or(under(FIRST_NAME)).unwrap_or("/missing");
        let pushes = request.uri.to_string().ends_with("git-receive-pack");
        match self.allow(user, if pushes { PUSH } else { READ_CONTENTS }) {
            Ok(()) => {}
            Err(Denial::Hidden) => return (StatusCode::NOT_FOUND, "Repository not found.").into_response(),
            Err(_) => return (StatusCode::FORBIDDEN, "Write access to repository not granted.").into_response(),
        }
        let (before, locks) = (self.tips.get(MAIN).cloned(), self.locked_branches(user));
        let response = self.bare.serve(request, rest, user, &locks, body);
        if rest == "/git-receive-pack" {
            self.settle(Some(user));
            if self.tips.get(MAIN) != before.as_ref() {
                self.note_direct_push(user);
            }
        }
        response
    }

    fn answer_api(&mut self, request: &Parts, body: &[u8], logs: &str) -> Result<Response, String> {
        request.headers.get("user-agent").ok_or("it has no User-Agent")?;
        let body =
            if body.is_empty() { Value::Null } else { serde_json::from_slice(body).map_err(|e| e.to_string())? };
        let (id, response) = match request.uri.path().strip_prefix("/api/v3") {
            Some(path) => self.answer_rest(request, path, &body, logs)?,
            None if request.uri.path() == "/api/graphql" && request.method == "POST" => {
                let reply = self.admit(signed_in(&request.headers)).map(|user| self.answer_graphql(user, &body));
                ("graphql", reply.unwrap_or_else(|refusal| *refusal))
            }
            None => return Err("GitHub has no such operation".to_owned()),
        };
        self.served.push((id, response.status().as_u16()));
        Ok(response)
    }

    fn answer_graphql(&mut self, user: &'static str, body: &Value) -> Response {
        let failed = |error: Value| axum::Json(json!({ "data": null, "errors": [error] }));
        match self.conditions.graphql_faults.pop() {
            None => axum::Json(self.graphql(user, body)).into_response(),
            Some(GraphqlFault::TimedOut) => {
                let message = "Something went wrong while executing your query. This may be the result of a timeout.";
                failed(json!({ "message": message })).into_response()
            }
            Some(GraphqlFault::RateLimited(seconds)) => {
                let reset = (self.now().as_second() + seconds).to_string();
                let headers = [("x-ratelimit-remaining", "0".to_owned()), ("x-ratelimit-reset", reset)];
                (headers, failed(json!({ "type": "RATE_LIMITED", "message": "API rate limit exceeded" })))
                    .into_response()
            }
        }
    }

    fn admit(&mut self, user: Option<&'static str>) -> Result<&'static str, Box<Response>> {
        match self.conditions.refusals.pop() {
            Some((status, header, value)) => {
                Err(([(header, value)], general_refusal(status, "Refused")).into_response().into())
            }
            None => user.ok_or_else(|| general_refusal(401, "Bad credentials").into()),
        }
    }

    fn answer_rest(
        &mut self,
        request: &Parts,
        path: &str,
        body: &Value,
        logs: &str,
    ) -> Result<(&'static str, Response), String> {
        let by_id = path.strip_prefix("/repositories/1").map(|rest| format!("/repos/{}{rest}", self.name()));
        let operation = Operation::find(request.method.as_str(), by_id.as_deref().unwrap_or(path))?;
        let query =
            url::form_urlencoded::parse(request.uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        operation.check_request(&query, body)?;
        let user =
            if operation.id.starts_with("apps/") { self.app(&request.headers) } else { signed_in(&request.headers) };
        let call = match self.admit(user) {
            Ok(user) => Call { operation: &operation, query: &query, body, user },
            Err(refusal) => return Ok((operation.id, *refusal)),
        };
        let version = self.version(&request.headers);
        // "API Versions" has the default. It gives a retired version 410, and 400 for an unknown one is inferred.
        if ![OLD_VERSION, NEW_VERSION].contains(&version.as_str()) {
            return Ok((operation.id, general_refusal(400, &format!("{version} is not a supported version."))));
        }
        if let Some(response) = self.turn_away(request, &call) {
            return Ok((operation.id, response));
        }
        let response = match self.perform(&call).ok_or("the fake lacks this operation")? {
            (302, job) => (StatusCode::FOUND, [("location", format!("{logs}/{job}"))]).into_response(),
            (204, _) => StatusCode::NO_CONTENT.into_response(),
            (status, facts) => described_reply(request, &call, &version, status, facts)?,
        };
        Ok((operation.id, response))
    }

    /// A header that is sent twice is one list (RFC 9110, 5.3), which is no version.
    fn version(&self, headers: &HeaderMap) -> String {
        let asked = Vec::from_iter(headers.get_all("x-github-api-version").iter().flat_map(|one| one.to_str()));
        match asked[..] {
            [] if self.conditions.defaults_to_new_api => NEW_VERSION.to_owned(),
            [] => OLD_VERSION.to_owned(),
            _ => asked.join(", "),
        }
    }

    /// Permission is checked before the thing that is asked for is looked up (inferred).
    fn turn_away(&self, request: &Parts, call: &Call<'_>) -> Option<Response> {
        let values = &call.operation.values;
        let (name, reads) = (format!("{}/{}", values.get("owner")?, values.get("repo")?), request.method == "GET");
        if !name.eq_ignore_ascii_case(self.name()) {
            if name != FIRST_NAME {
                return Some(general_refusal(404, "Not Found"));
            }
            // "Best practices for using the REST API" has both statuses. That a write gets the second is inferred.
            let url = format!("{}{}", self.url, request.uri).replacen(&format!("/repos/{name}"), "/repositories/1", 1);
            let status = if reads { StatusCode::MOVED_PERMANENTLY } else { StatusCode::TEMPORARY_REDIRECT };
            let body = axum::Json(json!({ "message": "Moved Permanently", "url": url }));
            return Some((status, [("location", url)], body).into_response());
        }
        let item = call.number().and_then(|number| self.items.get(number.checked_sub(1)?));
        let need = Need::of(call.operation.id, reads, item.map(|item| item.pr.is_some()));
        Some(match self.allow(call.user, need).err()? {
            Denial::Token(words) => {
                ([("x-accepted-github-permissions", need.0.join("; "))], general_refusal(403, words)).into_response()
            }
            // Which of the two a low role gets is inferred.
            Denial::Role if need.1 == Role::Triage => general_refusal(403, "Must have admin rights to Repository."),
            Denial::Role | Denial::Hidden => general_refusal(404, "Not Found"),
        })
    }

    /// Logs lie on another host, which must not be given the token.
    pub fn log(&mut self, job: u64, headers: &HeaderMap) -> (StatusCode, &'static str) {
        if headers.contains_key("authorization") {
            self.violations.push("the token followed a redirect".to_owned());
        }
        // Live: Digital-Process-Tools/claude-supertool#723.
        let missing = (StatusCode::NOT_FOUND, "<Error><Code>BlobNotFound</Code></Error>");
        self.job(job).and_then(|job| job.log).map_or(missing, |log| (StatusCode::OK, log))
    }
}

fn general_refusal(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), axum::Json(json!({ "message": message }))).into_response()
}

fn described_reply(
    request: &Parts,
    call: &Call<'_>,
    version: &str,
    status: u16,
    mut facts: Value,
) -> Result<Response, String> {
    let mut response =
        Response::builder().header("content-type", "application/json").header("x-github-api-version-selected", version);
    if let Some(next) = keep_page(&mut facts, call.query).filter(|_| request.method == "GET") {
        let mut query = call.query.clone();
        query.insert("page".to_owned(), next.to_string());
        let query = url::form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish();
        response = response.header("link", format!("<{}?{query}>; rel=\"next\"", request.uri.path()));
    }
    let mut body = call.operation.reply(status, facts)?;
    if version == NEW_VERSION {
        drop_merge_commit(&mut body);
    }
    let body = body.to_string();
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

/// "Breaking changes", and google/go-github#4089.
fn drop_merge_commit(reply: &mut Value) {
    match reply {
        Value::Array(items) => items.iter_mut().for_each(drop_merge_commit),
        Value::Object(fields) => drop(fields.remove("merge_commit_sha")),
        _ => {}
    }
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
    let size = query.get("per_page").map_or(PAGE_SIZE, |size| PAGE_SIZE.min(size.parse().unwrap()));
    let more = list.len() > page * size;
    *list = list.drain(..).skip((page - 1) * size).take(size).collect();
    more.then_some(page + 1)
}
