//! What a running agent does, as reported by its own output, by its tools and by the relay.

use std::time::Duration;

use serde_json::Value;
use tokio::sync::{mpsc, oneshot};

use crate::agent::Stop;
use crate::agent::reply_info::ReplyInfo;
use crate::files::Image;

pub enum Event {
    /// A sign of life, and nothing more.
    Progress,
    /// The agent's own name for this conversation, by which it can resume it.
    Session(String),
    Words(String),
    Call {
        name: String,
        arguments: Value,
        answer: oneshot::Sender<Output>,
    },
    /// What a plain command printed, as the call that ends its turn, unless it has made that over MCP.
    Printed {
        name: &'static str,
        arguments: Value,
    },
    /// The relay refused a request. A probe only looks around, as agents do when they start.
    RelayRefused {
        what: String,
        is_probe: bool,
    },
    /// The agent asked to use a tool of its own, and was refused.
    ToolRefused(String),
    /// The relay asks before each model call. A sender that is dropped means no.
    MaySpend(oneshot::Sender<()>),
    Spent(ReplyInfo),
    Retrying(String, Duration),
    Warning(String),
    /// The provider refused a request. Should the agent give up now, this is why.
    ProviderRefused(Stop),
    Stop(Stop),
    Finished(Result<(), Stop>),
}

/// A call's result.
pub struct Output {
    pub text: String,
    pub images: Vec<Image>,
    pub failed: bool,
}

impl Output {
    pub fn too_late() -> Self {
        Self { text: "Your turn is over, so this call was not run. Stop now.".into(), images: Vec::new(), failed: true }
    }
}

#[derive(Clone)]
pub struct Events(mpsc::UnboundedSender<Event>);

impl Events {
    pub fn channel() -> (Self, mpsc::UnboundedReceiver<Event>) {
        let (sender, receiver) = mpsc::unbounded_channel();
        (Self(sender), receiver)
    }

    /// Once the run is over, nobody listens.
    pub fn send(&self, event: Event) {
        let _ = self.0.send(event);
    }

    pub async fn call(&self, name: &str, arguments: Value) -> Output {
        let (answer, answered) = oneshot::channel();
        self.send(Event::Call { name: name.to_owned(), arguments, answer });
        answered.await.unwrap_or_else(|_| Output::too_late())
    }

    pub async fn may_spend(&self) -> bool {
        let (answer, answered) = oneshot::channel();
        self.send(Event::MaySpend(answer));
        answered.await.is_ok()
    }
}
