//! GitHub's OpenAPI description, as the judge of what the fake hears and says.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, LazyLock, Mutex};

use serde_json::{Map, Value, json};

use crate::fetched;

static DESCRIPTION: LazyLock<Value> =
    LazyLock::new(|| serde_json::from_slice(&std::fs::read(fetched("api.github.com.json")).unwrap()).unwrap());

/// One method on one path.
pub struct Operation {
    pub id: &'static str,
    /// The values in the path, by name.
    pub values: BTreeMap<&'static str, String>,
    described: &'static Value,
}

impl Operation {
    pub fn find(method: &str, path: &str) -> Result<Self, String> {
        let fitting = DESCRIPTION["paths"].as_object().unwrap().iter().filter_map(|(template, methods)| {
            let described = methods.get(method.to_lowercase())?;
            let operation = Self { id: described["operationId"].as_str()?, values: fit(template, path)?, described };
            Some((template.split('/').filter(|part| !part.starts_with('{')).count(), operation))
        });
        fitting
            .max_by_key(|(literals, _)| *literals)
            .map(|(_, one)| one)
            .ok_or_else(|| "GitHub has no such operation".to_owned())
    }

    pub fn check_request(&self, query: &BTreeMap<String, String>, body: &Value) -> Result<(), String> {
        let parameters = self.described["parameters"].as_array().into_iter().flatten().map(target);
        for (name, value) in query {
            let parameter = parameters.clone().find(|one| one["in"] == "query" && one["name"] == **name);
            let schema = &parameter.ok_or_else(|| format!("there is no parameter {name}"))?["schema"];
            let value = if schema["type"] == "integer" { json!(value.parse::<u64>().ok()) } else { json!(value) };
            Schema::of(schema).check(&value)?;
        }
        let described = target(&self.described["requestBody"]);
        match described.pointer("/content/application~1json/schema") {
            _ if body.is_null() && described["required"] != true => Ok(()),
            Some(schema) => Schema::of(schema).check(body),
            None => Err("it takes no body".to_owned()),
        }
    }

    /// The facts, with a blank for each other field that GitHub must send.
    pub fn reply(&self, status: u16, mut facts: Value) -> Result<Value, String> {
        let described = match self.described["responses"].get(status.to_string()) {
            Some(described) => described,
            // The description leaves out the refusals that any operation can give.
            None if [403, 404, 422].contains(&status) => return Ok(facts),
            None => return Err(format!("it never gives {status}")),
        };
        let Some(schema) = target(described).pointer("/content/application~1json/schema") else { return Ok(facts) };
        let schema = Schema::of(schema);
        fill(&schema.plain, &mut facts);
        schema.check(&facts).map(|()| facts)
    }
}

