use std::net::SocketAddr;
use std::process::ExitCode;

use super::view;
use super::work::Terminal;
use crate::error::{Error, Result};
use crate::serve;
use crate::supervisor::{Project, Until};

/// Stay up: run tasks and schedules, and review other people's PRs
#[derive(clap::Args)]
pub struct Args {
    /// The address for webhooks, the dashboard and /healthz
    #[arg(long, value_name = "ADDR", default_value = "127.0.0.1:7878")]
    listen: SocketAddr,
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        Terminal::with(Project::here()?, async |terminal| self.serve(terminal).await).await
    }

    async fn serve(self, terminal: &mut Terminal) -> Result<ExitCode> {
        let unusable = |error| {
            Error::wrong(
                format!("Could not listen on {}: {error}.", self.listen),
                "Choose another address with --listen.",
            )
        };
        let routes = serve::routes(terminal.session.clone())?;
        terminal.session.preflight(Until::Serving).await?;
        let listener = tokio::net::TcpListener::bind(self.listen).await.map_err(unusable)?;
        view::print(&format!("Listening on http://{}", listener.local_addr().map_err(unusable)?));
        tokio::select! {
            served = axum::serve(listener, routes) => served.map_err(unusable)?,
            followed = terminal.follow(Until::Serving) => followed?,
        }
        Ok(ExitCode::SUCCESS)
    }
}
