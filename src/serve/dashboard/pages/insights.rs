//! Charts of spend, of time in each state, and of each lens's record. They are SVG, which needs no inline style.

use jiff::civil::Date;
use jiff::{SignedDuration, ZonedDateTime};
use maud::{Markup, html};

use super::{Page, PageRequest, section_name, spending};
use crate::config::{language, say};
use crate::error::Result;
use crate::messages::{self, spending as words};
use crate::serve::dashboard::html::tasks::sum;
use crate::serve::dashboard::html::{empty, sentences, spend};
use crate::serve::dashboard::status_times::StatusTimes;
use crate::store::findings::{Findings, Score};
use crate::sync::locked;
use crate::workflow::{Spend, Subtotal};

const DAYS_SHOWN: usize = 14;

/// One bar: its label, the class and size of each part, and its figure in words.
struct Bar {
    label: String,
    parts: Vec<(String, u64)>,
    figure: Markup,
}

pub(super) fn page(request: &PageRequest<'_>) -> Result<Page> {
    let mut times = locked(&request.dashboard.status_times);
    times.catch_up(&request.store)?;
    let lenses = Findings::open(&request.project.repo.private_dir())?.scores()?.lenses;
    let subtotals = request.store.subtotals(Date::MIN..=Date::MAX)?;
    let roles = Spend::by(&subtotals, |subtotal| subtotal.role).into_keys();
    let roles = Vec::from_iter(roles.map(|role| (role.to_string(), words::role(role, language()))));
    let marks = [
        ("useful", say!("useful", "有用")),
        ("wrong", say!("wrong", "有误")),
        ("unmarked", say!("unmarked", "未标记")),
    ];
    let body = html! {
        div.heading { h1 { (section_name("Insights")) } }
        div #insights data-live {
            (spending::today(request)?)
            (totals(&subtotals))
            div #days {
                (chart(&say!("By day", "按日期"), say!("The bars are tokens", "条形表示 token 数"), &roles, &days(&subtotals)))
            }
            (chart(&say!("Time in each state", "各状态的耗时"), say!("The median for a task", "每个任务的中位数"),
                &[], &medians(&times)))
            (chart(&say!("Lenses", "评审视角"), say!("Findings, and how you marked them", "发现的问题，以及你的标记"),
                &marks.map(|(class, name)| (class.to_owned(), name)), &Vec::from_iter(lenses.iter().map(lens))))
        }
    };
    Ok(Page::of_section("Insights", body))
}

/// All that the ledger holds, as `rolegate cost` has it.
fn totals(subtotals: &[Subtotal]) -> Markup {
    let total = spending::total(subtotals);
    let heading = |title: String| {
        html! { tr.part { th { (title) } @for column in words::columns(language()) { th scope="col" { (column) } } } }
    };
    let row = |name: Markup, spend: Spend| {
        html! { tr { th scope="row" { (name) } @for figure in words::figures(spend, language()) { td { (figure) } } } }
    };
    html! {
        section #totals .card {
            header { h2 { (say!("In all: ", "合计：")) (sum("total", total, spend(total))) } }
            @if subtotals.is_empty() {
                (empty(words::nothing_spent(language())))
            } @else {
                table.totals {
                    (heading(say!("By role", "按角色")))
                    @for (role, spend) in Spend::by(subtotals, |subtotal| subtotal.role) {
                        (row(sum(role, spend, words::role(role, language())), spend))
                    }
                    (heading(say!("By model", "按模型")))
                    @for (model, spend) in words::by_model(subtotals) { (row(html! { (model) }, spend)) }
                }
            }
            @if let Some(note) = words::unknown_prices(subtotals, language()) {
                footer.meta { p { (sentences(&note)) } }
            }
        }
    }
}

/// From today back, but not past the first day with any spend.
fn days(subtotals: &[Subtotal]) -> Vec<Bar> {
    let spent = Spend::by(subtotals, |subtotal| (subtotal.day, subtotal.role));
    let days = std::iter::successors(Some(ZonedDateTime::now().date()), |day| day.yesterday().ok());
    let days = days.take(DAYS_SHOWN).take_while(|day| spent.keys().next().is_some_and(|(first, _)| day >= first));
    let bar = |day: Date| {
        let by_role = spent.iter().filter(|((other, _), _)| *other == day);
        let total = by_role.clone().map(|(_, spend)| *spend).sum();
        Bar {
            label: day.strftime(&say!("%a %-d %b", "%-m 月 %-d 日")).to_string(),
            figure: sum("total", total, spend(total)),
            parts: by_role.map(|((_, role), spend)| (role.to_string(), spend.tokens())).collect(),
        }
    };
    days.map(bar).collect()
}

fn medians(times: &StatusTimes) -> Vec<Bar> {
    let bars = times.medians().into_iter().map(|(status, median, tasks)| {
        let millis = u64::try_from(median.as_millis()).unwrap_or(0);
        let rounded = SignedDuration::from_secs(median.as_secs());
        let time = if rounded.is_positive() { format!("{rounded:#}") } else { say!("under 1s", "不到 1 秒") };
        let plural = messages::plural(tasks);
        let figure = html! { (time) " · " (say!("{tasks} task{plural}", "{tasks} 个任务")) };
        Bar { label: messages::status(status, language()), parts: vec![(status.to_string(), millis)], figure }
    });
    bars.collect()
}

fn lens(Score { name, raised, useful, wrong }: &Score) -> Bar {
    let parts = [("useful", *useful), ("wrong", *wrong), ("unmarked", raised - useful - wrong)];
    Bar {
        label: name.clone(),
        parts: parts.map(|(class, count)| (class.to_owned(), count.into())).into(),
        figure: html! {
            (say!("{raised} raised · {useful} useful · {wrong} wrong", "提出 {raised} · 有用 {useful} · 有误 {wrong}"))
        },
    }
}

/// The legend has the class and the name of each part.
fn chart(title: &str, unit: String, legend: &[(String, String)], bars: &[Bar]) -> Markup {
    let longest = bars.iter().map(|bar| bar.parts.iter().map(|(_, size)| size).sum::<u64>()).max().unwrap_or(0);
    let share = |size: u64| format!("{:.2}%", 100.0 * size as f64 / longest.max(1) as f64);
    let start = |bar: &Bar, index| bar.parts.iter().take(index).map(|(_, size)| size).sum();
    html! {
        section.card {
            header {
                h2 { (title) } span.meta.grow { (unit) }
                @for (class, name) in legend { span class={ "key " (class) } { (name) } }
            }
            @if bars.is_empty() { (empty(say!("There is nothing to show yet.", "还没有可显示的内容。"))) }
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
