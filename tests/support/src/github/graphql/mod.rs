//! GitHub's GraphQL API: each request is checked against the published schema, and then executed.

mod commits;
mod mutations;
mod objects;
mod values;

use std::cell::RefCell;
use std::sync::LazyLock;

use apollo_compiler::collections::HashMap;
use apollo_compiler::executable::{Field, Operation};
use apollo_compiler::resolvers::{Execution, FieldError, ObjectValue, ResolveInfo, ResolvedValue};
use apollo_compiler::response::JsonMap;
use apollo_compiler::schema::Implementers;
use apollo_compiler::validation::Valid;
use apollo_compiler::{ExecutableDocument, Name, Schema};
use serde_json::{Value, json};

use self::values::{Failure, Found, Node};
use super::access::{Denial, Need};
use super::state::State;
use crate::fetched;

/// The descriptions are most of the file, and leaving them out makes it much quicker to parse.
static SCHEMA: LazyLock<Valid<Schema>> = LazyLock::new(|| {
    let text = std::fs::read_to_string(fetched("github.graphql")).unwrap();
    let definitions: String = text.split("\"\"\"").step_by(2).collect();
    Valid::assume_valid(
        Schema::parse(definitions, "github.graphql").unwrap_or_else(|invalid| panic!("{}", invalid.errors)),
    )
});
static IMPLEMENTERS: LazyLock<HashMap<Name, Implementers>> = LazyLock::new(|| SCHEMA.implementers_map());

/// One request, as its resolvers see it.
struct Request<'a> {
    state: &'a mut State,
    user: &'static str,
    /// It is the same throughout a reply.
    knows_mergeability: Option<bool>,
    /// The errors of single items in a list, which leave the other items standing.
    item_errors: Vec<Value>,
}

impl Request<'_> {
    fn need(&self, need: Need) -> Result<(), Failure> {
        self.state.allow(self.user, need).map_err(|denial| match denial {
            Denial::Hidden => Failure::NotFound("a Repository".to_owned()),
            Denial::Token(words) => Failure::Forbidden(words.to_owned()),
            Denial::Role => Failure::Forbidden(format!("{} does not have the correct permissions", self.user)),
        })
    }
}

struct Object<'a, 'b> {
    request: &'a RefCell<Request<'b>>,
    kind: String,
    node: Node,
}

impl ObjectValue for Object<'_, '_> {
    fn type_name(&self) -> &str {
        &self.kind
    }

    fn resolve_field<'a>(&'a self, info: &'a ResolveInfo<'a>) -> Result<ResolvedValue<'a>, FieldError> {
        let (name, arguments) = (info.field_name(), json!(info.arguments()));
        let found = self.request.borrow_mut().field(&self.node, name, &arguments);
        let found =
            found.map_err(|failure| FieldError { message: failure.message(&format!("{}.{name}", self.kind)) })?;
        Ok(self.resolved(found.page(&arguments), info.field_definition().ty.inner_named_type()))
    }
}

impl Object<'_, '_> {
    fn resolved<'a>(&'a self, found: Found, declared: &'a str) -> ResolvedValue<'a> {
        match found {
            Found::Leaf(value) => ResolvedValue::Leaf(serde_json::from_value(value).unwrap()),
            Found::List(items) | Found::Connection(items, _) => {
                ResolvedValue::list(items.into_iter().map(move |item| self.resolved(item, declared)))
            }
            Found::Object(node) => {
                let kind = self.request.borrow().kind(&node).unwrap_or(declared).to_owned();
                ResolvedValue::object(Object { request: self.request, kind, node })
            }
        }
    }
}

impl State {
    /// A request that GitHub would not run, or that asks for what the fake lacks, is a violation.
    pub fn graphql(&mut self, user: &'static str, body: &Value) -> Value {
        // Live, cli/cli#8645: a field that an Enterprise Server lacks gives no data, and a code with no type.
        if self.conditions.predates_queues && body["query"].as_str().is_some_and(|query| query.contains("ergeQueue")) {
            let message = "Field 'mergeQueue' doesn't exist on type 'Repository'";
            return json!({ "errors": [{ "message": message, "extensions": { "code": "undefinedField" } }] });
        }
        let mut reply =
            self.execute(user, body).unwrap_or_else(|message| json!({ "errors": [{ "message": message }] }));
        for error in reply.get_mut("errors").and_then(Value::as_array_mut).into_iter().flatten() {
            let message = error["message"].as_str().unwrap().trim_start_matches("resolver error: ").to_owned();
            match message.split_once(": ") {
                Some((kind @ ("NOT_FOUND" | "FORBIDDEN" | "UNPROCESSABLE"), words)) => {
                    (error["type"], error["message"]) = (json!(kind), json!(words));
                }
                _ => self.violations.push(format!("GraphQL: {message}")),
            }
        }
        reply
    }

    fn execute(&mut self, user: &'static str, body: &Value) -> Result<Value, String> {
        let query = body["query"].as_str().ok_or("it has no query")?;
        let document = ExecutableDocument::parse_and_validate(&SCHEMA, query, "query")
            .map_err(|invalid| invalid.errors.to_string())?;
        let operation = document.operations.get(body["operationName"].as_str()).map_err(|e| e.message().to_string())?;
        operation.all_fields(&document).try_for_each(|field| check_bounds(field, operation, &body["variables"]))?;
        let variables: Option<JsonMap> =
            serde_json::from_value(body["variables"].clone()).map_err(|e| e.to_string())?;
        let variables = variables.unwrap_or_default();
        let request = RefCell::new(Request { state: self, user, knows_mergeability: None, item_errors: Vec::new() });
        let node = if operation.is_mutation() { Node::Mutation } else { Node::Query };
        let root = Object { request: &request, kind: operation.object_type().to_string(), node };
        let execution = Execution::new(&SCHEMA, &document).operation(operation).implementers_map(&IMPLEMENTERS);
        let execution = execution.raw_variable_values(&variables).enable_schema_introspection(true);
        let mut reply = json!(execution.execute_sync(&root).map_err(|error| error.message().to_string())?);
        let mut errors = std::mem::take(&mut request.borrow_mut().item_errors);
        if !errors.is_empty() {
            errors.extend(reply["errors"].as_array().into_iter().flatten().cloned());
            reply["errors"] = errors.into();
        }
        Ok(reply)
    }
}

/// "Rate limits and query limits for the GraphQL API": a connection takes `first` or `last`, from 1 to 100. One that is
/// only counted needs neither, as in cli/cli's api/query_builder.go.
fn check_bounds(field: &Field, operation: &Operation, variables: &Value) -> Result<(), String> {
    let only_counted =
        field.selection_set.selections.iter().all(|one| one.as_field().is_some_and(|one| one.name == "totalCount"));
    if !field.ty().inner_named_type().ends_with("Connection") || only_counted {
        return Ok(());
    }
    let bound = |name| {
        let value = field.specified_argument_by_name(name)?;
        let Some(variable) = value.as_variable() else { return value.to_i32().map(i64::from) };
        let default = || operation.variables.iter().find(|one| one.name == *variable)?.default_value.as_ref()?.to_i32();
        variables[variable.as_str()].as_i64().or_else(|| default().map(i64::from))
    };
    match (bound("first"), bound("last")) {
        (Some(1..=100), None) | (None, Some(1..=100)) => Ok(()),
        _ => Err(format!("the connection {} needs either `first` or `last`, from 1 to 100", field.name)),
    }
}
