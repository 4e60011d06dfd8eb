//! Findings as diagnostics, in any editor.

mod actions;
mod editor;
mod findings;
mod jobs;
mod server;

use gen_lsp_types::{
    ExecuteCommandOptions, InitializeResult, ServerCapabilities, ServerInfo, TextDocumentSyncKind,
    TextDocumentSyncOptions,
};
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
        let next = "`rolegate lsp` is for an editor to start. docs/integrations.md shows how.";
        Error::wrong(format!("No editor began a session: {error}."), next)
    };
    let (id, initialize) = connection.initialize_start().map_err(no_editor)?;
    connection.initialize_finish(id, json!(capabilities())).map_err(no_editor)?;

    let Connection { sender, receiver } = connection;
    // An editor that has gone also closes the input, which ends the loop.
    let editor = Editor::new(move |message| drop(sender.send(message)));
    let (forward, mut messages) = mpsc::unbounded_channel();
    std::thread::spawn(move || receiver.into_iter().try_for_each(|message| forward.send(message).map_err(drop)));
    let mut server = Server::new(editor.clone(), &initialize);
    loop {
        tokio::select! {
            Some(finished) = server.jobs.next() => server.on_finished(finished),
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

fn capabilities() -> InitializeResult {
    let sync = TextDocumentSyncOptions {
        open_close: Some(true),
        change: Some(TextDocumentSyncKind::Full),
        save: Some(true.into()),
        ..TextDocumentSyncOptions::default()
    };
    let commands = Command::VARIANTS.iter().map(ToString::to_string).collect();
    let capabilities = ServerCapabilities {
        text_document_sync: Some(sync.into()),
        code_action_provider: Some(true.into()),
        execute_command_provider: Some(ExecuteCommandOptions { commands, ..ExecuteCommandOptions::default() }),
        ..ServerCapabilities::default()
    };
    let server_info = ServerInfo { name: "rolegate".into(), version: Some(env!("CARGO_PKG_VERSION").into()) };
    InitializeResult { capabilities, server_info: Some(server_info) }
}
