//! A task's records, oldest first.

use maud::{Markup, html};

use super::{Page, PageRequest, with_tabs};
use crate::config::{language, say};
use crate::error::Result;
use crate::messages::{self, Tone};
use crate::serve::dashboard::html::{record, spend, time};
use crate::workflow::{Event, Record, Spend};

const STEPS_PER_PAGE: usize = 200;

pub fn page(request: &PageRequest<'_>) -> Result<Page> {
    let task = request.task()?;
    let mut records = request.store.records_of(task.id)?;
    // An intent is there for a crash, and the next record says what came of it.
    let newest = records.last().map(|record| record.seq);
    records.retain(|record| !matches!(record.event, Event::Intended { .. }) || Some(record.seq) == newest);
    let is_same_run = |one: &Record, next: &Record| one.actor == next.actor && spent(one).and(spent(next)).is_some();
    let steps: Vec<_> = records.chunk_by(is_same_run).collect();
    let (shown, pager) = request.paged(steps.len(), STEPS_PER_PAGE);
    let content =
        html! { div #timeline data-live { ol.timeline { @for run in &steps[shown] { (step(run)) } } (pager) } };
    Ok(with_tabs(request, &task, "Timeline", content))
}

/// One record, or a run of model calls.
fn step(run: &[Record]) -> Markup {
    let first = &run[0];
    let total = run.iter().map(spent).sum::<Option<Spend>>();
    html! {
        li class=(first.actor) {
            p.pair {
                span.actor { (messages::spending::role(first.actor, language())) }
                @if let Some(total) = total {
                    @let (count, s) = (run.len(), messages::plural(run.len()));
                    span.grow { (say!("{count} model call{s}: ", "{count} 次模型调用：")) (spend(total)) }
                } @else if matches!(messages::event(&first.event, language()).tone, Tone::Routine) {
                    span.grow { (record::headline(&first.event)) }
                } @else {
                    strong.grow { (record::headline(&first.event)) }
                }
                span.meta { (time(first.at)) }
            }
            @if total.is_none() { div.details { (record::details(&first.event)) } }
        }
    }
}

fn spent(record: &Record) -> Option<Spend> {
    let Event::Spent { usage, cost, .. } = record.event else { return None };
    Some(Spend::new(usage, cost))
}
