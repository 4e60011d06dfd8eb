//! GitHub's GraphQL API, for what REST can't say or do.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::api::{Api, MOST_PAGES};
use crate::error::{ForgeError, Result};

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
        let reply = self.send_graphql(json!({ "query": query, "variables": variables }), false).await?;
        let data = reply.json::<Value>()?["data"].pointer_mut(pointer).map(Value::take).unwrap_or_default();
        Ok(serde_json::from_value(data).map_err(|error| reply.unexpected(error))?)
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
        self.send_graphql(json!({ "query": mutation, "variables": variables }), true).await.map(drop)
    }
}
