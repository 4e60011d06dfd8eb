//! The board, the PR pages and the chat, in a browser.
//!
//! Pages are rendered here from the store. Each button posts one command, and the script keeps a page current.

mod actions;
mod addresses;
mod attachments;
mod cautions;
mod guard;
mod html;
mod live;
mod pages;
mod status_times;
mod token;
mod trials;

use std::sync::{Arc, Mutex};

use axum::http::header::CONTENT_TYPE;
use axum::{Router, routing};
use tokio::sync::{broadcast, watch};

pub use addresses::{Addresses, Origin};
pub use token::Token;

use crate::roles::Signal;
use crate::supervisor::Session;
use crate::workflow::Activities;

const SCRIPT: &str = "text/javascript; charset=utf-8";
const STYLE: &str =
    concat!(include_str!("assets/base.css"), include_str!("assets/task.css"), include_str!("assets/board.css"));
const ASSETS: &[(&str, &str, &str)] = &[
    ("/style.css", "text/css; charset=utf-8", STYLE),
    ("/script.js", SCRIPT, include_str!("assets/script.js")),
    ("/dom.js", SCRIPT, include_str!("assets/dom.js")),
    ("/activity.js", SCRIPT, include_str!("assets/activity.js")),
    ("/commit.js", SCRIPT, include_str!("assets/commit.js")),
    ("/drafts.js", SCRIPT, include_str!("assets/drafts.js")),
    ("/forms.js", SCRIPT, include_str!("assets/forms.js")),
    ("/fragments.js", SCRIPT, include_str!("assets/fragments.js")),
    ("/live.js", SCRIPT, include_str!("assets/live.js")),
    ("/patch.js", SCRIPT, include_str!("assets/patch.js")),
    ("/presses.js", SCRIPT, include_str!("assets/presses.js")),
    ("/times.js", SCRIPT, include_str!("assets/times.js")),
    ("/uploads.js", SCRIPT, include_str!("assets/uploads.js")),
    ("/chat.js", SCRIPT, include_str!("assets/chat.js")),
    ("/comments.js", SCRIPT, include_str!("assets/comments.js")),
    ("/diff.js", SCRIPT, include_str!("assets/diff.js")),
    ("/icon.svg", "image/svg+xml", include_str!("assets/icon.svg")),
];

pub struct Dashboard {
    session: Arc<Session>,
    token: Token,
    signals: broadcast::Sender<Signal>,
    activities: watch::Sender<Activities>,
    trials: trials::Trials,
    status_times: Mutex<status_times::StatusTimes>,
    chat_history: Mutex<pages::History>,
    cautions: cautions::Cautions,
    /// The PM's, as far as it has arrived, for a page that opens meanwhile.
    reply: watch::Sender<String>,
}

impl Dashboard {
    pub fn new(session: Arc<Session>, token: Token) -> Arc<Self> {
        Arc::new(Self {
            session,
            token,
            activities: watch::Sender::default(),
            trials: trials::Trials::default(),
            signals: broadcast::Sender::new(live::BACKLOG),
            status_times: Mutex::default(),
            chat_history: Mutex::default(),
            cautions: cautions::Cautions::default(),
            reply: watch::Sender::default(),
        })
    }

    /// A fallback, so it guards each path that the router that it is merged with leaves open.
    pub fn routes(self: &Arc<Self>, addresses: Addresses) -> Router {
        let mut routes = pages::routes()
            .merge(actions::routes())
            .merge(attachments::routes())
            .route("/tasks/{task}/edits", routing::get(pages::task::edits::notice))
            .route("/news", routing::get(live::stream));
        for &(path, kind, content) in ASSETS {
            routes = routes.route(path, routing::get(([(CONTENT_TYPE, kind)], content)));
        }
        guard::around(routes.with_state(self.clone()), self.token.clone(), addresses)
    }
}
