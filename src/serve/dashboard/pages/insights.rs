//! Charts of spend, of time in each state, and of each lens's record. They are SVG, which needs no inline style.

use std::sync::PoisonError;

use jiff::civil::Date;
use jiff::{SignedDuration, ZonedDateTime};
use maud::{Markup, Render, html};

use super::{Page, PageRequest};
use crate::error::Result;
use crate::serve::dashboard::html::{counted, empty, spend};
use crate::serve::dashboard::status_times::StatusTimes;
use crate::store::findings::{Findings, Score};
use crate::workflow::{Actor, Spend, Subtotal};

const DAYS_SHOWN: usize = 14;
const ROLES: [Actor; 3] = [Actor::Pm, Actor::Developer, Actor::Reviewer];

/// One bar: its label, the class and size of each part, and its figure in words.
struct Bar {
    label: String,
    parts: Vec<(String, u64)>,
    figure: Markup,
}

pub(super) fn page(request: &PageRequest<'_>) -> Result<Page> {
    let mut times = request.dashboard.status_times.lock().unwrap_or_else(PoisonError::into_inner);
    times.catch_up(&request.store)?;
    let lenses = Findings::open(&request.project.repo.private_dir())?.scores()?.lenses;
    let subtotals = request.store.subtotals(Date::MIN..=Date::MAX)?;
    let total = spend(subtotals.iter().map(|subtotal| subtotal.spend).sum());
    let body = html! {
        div.heading { h1 { "Insights" } }
        div #insights data-live {
            (chart("Spend", html! { "Tokens a day. In all: " (total) },
                &ROLES.map(|role| role.to_string()), &days(&subtotals)))
            (chart("Time in each state", "The median for a task", &[], &medians(&times)))
            (chart("Lenses", "Findings, and how you marked them", &["useful", "wrong", "unmarked"].map(String::from),
                &Vec::from_iter(lenses.iter().map(lens))))
        }
    };
    Ok(Page { title: "Insights".into(), section: "Insights", body })
}

/// From today back, but not past the first day with any spend.
fn days(subtotals: &[Subtotal]) -> Vec<Bar> {
    let spent = Spend::by(subtotals, |subtotal| (subtotal.day, subtotal.role));
    let days = std::iter::successors(Some(ZonedDateTime::now().date()), |day| day.yesterday().ok());
    let days = days.take(DAYS_SHOWN).take_while(|day| spent.keys().next().is_some_and(|(first, _)| day >= first));
    let bar = |day: Date| {
        let by_role = spent.iter().filter(|((other, _), _)| *other == day);
        Bar {
            label: day.strftime("%a %-d %b").to_string(),
            figure: spend(by_role.clone().map(|(_, spend)| *spend).sum()),
            parts: by_role.map(|((_, role), spend)| (role.to_string(), spend.tokens())).collect(),
        }
    };
    days.map(bar).collect()
}

fn medians(times: &StatusTimes) -> Vec<Bar> {
    let bars = times.medians().into_iter().map(|(status, median, tasks)| {
        let millis = u64::try_from(median.as_millis()).unwrap_or(0);
        let rounded = SignedDuration::from_secs(median.as_secs());
        let time = if rounded.is_positive() { format!("{rounded:#}") } else { "under 1s".into() };
        let figure = html! { (time) " · " (counted(tasks, "task")) };
        Bar { label: status.to_string(), parts: vec![(status.to_string(), millis)], figure }
    });
    bars.collect()
}

fn lens(Score { name, raised, useful, wrong }: &Score) -> Bar {
    let parts = [("useful", *useful), ("wrong", *wrong), ("unmarked", raised - useful - wrong)];
    Bar {
        label: name.clone(),
        parts: parts.map(|(class, count)| (class.to_owned(), count.into())).into(),
        figure: html! { (raised) " raised · " (useful) " useful · " (wrong) " wrong" },
    }
}

fn chart(title: &str, unit: impl Render, legend: &[String], bars: &[Bar]) -> Markup {
    let longest = bars.iter().map(|bar| bar.parts.iter().map(|(_, size)| size).sum::<u64>()).max().unwrap_or(0);
    let share = |size: u64| format!("{:.2}%", 100.0 * size as f64 / longest.max(1) as f64);
    let start = |bar: &Bar, index| bar.parts.iter().take(index).map(|(_, size)| size).sum();
    html! {
        section.card {
            header {
                h2 { (title) } span.meta.grow { (unit) }
                @for name in legend { span class={ "key " (name) } { (name) } }
            }
            @if bars.is_empty() { (empty("There is nothing to show yet.")) }
            dl.chart {
                @for bar in bars {
                    dt { (bar.label) }
                    dd.bar {
                        svg width="100%" height="14" aria-hidden="true" {
                            @for (index, (class, size)) in bar.parts.iter().enumerate() {
                                rect class=(class) x=(share(start(bar, index))) width=(share(*size)) height="14" {}
                            }
                        }
                    }
                    dd.figure { (bar.figure) }
                }
            }
        }
    }
}
