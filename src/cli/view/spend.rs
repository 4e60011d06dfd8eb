//! Tokens and money, in words.

use std::collections::BTreeMap;

use super::{Line, Page, Tone, canvas, language, message, say};
use crate::messages::{self, spending};
use crate::workflow::{Actor, Spend, Subtotal};

/// Such as `$0.42, 12.3k tokens (developer $0.30, reviewer $0.12)`. Empty if nothing was spent.
pub fn summary(by_role: &BTreeMap<Actor, Spend>) -> String {
    if by_role.is_empty() {
        return String::new();
    }
    let share = |(actor, spend): (&Actor, &Spend)| {
        let figure = if spend.known_usd.is_some() {
            messages::cost(*spend, language())
        } else {
            messages::tokens(*spend, language())
        };
        format!("{} {figure}", spending::role(*actor, language()))
    };
    let (total, roles) = (by_role.values().copied().sum(), language().list(by_role.iter().map(share)));
    say!("{total} ({roles})", "{total}（{roles}）", total = messages::spend(total, language()))
}

/// For a narrow column: `$0.42`, `≥$0.42` or `$?`. Empty if no call was billed.
pub fn short_cost(spend: Spend) -> String {
    match (spend.known_usd, spend.has_unknown_price) {
        (Some(usd), false) => usd.to_string(),
        (Some(usd), true) => format!("≥{usd}"),
        (None, true) => "$?".into(),
        (None, false) => String::new(),
    }
}

/// The line in `status`.
pub fn today(subtotals: &[Subtotal]) -> Page {
    if subtotals.is_empty() {
        return Page::default();
    }
    let spend = summary(&Spend::by(subtotals, |subtotal| subtotal.role));
    Page::text(Tone::Plain, &say!("Today: {spend}", "今日：{spend}")).and(unknown_prices(subtotals))
}

/// All that `cost` prints. It is one table, so that the columns of its parts line up.
pub fn report(subtotals: &[Subtotal]) -> Page {
    if subtotals.is_empty() {
        return Page::text(Tone::Plain, &spending::nothing_spent(language()));
    }
    let parts = [
        (say!("By day", "按日期"), Spend::by(subtotals, |subtotal| subtotal.day.to_string())),
        (say!("By role", "按角色"), Spend::by(subtotals, |subtotal| spending::role(subtotal.role, language()))),
        (say!("By model", "按模型"), spending::by_model(subtotals)),
    ];
    let row = |name: Line, tone: Tone, cells: [String; 4]| {
        Vec::from_iter([name].into_iter().chain(cells.map(|cell| Line::new(tone, cell))))
    };
    let figures = |spend| spending::figures(spend, language());
    let mut rows = Vec::new();
    for (title, groups) in parts {
        rows.push(row(Line::new(Tone::Strong, title), Tone::Faint, spending::columns(language())));
        for (name, spend) in groups {
            rows.push(row(Line::new(Tone::Plain, format!("  {name}")), Tone::Plain, figures(spend)));
        }
    }
    let total = subtotals.iter().map(|subtotal| subtotal.spend).sum();
    rows.push(row(Line::new(Tone::Strong, say!("Total", "合计")), Tone::Strong, figures(total)));
    Page::paragraphs([Page::table(rows, canvas()), unknown_prices(subtotals)])
}

fn unknown_prices(subtotals: &[Subtotal]) -> Page {
    spending::unknown_prices(subtotals, language()).map(|said| message(Tone::Faint, &said)).into()
}
