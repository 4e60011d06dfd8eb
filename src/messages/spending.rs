//! The words around sums of the ledger.

use std::collections::BTreeMap;

use super::cost;
use crate::language::{Language, tr};
use crate::text::{self, count};
use crate::workflow::{Actor, Spend, Subtotal, Usage};

pub fn role(actor: Actor, language: Language) -> String {
    match actor {
        Actor::Developer => tr!(language, "developer", "开发"),
        Actor::Reviewer => tr!(language, "reviewer", "评审"),
        Actor::User => tr!(language, "user", "用户"),
        Actor::Merger => tr!(language, "merger", "合并"),
        Actor::Engine => tr!(language, "engine", "引擎"),
        Actor::Pm => actor.to_string(),
    }
}

/// The provider chose each name.
pub fn by_model(subtotals: &[Subtotal]) -> BTreeMap<String, Spend> {
    Spend::by(subtotals, |subtotal| text::one_line(&subtotal.model.0))
}

/// The headings of [`figures`].
pub fn columns(language: Language) -> [String; 4] {
    [
        tr!(language, "cost", "费用"),
        tr!(language, "input", "输入"),
        tr!(language, "cached", "其中缓存"),
        tr!(language, "output", "输出"),
    ]
}

pub fn figures(spend: Spend, language: Language) -> [String; 4] {
    let Usage { input_tokens, cached_tokens, output_tokens, .. } = spend.usage;
    [cost(spend, language), count(input_tokens), count(cached_tokens), count(output_tokens)]
}

pub fn unknown_prices(subtotals: &[Subtotal], language: Language) -> Option<String> {
    let unpriced = by_model(subtotals).into_iter().filter(|(_, spend)| spend.has_unknown_price);
    let names = Vec::from_iter(unpriced.map(|(name, _)| name));
    let models = language.list(&names);
    (!names.is_empty()).then(|| {
        tr!(
            language,
            "Calls of {models} had no price, so only the token limits count them. Set an agent's `price` for its next calls.",
            "{models} 的调用没有价格，因此只计入 token 上限。为代理设置 `price` 后，此后的调用即可计价。"
        )
    })
}

pub fn nothing_spent(language: Language) -> String {
    tr!(language, "No model has been called yet.", "还没有调用过模型。")
}
