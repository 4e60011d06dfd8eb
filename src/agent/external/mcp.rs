//! A role's tools, served over MCP. Each call goes to the run, and so through the gate.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, ListToolsResult, PaginatedRequestParams,
    ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use tokio::io::AsyncReadExt;
use tokio::net::UnixListener;

use super::event::{Events, Output};
use crate::agent::ToolSpec;
use crate::sandbox;

/// The name that agents know the server by.
pub const SERVER: &str = "rolegate";
/// The most that is read from one client, which bounds what a line without end can cost.
const MAX_READ: u64 = 64 << 20;

#[derive(Clone)]
struct Server {
    tools: Arc<[Tool]>,
    events: Events,
}

pub async fn serve(listener: UnixListener, offered: Vec<ToolSpec>, events: Events) {
    let tool = |spec: ToolSpec| Tool::new(spec.name, spec.description, rmcp::model::object(spec.schema));
    let server = Server { tools: offered.into_iter().map(tool).collect(), events };
    let serve = move |stream: tokio::net::UnixStream| {
        let (server, (read, write)) = (server.clone(), stream.into_split());
        async move {
            if let Ok(running) = server.serve((read.take(MAX_READ), write)).await {
                let _ = running.waiting().await;
            }
        }
    };
    sandbox::serve_connections(listener, serve).await;
}

impl ServerHandler for Server {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(self.tools.to_vec()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let Output { text, images, failed } =
            self.events.call(&request.name, request.arguments.unwrap_or_default().into()).await;
        let images = images.iter().map(|image| ContentBlock::image(&*image.data, image.media_type()));
        let content = [ContentBlock::text(text)].into_iter().chain(images).collect();
        Ok(if failed { CallToolResult::error(content) } else { CallToolResult::success(content) }.into())
    }
}
