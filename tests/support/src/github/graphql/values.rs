//! What a field can resolve to.

use serde_json::{Value, json};

#[derive(Clone)]
pub enum Node {
    Query,
    Mutation,
    Repository,
    Pr(usize),
    Branch(String),
    Commit(String),
    /// The checks and the statuses of a commit.
    Rollup(String),
    /// A commit, and the id of a check run on it.
    CheckRun(String, u64),
    /// A commit, and the id of a status on it.
    Status(String, u64),
    Post(u64),
    /// By the id of its first comment.
    Thread(u64),
    Queue,
    /// An object whose fields are all known. It names its type where the schema leaves a choice.
    Plain(Option<&'static str>, Vec<(&'static str, Found)>),
}

#[derive(Clone)]
pub enum Found {
    Leaf(Value),
    Object(Node),
    List(Vec<Found>),
    /// All that it has, and the most that a page holds.
    Connection(Vec<Found>, usize),
}

pub enum Failure {
    /// The schema has the field, and the fake does not.
    Lacking,
    NotFound(String),
    Forbidden(String),
    Unprocessable(String),
}

impl Failure {
    /// It starts with GitHub's type of error, since the executor carries only a message.
    pub fn message(self, field: &str) -> String {
        match self {
            Self::Lacking => format!("the fake lacks {field}"),
            Self::NotFound(what) => format!("NOT_FOUND: Could not resolve to {what}."),
            Self::Forbidden(words) => format!("FORBIDDEN: {words}"),
            Self::Unprocessable(words) => format!("UNPROCESSABLE: {words}"),
        }
    }
}

pub fn no_node(id: &Value) -> String {
    format!("a node with the global id of '{}'", id.as_str().unwrap_or_default())
}

pub const NULL: Found = Found::Leaf(Value::Null);

pub fn leaf(value: impl Into<Value>) -> Found {
    Found::Leaf(value.into())
}

pub fn time(time: impl Into<Option<jiff::Timestamp>>) -> Found {
    leaf(time.into().map(|time| time.to_string()))
}

pub fn plain(fields: impl IntoIterator<Item = (&'static str, Found)>) -> Found {
    Found::Object(Node::Plain(None, fields.into_iter().collect()))
}

pub fn connection(nodes: impl IntoIterator<Item = Node>) -> Found {
    Found::Connection(nodes.into_iter().map(Found::Object).collect(), usize::MAX)
}

pub fn commit(oid: Option<&String>) -> Found {
    oid.map_or(NULL, |oid| Found::Object(Node::Commit(oid.clone())))
}

/// Unlike REST, GraphQL gives an App's login without `[bot]` (cli/cli's api/queries_issue.go).
pub fn actor(login: &str) -> Found {
    let (kind, login) = login.strip_suffix("[bot]").map_or(("User", login), |name| ("Bot", name));
    Found::Object(Node::Plain(Some(kind), vec![("login", leaf(login))]))
}

impl Found {
    /// Makes of a connection the page that the arguments ask for. A cursor is a place in the list.
    pub fn page(self, arguments: &Value) -> Self {
        let Self::Connection(all, most) = self else { return self };
        let cursor = |name: &str| arguments[name].as_str().and_then(|cursor| cursor.parse::<usize>().ok());
        let count = |name: &str| arguments[name].as_u64().map(|count| most.min(count as usize));
        let mut end = cursor("before").unwrap_or(all.len()).min(all.len());
        let mut start = cursor("after").map_or(0, |place| place + 1).min(end);
        end = count("first").map_or(end, |count| end.min(start + count));
        start = count("last").map_or(start, |count| start.max(end.saturating_sub(count)));
        let cursor = |place: Option<usize>| Self::Leaf(json!(place.map(|place| place.to_string())));
        let info = plain([
            ("hasNextPage", leaf(end < all.len())),
            ("hasPreviousPage", leaf(start > 0)),
            ("startCursor", cursor((start..end).next())),
            ("endCursor", cursor((start..end).next_back())),
        ]);
        let edges = (start..end).map(|place| plain([("cursor", cursor(Some(place))), ("node", all[place].clone())]));
        plain([
            ("totalCount", leaf(all.len())),
            ("pageInfo", info),
            ("edges", Self::List(edges.collect())),
            ("nodes", Self::List(all[start..end].to_vec())),
        ])
    }
}
