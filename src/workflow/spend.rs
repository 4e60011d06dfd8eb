//! What any number of model calls add up to.

use std::collections::BTreeMap;
use std::iter::Sum;
use std::ops::{Add, AddAssign};

use jiff::civil::Date;
use serde::{Deserialize, Serialize};

use super::{Actor, Cost, ModelName, Usage, Usd};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Spend {
    pub usage: Usage,
    /// What the calls with a price cost. `None` if no call had one.
    pub known_usd: Option<Usd>,
    pub has_unknown_price: bool,
    pub has_subscription: bool,
}

/// What one role spent on one model in one day.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Subtotal {
    pub day: Date,
    pub role: Actor,
    pub model: ModelName,
    pub spend: Spend,
}

/// A [`Spend`], as `--json` prints it.
#[derive(Serialize)]
pub struct SpendEntry {
    #[serde(flatten)]
    usage: Usage,
    /// `None` if a price is unknown. A subscription adds nothing.
    cost_usd: Option<Usd>,
    known_usd: Usd,
    subscription: bool,
}

impl Spend {
    pub fn new(usage: Usage, cost: Cost) -> Self {
        let unbilled = Self { usage, ..Self::default() };
        match cost {
            Cost::Usd(dollars) => Self { known_usd: Some(dollars.into()), ..unbilled },
            Cost::Subscription => Self { has_subscription: true, ..unbilled },
            Cost::Unknown => Self { has_unknown_price: true, ..unbilled },
        }
    }

    pub fn by<K: Ord>(subtotals: &[Subtotal], key: impl Fn(&Subtotal) -> K) -> BTreeMap<K, Self> {
        let mut groups = BTreeMap::<K, Self>::new();
        for subtotal in subtotals {
            *groups.entry(key(subtotal)).or_default() += subtotal.spend;
        }
        groups
    }

    /// Whether it is the sum of no calls.
    pub fn is_empty(self) -> bool {
        self == Self::default()
    }

    /// Input and output, as the provider reported them.
    pub fn tokens(self) -> u64 {
        self.usage.input_tokens.saturating_add(self.usage.output_tokens)
    }
}

impl From<Spend> for SpendEntry {
    fn from(Spend { usage, known_usd, has_unknown_price, has_subscription }: Spend) -> Self {
        let known_usd = known_usd.unwrap_or_default();
        Self { usage, cost_usd: (!has_unknown_price).then_some(known_usd), known_usd, subscription: has_subscription }
    }
}

impl Add for Spend {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            usage: self.usage + other.usage,
            known_usd: self.known_usd.into_iter().chain(other.known_usd).reduce(Add::add),
            has_unknown_price: self.has_unknown_price || other.has_unknown_price,
            has_subscription: self.has_subscription || other.has_subscription,
        }
    }
}

impl AddAssign for Spend {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sum for Spend {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::default(), Add::add)
    }
}
