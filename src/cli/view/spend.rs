//! Tokens and money, in words.

use std::collections::{BTreeMap, BTreeSet};

use super::{Line, Page, Tone, canvas, language, message, say};
use crate::messages;
use crate::text::{self, count};
use crate::workflow::{Actor, Spend, Subtotal, Usage};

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
        format!("{} {figure}", role(*actor))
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
        return Page::text(Tone::Plain, &say!("No model has been called yet.", "还没有调用过模型。"));
    }
    let parts = [
        (say!("By day", "按日期"), Spend::by(subtotals, |subtotal| subtotal.day.to_string())),
        (say!("By role", "按角色"), Spend::by(subtotals, |subtotal| role(subtotal.role))),
        (say!("By model", "按模型"), Spend::by(subtotals, model)),
    ];
    let row = |name: Line, tone: Tone, cells: [String; 4]| {
        Vec::from_iter([name].into_iter().chain(cells.map(|cell| Line::new(tone, cell))))
    };
    let figures = |spend: Spend| {
        let Usage { input_tokens, cached_tokens, output_tokens, .. } = spend.usage;
        [messages::cost(spend, language()), count(input_tokens), count(cached_tokens), count(output_tokens)]
    };
    let mut rows = Vec::new();
    for (title, groups) in parts {
        let columns = [say!("cost", "费用"), say!("input", "输入"), say!("cached", "其中缓存"), say!("output", "输出")];
        rows.push(row(Line::new(Tone::Strong, title), Tone::Faint, columns));
        for (name, spend) in groups {
            rows.push(row(Line::new(Tone::Plain, format!("  {name}")), Tone::Plain, figures(spend)));
        }
    }
    let total = subtotals.iter().map(|subtotal| subtotal.spend).sum();
    rows.push(row(Line::new(Tone::Strong, say!("Total", "合计")), Tone::Strong, figures(total)));
    Page::paragraphs([Page::table(rows, canvas()), unknown_prices(subtotals)])
}

fn unknown_prices(subtotals: &[Subtotal]) -> Page {
    let unpriced = subtotals.iter().filter(|subtotal| subtotal.spend.has_unknown_price);
    let names = BTreeSet::from_iter(unpriced.map(model));
    let models = language().list(&names);
    let said = say!(
        "Calls of {models} had no price, so only the token limits count them. Set an agent's `price` for its next calls.",
        "{models} 的调用没有价格，因此只计入 token 上限。为代理设置 `price` 后，此后的调用即可计价。"
    );
    if names.is_empty() { Page::default() } else { message(Tone::Faint, &said) }
}

/// The provider chose this name.
fn model(subtotal: &Subtotal) -> String {
    text::one_line(&subtotal.model.0)
}

fn role(actor: Actor) -> String {
    match actor {
        Actor::Developer => say!("developer", "开发"),
        Actor::Reviewer => say!("reviewer", "评审"),
        other => other.to_string(),
    }
}
