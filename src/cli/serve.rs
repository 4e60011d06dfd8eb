use std::io::IsTerminal;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};
use std::process::ExitCode;

use super::client::Client;
use super::view::{self, say};
use crate::error::{Error, Result};
use crate::serve;
use crate::serve::dashboard::{Addresses, Dashboard, Origin, Token};
use crate::supervisor::{Project, Until};

const USUAL_ADDRESS: SocketAddr = SocketAddr::new(IpAddr::V4(Ipv4Addr::LOCALHOST), 7878);

/// Stay up: serve the dashboard, run tasks and schedules, and review other people's PRs
#[derive(clap::Args)]
pub struct Args {
    /// The address for webhooks, the dashboard and /healthz
    #[arg(long, value_name = "ADDR", default_value_t = USUAL_ADDRESS)]
    listen: SocketAddr,
    /// An address at which a reverse proxy offers the dashboard, such as https://rolegate.example.org
    #[arg(long = "origin", value_name = "URL")]
    origins: Vec<Origin>,
    /// Print the link that signs a browser in to the dashboard, and start nothing
    #[arg(long)]
    link: bool,
}

impl Args {
    pub async fn run(self, project: Project) -> Result<ExitCode> {
        let token = Token::of(&project.repo)?;
        if self.link {
            view::print(&token.link(&self.addresses_to_link(&project)));
            return Ok(ExitCode::SUCCESS);
        }
        Client::with(project, async |client| self.serve(client, token).await).await
    }

    /// The running server's, unless the user names others, as for a tunnel.
    fn addresses_to_link(self, project: &Project) -> Addresses {
        let named = Addresses { listen: self.listen, origins: self.origins };
        let is_usual = named.listen == USUAL_ADDRESS && named.origins.is_empty();
        Addresses::announced(&project.repo).filter(|_| is_usual).unwrap_or(named)
    }

    async fn serve(self, client: &mut Client, token: Token) -> Result<ExitCode> {
        (client.is_watched, client.is_server) = (false, true);
        let next = "Choose another address with --listen.";
        let unusable = |error| Error::wrong(format!("Could not listen on {}: {error}.", self.listen), next);
        let routes = serve::routes(client.session.clone())?;
        client.session.preflight(Until::Serving).await?;
        let listener = tokio::net::TcpListener::bind(self.listen).await.map_err(unusable)?;
        let addresses = Addresses { listen: listener.local_addr().map_err(unusable)?, origins: self.origins };
        let _announcement = addresses.announce(&client.session.project().repo)?;
        view::print(&format!("Listening on http://{}", addresses.listen));
        view::print(&link_notice(&token, &addresses));
        let dashboard = Dashboard::new(client.session.clone(), token);
        tokio::select! {
            served = axum::serve(listener, routes.merge(dashboard.routes(addresses))) => served.map_err(unusable)?,
            kept = dashboard.keep_current() => kept?,
            followed = client.follow(Until::Serving) => followed?,
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Output that is not a terminal may be a log, which must not hold the token.
fn link_notice(token: &Token, addresses: &Addresses) -> String {
    if std::io::stdout().is_terminal() {
        return say!("The dashboard is at {link}", "仪表盘地址：{link}", link = token.link(addresses));
    }
    say!(
        "For the dashboard's link, run `rolegate serve --link`.",
        "要获取仪表盘的链接，请运行 `rolegate serve --link`。"
    )
}
