//! The tools that a role offers to its model.

use async_trait::async_trait;
use schemars::JsonSchema;
use schemars::generate::SchemaSettings;
use serde_json::Value;

use super::Stop;
use crate::files::{self, Glob, Grep, Image, Read};
use crate::sandbox::Workspace;

#[async_trait]
pub trait Toolbox: Send {
    fn specs(&self) -> Vec<ToolSpec>;

    /// Only called once the gate has agreed, with what [`ToolSpec::accept`] gave.
    /// The error goes back to the model as the call's result.
    async fn call(&mut self, name: &str, arguments: Value) -> Result<ToolResult, String>;

    /// Asked after each call: a reason why the turn can't go on, such as a sandbox that has stopped.
    fn stop(&mut self) -> Option<Stop> {
        None
    }

    /// The worktree that the tools act on, once it is set up, for an agent that can only edit files by itself.
    async fn worktree(&mut self) -> Result<Option<&dyn Workspace>, Stop> {
        Ok(None)
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ToolResult {
    Output(String),
    /// With the words that name it.
    Image(String, Image),
    /// The toolbox keeps what the call said.
    EndTurn,
}

impl From<files::Output> for ToolResult {
    fn from(files::Output { text, image }: files::Output) -> Self {
        match image {
            Some(image) => Self::Image(text, image),
            None => Self::Output(text),
        }
    }
}

#[derive(Clone, Debug)]
pub struct ToolSpec {
    pub name: &'static str,
    pub description: String,
    pub schema: Value,
    /// Its arguments are taken exactly as they came, or not at all.
    pub is_verdict: bool,
}

impl ToolSpec {
    /// The doc comments on `T` and its fields are what the model reads.
    pub fn of<T: JsonSchema>(name: &'static str) -> Self {
        let settings = SchemaSettings::draft07().with(|settings| {
            settings.inline_subschemas = true;
            settings.meta_schema = None;
        });
        let mut schema = settings.into_generator().into_root_schema_for::<T>();
        schema.remove("title");
        let description = schema.remove("description").and_then(|text| text.as_str().map(str::to_owned));
        Self { name, description: description.unwrap_or_default(), schema: schema.to_value(), is_verdict: false }
    }

    /// For a tool whose call decides a review.
    pub fn verdict<T: JsonSchema>(name: &'static str) -> Self {
        Self { is_verdict: true, ..Self::of::<T>(name) }
    }
}

/// The tools that [`crate::files::Query`] answers.
pub fn reading_tools() -> Vec<ToolSpec> {
    vec![ToolSpec::of::<Read>("read"), ToolSpec::of::<Grep>("grep"), ToolSpec::of::<Glob>("glob")]
}
