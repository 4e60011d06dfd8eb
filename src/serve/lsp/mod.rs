//! Findings as diagnostics, in any editor.

mod actions;
mod editor;
mod findings;
mod jobs;
mod server;

use gen_lsp_types::TextDocumentSyncKind;
use lsp_server::{Connection, Message, Response};
use serde_json::json;
use strum::VariantNames;
use tokio::sync::mpsc;

use self::actions::Command;
use self::editor::Editor;
use self::server::Server;
use crate::error::{Error, Result};

/// Serves an editor on standard input and output, until it leaves.
pub async fn serve() -> Result<()> {
    let (connection, _threads) = Connection::stdio();
    let no_editor = |error| {
        let next = "`rolegate lsp` is for an editor to start. `rolegate manual integrations` shows how.";
        Error::wrong(format!("No editor began a session: {error}."), next)
    };
    let (id, initialize) = connection.initialize_start().map_err(no_editor)?;
    let capabilities = json!({
        "capabilities": {
            "textDocumentSync": {"openClose": true, "change": TextDocumentSyncKind::Full, "save": true},
            "codeActionProvider": true,
            "executeCommandProvider": {"commands": Command::VARIANTS},
        },
        "serverInfo": {"name": "rolegate", "version": env!("CARGO_PKG_VERSION")},
    });
    connection.initialize_finish(id, capabilities).map_err(no_editor)?;

    let (receiver, editor) = (connection.receiver.clone(), Editor(connection.into()));
    let (forward, mut messages) = mpsc::unbounded_channel();
    std::thread::spawn(move || receiver.into_iter().try_for_each(|message| forward.send(message).map_err(drop)));
    let mut server = Server::new(editor.clone(), &initialize);
    loop {
        tokio::select! {
            Some((job, outcome)) = server.jobs.next() => server.on_finished(job, outcome),
            message = messages.recv() => match message {
                Some(Message::Request(request)) => {
                    let answer = server.on_request(&request.method, &request.params);
                    editor.send(Response { id: request.id, response_result: answer });
                }
                Some(Message::Notification(notification)) => server.on_notification(&notification.method, &notification.params),
                Some(Message::Response(_)) => {}
                // The library stops reading at `exit`.
                None => return Ok(()),
            },
        }
    }
}
