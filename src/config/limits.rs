//! The limits on rounds, time, tokens and money.

use std::num::{NonZeroU32, NonZeroU64};

use serde::Deserialize;
use serde_json::Value;

use super::TimeSpan;
use crate::workflow::{Budget, Spend, Usd};

/// The limits in a repository's file, which count only where they are lower than the user's.
pub type Tightening = PartialLimits;

/// Declares each limit once, with its default, for the user's settings and for a repository's.
macro_rules! limits {
    ($($(#[$doc:meta])* $name:ident: $type:ty = $default:expr,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
        #[serde(default, deny_unknown_fields)]
        pub struct Limits { $($(#[$doc])* pub $name: $type),* }

        /// The limits that a table names, with no defaults.
        #[derive(Clone, Copy, Debug, Default, Deserialize)]
        #[serde(deny_unknown_fields)]
        pub struct PartialLimits { $($name: Option<$type>),* }

        impl Default for Limits {
            fn default() -> Self {
                Self { $($name: $default),* }
            }
        }

        impl Limits {
            pub(super) fn with(self, own: PartialLimits) -> Self {
                Self { $($name: own.$name.unwrap_or(self.$name)),* }
            }

            pub fn tightened(self, by: Tightening) -> Self {
                Self { $($name: by.$name.map_or(self.$name, |other| other.min(self.$name))),* }
            }
        }
    };
}

limits! {
    parallel: NonZeroU32 = const { NonZeroU32::new(4).unwrap() },
    stall: TimeSpan = TimeSpan::seconds(10 * 60),
    review_rounds: NonZeroU32 = const { NonZeroU32::new(3).unwrap() },
    task_tokens: NonZeroU64 = const { NonZeroU64::new(5_000_000).unwrap() },
    day_tokens: NonZeroU64 = const { NonZeroU64::new(50_000_000).unwrap() },
    task_usd: PositiveUsd = PositiveUsd(25.0.into()),
    day_usd: PositiveUsd = PositiveUsd(100.0.into()),
    /// How long a merge waits for the forge's CI.
    ci_wait: TimeSpan = TimeSpan::seconds(30 * 60),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(try_from = "Value")]
pub struct PositiveUsd(Usd);

/// From any value, so that text such as `"$5"` is told what is expected.
impl TryFrom<Value> for PositiveUsd {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        let usd = value.as_f64().filter(|dollars| *dollars > 0.0).map(|dollars| Self(dollars.into()));
        usd.ok_or("a limit on money is a number of US dollars above 0, such as 25 or 0.5")
    }
}

impl Limits {
    /// Whether a task, or a review that is no part of one, may call a model again.
    pub fn check_task(&self, spend: Spend) -> Result<(), Budget> {
        Budget::TaskUsd(self.task_usd.0).check(spend)?;
        Budget::TaskTokens(self.task_tokens.get()).check(spend)
    }

    /// Whether anything may call a model again today.
    pub fn check_day(&self, spend: Spend) -> Result<(), Budget> {
        self.day_budgets().into_iter().try_for_each(|budget| budget.check(spend))
    }

    pub fn day_budgets(&self) -> [Budget; 2] {
        [Budget::DayUsd(self.day_usd.0), Budget::DayTokens(self.day_tokens.get())]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repository_can_lower_a_limit_but_not_raise_one() {
        let limits = Limits::default().tightened(toml::from_str("parallel = 99\nstall = '90s'").unwrap());
        assert_eq!((limits.parallel.get(), limits.stall), (4, TimeSpan::seconds(90)));
    }
}
