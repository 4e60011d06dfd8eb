//! The notice of an edit by hand. Looking for one may start a sandbox, so it is no part of a page's updates.

use std::sync::Arc;

use axum::extract::{Path, State};
use axum::response::Html;
use maud::{Markup, html};

use super::decision::button;
use crate::config::{language, say};
use crate::error::Result;
use crate::messages::buttons;
use crate::serve::dashboard::Dashboard;
use crate::serve::dashboard::html::{error, task_url};
use crate::store::Scope;
use crate::supervisor::Project;
use crate::text;
use crate::workflow::{Task, TaskId};

/// Where the script puts the notice. It asks again once the id differs.
pub(super) fn placeholder(task: &Task) -> Markup {
    html! {
        div #edits data-live {
            @if task.is_idle() && task.waits_for_user() {
                div id={ "edits-" (task.since.as_millisecond()) } data-client
                    data-fragment={ (task_url(task.id)) "/edits" } {}
            }
        }
    }
}

pub async fn notice(State(dashboard): State<Arc<Dashboard>>, Path(task): Path<TaskId>) -> Html<String> {
    let markup = look(dashboard.session.project(), task).await.unwrap_or_else(|why| error(&why));
    Html(text::for_terminal(&markup.into_string()))
}

async fn look(project: &Project, id: TaskId) -> Result<Markup> {
    let state = project.store()?.state(Scope::One(id))?;
    // The frame already says what is wrong with the settings.
    let (task, Ok(context)) = (state.task(id)?, project.context(&state.repo_state)) else { return Ok(html! {}) };
    let work = context.unsubmitted(task).await?.filter(|work| !work.edited.is_empty());
    Ok(html! {
        @if let Some(work) = work {
            div.notice.warn.with-buttons {
                p.grow { (buttons::unsubmitted_work(task, &work.edited, language())) }
                (take_in(task))
            }
        }
    })
}

pub(super) fn take_in(task: &Task) -> Markup {
    html! { @if task.takes_edits() && task.waits_for_user() { (button(task, "take_in", say!("Take it in", "接收修改"))) } }
}
