//! Sums of the ledger, and the day's budget.

use maud::{Markup, html};

use super::PageRequest;
use crate::config::{language, say};
use crate::error::Result;
use crate::messages::{self, spending};
use crate::serve::dashboard::html::tasks::sum;
use crate::serve::dashboard::html::{sentences, spend};
use crate::workflow::{Budget, Spend, Subtotal};

/// What each role has spent today, and how much of each daily limit that is.
pub(super) fn today(request: &PageRequest<'_>) -> Result<Markup> {
    let subtotals = request.store.subtotals_today()?;
    let (spent, limits) = (total(&subtotals), request.project.limits()?);
    Ok(html! {
        section #today .today {
            div.grow {
                p { strong { (say!("Today: ", "今日：")) (sum("total", spent, spend(spent))) } }
                p.meta {
                    @for (role, spent) in Spend::by(&subtotals, |subtotal| subtotal.role) {
                        span class={ "key " (role) } {
                            (spending::role(role, language())) (say!(": ", "：")) (sum(role, spent, spend(spent)))
                        }
                    }
                }
            }
            div.budgets { @for budget in limits.day_budgets() { (gauge(budget, spent)) } }
        }
        (spent_day(request)?)
    })
}

/// Says why no model is called, if the day's budget is the reason.
pub(super) fn spent_day(request: &PageRequest<'_>) -> Result<Markup> {
    let checked = request.project.limits()?.check_day(request.store.spent_today()?);
    Ok(html! {
        @if let Err(budget) = checked {
            p #day-spent .notice.warn { (sentences(&messages::day_spent(budget, language()))) }
        }
    })
}

pub(super) fn total(subtotals: &[Subtotal]) -> Spend {
    subtotals.iter().map(|subtotal| subtotal.spend).sum()
}

/// A share and not a count, since a limit on tokens weighs them and every count here is the provider's.
fn gauge(budget: Budget, spent: Spend) -> Markup {
    let (used, limit) = match budget {
        Budget::TaskUsd(usd) | Budget::DayUsd(usd) => (spent.known_usd.unwrap_or_default().nanos, usd.nanos),
        Budget::TaskTokens(tokens) | Budget::DayTokens(tokens) => (spent.usage.charged(), tokens),
    };
    let percent = u128::from(used) * 100 / u128::from(limit.max(1));
    html! {
        label.meta {
            span { (sentences(&say!("{percent}% of {budget}", "已用 {budget} 的 {percent}%"))) }
            meter max="100" high="80" value=(percent.min(100)) {}
        }
    }
}
