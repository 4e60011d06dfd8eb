//! What stands around every page, and the page for an error.

use std::sync::Arc;

use axum::Extension;
use axum::extract::rejection::PathRejection;
use axum::extract::{Path, State};
use axum::http::{StatusCode, Uri};
use axum::response::{Html, IntoResponse, Response};
use axum::routing::{self, MethodRouter};
use maud::{DOCTYPE, Markup, html};

use super::{Page, PageRequest, SECTIONS, section_name};
use crate::config::say;
use crate::digest;
use crate::error::{Error, Result};
use crate::serve::dashboard::{Dashboard, Token, html};
use crate::text;
use crate::workflow::TaskId;

type Shared = State<Arc<Dashboard>>;
type TaskInPath = Result<Option<Path<TaskId>>, PathRejection>;

pub(super) async fn missing(State(dashboard): Shared, Extension(token): Extension<Token>) -> Response {
    Frame { dashboard, token }.missing()
}

pub(super) fn page(render: fn(&PageRequest<'_>) -> Result<Page>) -> MethodRouter<Arc<Dashboard>> {
    routing::get(move |State(dashboard): Shared, Extension(token), task: TaskInPath, uri: Uri| async move {
        let frame = Frame { dashboard, token };
        let respond = move || {
            let Ok(task) = task.map(|task| task.map(|Path(task)| task)) else { return frame.missing() };
            match PageRequest::new(&frame.dashboard, task, &uri).and_then(|request| render(&request)) {
                Ok(page) => frame.around(page, frame.broken_settings()).into_response(),
                Err(error) => match task.filter(|task| error == task.unknown()) {
                    Some(task) => frame.not_found(say!("There is no task {task}.", "没有任务 {task}。")),
                    None => frame.failed(StatusCode::INTERNAL_SERVER_ERROR, say!("Error", "出错了"), &error),
                },
            }
        };
        tokio::task::spawn_blocking(respond).await.map_err(|_| StatusCode::INTERNAL_SERVER_ERROR)
    })
}

struct Frame {
    dashboard: Arc<Dashboard>,
    token: Token,
}

impl Frame {
    fn missing(&self) -> Response {
        self.not_found(say!("There is no such page.", "没有这个页面。"))
    }

    fn not_found(&self, cause: String) -> Response {
        let next = say!("The board lists what there is.", "看板列出了现有的内容。");
        self.failed(StatusCode::NOT_FOUND, say!("Not found", "未找到"), &Error::wrong(cause, next))
    }

    /// An open page whose update fails shows the words of `#failure`.
    fn failed(&self, status: StatusCode, title: String, error: &Error) -> Response {
        let body = html! { div #failure data-live { (html::error(error)) } };
        (status, self.around(Page { title, section: "", body }, None)).into_response()
    }

    /// Most pages can be drawn without the settings, but no work goes on.
    fn broken_settings(&self) -> Option<Error> {
        self.dashboard.session.project().limits().err()
    }

    fn around(&self, Page { title, section, body }: Page, broken_settings: Option<Error>) -> Html<String> {
        let root = self.dashboard.session.project().repo.root();
        let repository = root.file_name().unwrap_or_default().to_string_lossy();
        // Repositories take turns on one port, and so share the browser's storage.
        let storage_name = digest::short(root.as_os_str().as_encoded_bytes(), 8);
        let markup = html! {
            (DOCTYPE)
            html lang=(say!("en", "zh-Hans")) data-repository=(storage_name) {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    base href=(self.token.root());
                    title { (title) " · " (repository) }
                    link rel="icon" href="icon.svg";
                    link rel="stylesheet" href="style.css";
                    script type="module" src="script.js" {}
                    (script_words())
                }
                body {
                    header.top {
                        a.brand href="." {
                            img src="icon.svg" alt="" width="22" height="22"; "rolegate" span { (repository) }
                        }
                        nav aria-label=(say!("Sections", "栏目")) {
                            @for (name, url) in SECTIONS {
                                a href=(url) aria-current=[(name == section).then_some("page")] { (section_name(name)) }
                            }
                        }
                    }
                    (banners())
                    noscript {
                        p.notice.warn {
                            (say!("The buttons and live updates need JavaScript.", "按钮和实时更新需要 JavaScript。"))
                        }
                    }
                    main {
                        div #settings data-live { @if let Some(error) = &broken_settings { (html::error(error)) } }
                        (body)
                    }
                }
            }
        };
        // In one place for the whole page: no character in it can reorder what the user reads.
        Html(text::for_terminal(&markup.into_string()))
    }
}

/// The script fills each one's `span`, and shows it.
fn banners() -> Markup {
    let dismiss = html! { button type="button" data-dismiss { (say!("Dismiss", "关闭")) } };
    html! {
        div.banners role="status" {
            p #offline hidden { strong { (say!("This page is not being updated.", "此页面已停止更新。")) } span {} }
            p #refusal hidden { span {} (dismiss) }
            p #unsent hidden {
                strong { (say!("The task has moved on, and this text was not sent:", "任务已有变化，这段文字没有发出：")) }
                span {} (dismiss)
            }
        }
    }
}

fn script_words() -> Markup {
    let no_answer =
        say!("rolegate does not answer. Check that it is running.", "rolegate 没有响应。请检查它是否在运行。");
    let not_uploaded = say!(
        "It could not be uploaded. Check that it is a file, and that rolegate is running.",
        "无法上传。请确认它是文件，并且 rolegate 正在运行。"
    );
    let not_attached = say!(
        "The file was not attached. Drop or paste it on a form that has an Attach button.",
        "文件没有添加。请把它拖到或粘贴到带有“添加附件”按钮的表单里。"
    );
    html! {
        meta name="not-attached" content=(not_attached);
        meta name="no-answer" content=(no_answer);
        meta name="not-uploaded" content=(not_uploaded);
        meta name="just-now" content=(say!("just now", "刚刚"));
        meta name="soon" content=(say!("in under a minute", "不到 1 分钟后"));
    }
}
