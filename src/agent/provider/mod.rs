//! Calls a model on any provider.

mod api;
mod client;
mod endpoint;
mod explain;
mod fault;
mod forward;
mod layout;
mod listing;
mod model;
mod ollama;
mod options;
mod request;
mod stream;
mod transport;
mod usage_guard;
mod workaround;

pub use api::Api;
pub use endpoint::Endpoint;
pub use explain::CallError;
pub use forward::{Forwarded, Outgoing};
pub use listing::Listing;
pub use model::Model;
pub use ollama::installed_models;
pub use request::Prompt;
pub use stream::{Answer, Incomplete};
