//! One request for a page: what it asks for, and what there is to read.

use std::collections::BTreeMap;
use std::ops::Range;
use std::str::FromStr;

use axum::http::Uri;
use maud::{Markup, html};
use url::form_urlencoded;

use crate::config::say;
use crate::error::{Error, Result};
use crate::serve::dashboard::Dashboard;
use crate::store::Store;
use crate::supervisor::Project;
use crate::workflow::{Task, TaskId};

pub struct PageRequest<'a> {
    pub dashboard: &'a Dashboard,
    pub project: &'a Project,
    pub store: Store,
    task: Option<TaskId>,
    path: &'a str,
    query: BTreeMap<String, String>,
}

impl<'a> PageRequest<'a> {
    pub fn new(dashboard: &'a Dashboard, task: Option<TaskId>, uri: &'a Uri) -> Result<Self> {
        let query = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes()).into_owned().collect();
        let (project, path) = (dashboard.session.project(), uri.path().trim_start_matches('/'));
        Ok(Self { dashboard, project, store: project.store()?, task, path, query })
    }

    pub fn task(&self) -> Result<Task> {
        self.store.task(self.task.ok_or_else(|| Error::bug("This page's path names no task."))?)
    }

    pub fn parameter<T: FromStr>(&self, name: &str) -> Option<T> {
        self.query.get(name)?.parse().ok()
    }

    /// This page's address, with some parameters changed.
    pub fn url(&self, changes: &[(&str, &str)]) -> String {
        let mut query: BTreeMap<_, _> = self.query.iter().map(|(name, value)| (&**name, &**value)).collect();
        query.extend(changes.iter().copied());
        format!("{}?{}", self.path, form_urlencoded::Serializer::new(String::new()).extend_pairs(query).finish())
    }

    /// The positions of the items to show, and the links to the other pages.
    pub fn paged(&self, items: usize, per_page: usize) -> (Range<usize>, Markup) {
        let (index, pager) = self.pager(items.div_ceil(per_page), 0, &[]);
        (index * per_page..items.min((index + 1) * per_page), pager)
    }

    /// The index of the page that was asked for, or else `default`, and links to the others, which add `carried`.
    pub fn pager(&self, pages: usize, default: usize, carried: &[(&str, &str)]) -> (usize, Markup) {
        let number = self.parameter("page").unwrap_or(default + 1).clamp(1, pages.max(1));
        let link = |name: String, to: usize| {
            let url = self.url(&[carried, &[("page", &to.to_string())]].concat());
            html! { a.button href=(url) { (name) } }
        };
        let pager = html! {
            @if pages > 1 {
                nav.pager aria-label=(say!("Pages", "分页")) {
                    @if number > 1 {
                        (link(say!("First", "首页"), 1)) (link(say!("Previous", "上一页"), number - 1))
                    }
                    span { (say!("Page {number} of {pages}", "第 {number} 页，共 {pages} 页")) }
                    @if number < pages {
                        (link(say!("Next", "下一页"), number + 1)) (link(say!("Last", "末页"), pages))
                    }
                }
            }
        };
        (number - 1, pager)
    }
}
