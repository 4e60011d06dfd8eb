//! Any agent that speaks the Agent Client Protocol.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use agent_client_protocol::schema::ProtocolVersion;
use agent_client_protocol::v1::ConnectionTo;
use agent_client_protocol::v1::schema::{
    ContentBlock, ImageContent, InitializeRequest, LoadSessionRequest, McpServer, McpServerStdio, NewSessionRequest,
    PermissionOptionKind, PromptRequest, RequestPermissionOutcome, RequestPermissionRequest, RequestPermissionResponse,
    SelectedPermissionOutcome, SessionId, SessionNotification, SessionUpdate, StopReason, TextContent, ToolKind,
};
use agent_client_protocol::{Agent, ByteStreams, Client, Error, on_receive_notification, on_receive_request};
use async_trait::async_trait;
use tokio_util::compat::{TokioAsyncReadCompatExt, TokioAsyncWriteCompatExt};

use super::driver::{Driver, NO_RESULT, ProgramError, RunSpec};
use crate::agent::external::event::{Event, Events};
use crate::agent::external::mcp::SERVER;
use crate::error::AgentError;
use crate::sandbox::{Launch, Process, TOOL_BRIDGE, paths};

pub struct Acp;

#[async_trait]
impl Driver for Acp {
    fn launch(&self, run: &RunSpec) -> Launch {
        Launch { env: run.provider_variables(), ..Launch::default() }
    }

    async fn converse(&self, run: &RunSpec, process: &mut Process, events: &Events) -> Result<(), ProgramError> {
        let [command, argument] = TOOL_BRIDGE;
        let server = McpServer::Stdio(McpServerStdio::new(SERVER, command).args(vec![argument.to_owned()]));
        converse(run, process, events, vec![server]).await
    }
}

pub async fn converse(
    run: &RunSpec,
    process: &mut Process,
    events: &Events,
    servers: Vec<McpServer>,
) -> Result<(), ProgramError> {
    let input = process.input.take().ok_or(NO_RESULT)?;
    // The protocol's library must own its pipes.
    let (mut near, far) = tokio::io::duplex(1 << 16);
    let output = &mut process.output;
    let pump = async move {
        let _ = tokio::io::copy(output, &mut near).await;
        drop(near);
        std::future::pending().await
    };
    // Until the prompt is sent, updates only replay the conversation.
    let is_live = Arc::new(AtomicBool::new(false));
    let (updates, permissions, has_prompt) = (events.clone(), events.clone(), Arc::clone(&is_live));
    let client = Client
        .v1()
        .on_receive_notification(
            async move |notification: SessionNotification, _| {
                updates.send(event_of(notification.update, has_prompt.load(Ordering::Relaxed)));
                Ok(())
            },
            on_receive_notification!(),
        )
        .on_receive_request(
            async move |request: RequestPermissionRequest, responder, _| {
                responder.respond(decide(&request, &permissions))
            },
            on_receive_request!(),
        )
        .connect_with(ByteStreams::new(input.compat_write(), far.compat()), async |agent: ConnectionTo<Agent>| {
            let (session, prompt) = open_session(&agent, run, events, servers).await?;
            is_live.store(true, Ordering::Relaxed);
            let prompt = PromptRequest::new(session, prompt);
            Ok(agent.send_request(prompt).block_task().await?.stop_reason)
        });
    let ended = tokio::select! {
        ended = client => ended?,
        never = pump => never,
    };
    match ended {
        StopReason::EndTurn => Ok(()),
        reason => Err(ProgramError::Other(AgentError::TurnStopped { reason: format!("{reason:?}") })),
    }
}

/// The session, and the prompt for it.
async fn open_session(
    agent: &ConnectionTo<Agent>,
    run: &RunSpec,
    events: &Events,
    servers: Vec<McpServer>,
) -> Result<(SessionId, Vec<ContentBlock>), Error> {
    let greeting = agent.send_request(InitializeRequest::new(ProtocolVersion::V1)).block_task().await?;
    let prompt = |text: String| {
        let images = run.images.iter().filter(|_| greeting.agent_capabilities.prompt_capabilities.image);
        let images = images.map(|image| ContentBlock::Image(ImageContent::new(&*image.data, image.media_type())));
        [ContentBlock::Text(TextContent::new(text))].into_iter().chain(images).collect()
    };
    if let Some(session) = &run.session {
        let load = LoadSessionRequest::new(session.clone(), paths::WORK).mcp_servers(servers);
        agent.send_request(load).block_task().await?;
        return Ok((session.clone().into(), prompt(run.prompt.clone())));
    }
    let new = agent.send_request(NewSessionRequest::new(paths::WORK).mcp_servers(servers)).block_task().await?;
    if greeting.agent_capabilities.load_session {
        events.send(Event::Session(new.session_id.to_string()));
    }
    Ok((new.session_id, prompt(format!("{}\n\n{}", run.instructions(), run.prompt))))
}

fn event_of(update: SessionUpdate, is_live: bool) -> Event {
    match update {
        SessionUpdate::AgentMessageChunk(chunk) if is_live => match chunk.content {
            ContentBlock::Text(content) => Event::Words(content.text),
            _ => Event::Progress,
        },
        _ => Event::Progress,
    }
}

/// Allows only what may be a call over MCP, which the gate then checks. The agent's own tools have other kinds.
fn decide(request: &RequestPermissionRequest, events: &Events) -> RequestPermissionResponse {
    let wanted = match request.tool_call.fields.kind {
        None | Some(ToolKind::Other | ToolKind::Think) => PermissionOptionKind::AllowOnce,
        Some(kind) => {
            events.send(Event::ToolRefused(format!("{kind:?}").to_lowercase()));
            PermissionOptionKind::RejectOnce
        }
    };
    let option = request.options.iter().find(|option| option.kind == wanted);
    RequestPermissionResponse::new(option.map_or(RequestPermissionOutcome::Cancelled, |option| {
        RequestPermissionOutcome::Selected(SelectedPermissionOutcome::new(option.option_id.clone()))
    }))
}
