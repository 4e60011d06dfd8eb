//! GitHub's GraphQL API, for what REST can't say or do.

use http::StatusCode;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::error::{ForgeError, Kind, Result};
use crate::forge::remote::api::{Api, MOST_PAGES, Reply};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Page<T> {
    nodes: Vec<Option<T>>,
    page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct PageInfo {
    has_next_page: bool,
    end_cursor: Option<String>,
}

impl Api {
    /// `$owner`, `$name` and `$pr`.
    pub fn pr_variables(&self, pr: u64) -> Value {
        let (owner, name) = self.repository.split_once('/').unwrap_or_default();
        json!({ "owner": owner, "name": name, "pr": pr })
    }

    /// What lies at a JSON pointer in the reply's data. An error anywhere in the reply fails it.
    pub async fn query<T: DeserializeOwned>(&self, query: &str, variables: Value, pointer: &str) -> Result<T> {
        data_at(&checked(self.send_graphql(query, variables, false).await?, &[])?, pointer)
    }

    /// As [`Api::query`], but the `optional` fields are null if the token may not read them. `None` if the server's
    /// schema lacks something that the query names.
    pub async fn query_if_known<T: DeserializeOwned>(
        &self,
        query: &str,
        variables: Value,
        pointer: &str,
        optional: &[&str],
    ) -> Result<Option<T>> {
        let reply = self.send_graphql(query, variables, false).await?;
        let body: Value = reply.json()?;
        // Only a query that fails validation gets no `data`, and an error with a code in place of a type.
        if body.get("data").is_none() && body["errors"][0]["extensions"]["code"].is_string() {
            return Ok(None);
        }
        data_at(&checked(reply, optional)?, pointer).map(Some)
    }

    /// Every page of a connection. The query takes `$after`, and asks for `nodes` and both fields of `pageInfo`.
    pub async fn query_all<T: DeserializeOwned>(
        &self,
        query: &str,
        mut variables: Value,
        pointer: &str,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for _ in 0..MOST_PAGES {
            let Page { nodes, page_info } = self.query(query, variables.clone(), pointer).await?;
            all.extend(nodes.into_iter().flatten());
            if !page_info.has_next_page {
                return Ok(all);
            }
            variables["after"] = json!(page_info.end_cursor);
        }
        Err(ForgeError::TooManyPages { path: pointer.into(), most: MOST_PAGES }.into())
    }

    pub async fn mutate(&self, mutation: &str, variables: Value) -> Result<()> {
        checked(self.send_graphql(mutation, variables, true).await?, &[]).map(drop)
    }
}

fn data_at<T: DeserializeOwned>(reply: &Reply, pointer: &str) -> Result<T> {
    let data = reply.json::<Value>()?["data"].pointer_mut(pointer).map(Value::take).unwrap_or_default();
    Ok(serde_json::from_value(data).map_err(|error| reply.unexpected(error))?)
}

/// GraphQL answers 200 to what it refuses, and has the refusal in the body. This gives it the status that REST would.
fn checked(mut reply: Reply, optional: &[&str]) -> Result<Reply> {
    let body: Value = reply.json()?;
    let is_spared = |error: &Value| {
        let field = error["path"].as_array().and_then(|path| path.last()?.as_str());
        error["type"] == "FORBIDDEN" && field.is_some_and(|field| optional.contains(&field))
    };
    let Some(first) = body["errors"].as_array().into_iter().flatten().find(|error| !is_spared(error)) else {
        return Ok(reply);
    };
    reply.status = match first["type"].as_str() {
        Some("SERVICE_UNAVAILABLE") => return Err(reply.error().of_kind(Kind::Passing)),
        // A time-out, or a fault of GitHub's own, has no type.
        _ if first["message"].as_str().is_some_and(|said| said.starts_with("Something went wrong")) => {
            return Err(reply.error().of_kind(Kind::Passing));
        }
        Some("FORBIDDEN" | "INSUFFICIENT_SCOPES") => StatusCode::FORBIDDEN,
        Some("NOT_FOUND") => StatusCode::NOT_FOUND,
        _ => StatusCode::UNPROCESSABLE_ENTITY,
    };
    Err(reply.error())
}