fn fit(template: &'static str, path: &str) -> Option<BTreeMap<&'static str, String>> {
    let mut values = BTreeMap::new();
    let mut parts = path.split('/');
    let extra = path.matches('/').count().checked_sub(template.matches('/').count())?;
    for wanted in template.split('/') {
        // The name of a branch may have slashes of its own.
        let length = if ["{branch}", "{ref}"].contains(&wanted) { 1 + extra } else { 1 };
        let part = Vec::from_iter(parts.by_ref().take(length)).join("/");
        match wanted.strip_prefix('{').and_then(|name| name.strip_suffix('}')) {
            Some(name) => {
                drop(values.insert(name, url::form_urlencoded::parse(part.as_bytes()).next()?.0.into_owned()))
            }
            None if wanted == part => {}
            None => return None,
        }
    }
    parts.next().is_none().then_some(values)
}

fn target(value: &'static Value) -> &'static Value {
    value["$ref"].as_str().map_or(value, |reference| DESCRIPTION.pointer(&reference[1..]).unwrap())
}

struct Schema {
    plain: Value,
    compiled: boon::Schemas,
    index: boon::SchemaIndex,
}

impl Schema {
    fn of(described: &'static Value) -> Arc<Self> {
        static COMPILED: LazyLock<Mutex<HashMap<String, Arc<Schema>>>> = LazyLock::new(Mutex::default);
        let compile = || {
            let (plain, mut compiled, mut compiler) = (plain(described), boon::Schemas::new(), boon::Compiler::new());
            compiler.set_default_draft(boon::Draft::V7);
            compiler.add_resource("urn:schema", plain.clone()).unwrap();
            let index = compiler.compile("urn:schema", &mut compiled).unwrap();
            Arc::new(Self { plain, compiled, index })
        };
        COMPILED.lock().unwrap().entry(described.to_string()).or_insert_with(compile).clone()
    }

    fn check(&self, value: &Value) -> Result<(), String> {
        self.compiled.validate(value, self.index).map_err(|error| format!("{error:#}"))
    }
}

/// Plain JSON Schema, with no references and no `nullable`. Unlike GitHub's, it refuses a misspelled key.
fn plain(described: &'static Value) -> Value {
    let described = target(described);
    let mut schema = Map::new();
    for (keyword, value) in described.as_object().into_iter().flatten() {
        let value = match keyword.as_str() {
            "properties" => value.as_object().unwrap().iter().map(|(name, one)| (name.clone(), plain(one))).collect(),
            "allOf" | "anyOf" | "oneOf" => value.as_array().unwrap().iter().map(plain).collect(),
            "items" => plain(value),
            "additionalProperties" if value.is_object() => plain(value),
            "example" | "examples" | "description" | "nullable" => continue,
            _ => value.clone(),
        };
        schema.insert(keyword.clone(), value);
    }
    if let Some(known) = schema.get_mut("properties").and_then(Value::as_object_mut) {
        // A PR's labels must have `archived_at`, which is not among their properties.
        for name in described["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
            known.entry(name).or_insert(json!({}));
        }
        schema.entry("additionalProperties").or_insert(json!(false));
    }
    // A part of a whole does not know the other parts' keys.
    for part in schema.get_mut("allOf").and_then(Value::as_array_mut).into_iter().flatten() {
        part["additionalProperties"] = json!(true);
    }
    if described["nullable"] == true { json!({ "anyOf": [{ "type": "null" }, schema] }) } else { schema.into() }
}

fn fill(schema: &Value, value: &mut Value) {
    let choices = ["anyOf", "oneOf"].iter().filter_map(|keyword| schema[keyword].as_array()).flatten();
    let fitting = choices.filter(|choice| choice["type"] != "null" && knows_keys(choice, value));
    if let Some(smallest) = fitting.min_by_key(|choice| choice["required"].as_array().map(Vec::len)) {
        fill(smallest, value);
    }
    for part in schema["allOf"].as_array().into_iter().flatten() {
        fill(part, value);
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(|item| fill(&schema["items"], item)),
        Value::Object(fields) => {
            for name in schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str) {
                fields.entry(name).or_insert_with(|| blank(&schema["properties"][name]));
            }
            fields.iter_mut().for_each(|(name, field)| fill(&schema["properties"][name], field));
        }
        _ => {}
    }
}

fn knows_keys(schema: &Value, value: &Value) -> bool {
    let Some((known, fields)) = schema["properties"].as_object().zip(value.as_object()) else { return true };
    fields.keys().all(|key| known.contains_key(key))
}

fn blank(schema: &Value) -> Value {
    if let Some(first) = ["anyOf", "oneOf", "allOf"].iter().find_map(|keyword| schema[keyword].get(0)) {
        let mut value = blank(first);
        fill(first, &mut value);
        return value;
    }
    schema["enum"].get(0).cloned().unwrap_or_else(|| match (schema["type"].as_str(), schema["format"].as_str()) {
        (Some("string"), Some("date-time")) => json!("2000-01-01T00:00:00Z"),
        (Some("string"), Some("uri")) => json!("http://example.test/"),
        (Some("string"), _) => json!(""),
        (Some("integer" | "number"), _) => json!(0),
        (Some("boolean"), _) => json!(false),
        (Some("array"), _) => json!([]),
        (Some("object"), _) => json!({}),
        _ => Value::Null,
    })
}
