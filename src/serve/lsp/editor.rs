//! Sends messages to the editor.

use std::sync::Arc;

use gen_lsp_types::{Diagnostic, MessageType};
use lsp_server::{Connection, Message, Notification};
use serde_json::json;
use url::Url;

use crate::text;

#[derive(Clone)]
pub struct Editor(pub Arc<Connection>);

impl Editor {
    /// An editor that has gone also closes the input, which ends the session.
    pub fn send(&self, message: impl Into<Message>) {
        let _ = self.0.sender.send(message.into());
    }

    pub fn publish(&self, uri: &Url, diagnostics: Vec<Diagnostic>) {
        let params = json!({"uri": uri, "diagnostics": diagnostics});
        self.send(Notification::new("textDocument/publishDiagnostics".into(), params));
    }

    /// A [`MessageType::Log`] goes to the editor's log, and the rest are shown.
    pub fn show(&self, kind: MessageType, words: &str) {
        let method = if kind == MessageType::Log { "window/logMessage" } else { "window/showMessage" };
        // VS Code turns `[text](command:…)` in a message into a link that runs the command.
        let message = text::for_terminal(&text::one_line(words)).replace("](", "] (");
        self.send(Notification::new(method.into(), json!({"type": kind, "message": message})));
    }
}
