//! Messages as JSON, and back.

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::{Error, Result, WorkerError};

pub fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(message).map_err(Error::bug)
}

pub fn decode<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(unreadable)
}

pub fn to_value(message: impl Serialize) -> Result<Value> {
    serde_json::to_value(message).map_err(Error::bug)
}

pub fn from_value<T: DeserializeOwned>(value: Value) -> Result<T> {
    serde_json::from_value(value).map_err(unreadable)
}

fn unreadable(said: impl ToString) -> Error {
    WorkerError::UnreadableMessage { said: crate::text::excerpt(&said.to_string(), 200) }.into()
}
