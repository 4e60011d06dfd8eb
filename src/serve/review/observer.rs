//! Books a review's calls, holds it to the budgets, and notices which model answers.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use async_trait::async_trait;

use super::Follower;
use crate::agent::{MaskedEntry, Observer, Stop};
use crate::config::Limits;
use crate::error::{Error, Result};
use crate::language::tr;
use crate::policy::Denial;
use crate::review::Watcher;
use crate::store::Store;
use crate::text;
use crate::workflow::{Actor, Budget, ModelCall, ModelName, Spend, Usage};

type IsExcluded<'a> = &'a (dyn Fn(&ModelName) -> bool + Sync);

pub struct ReviewObserver<'a> {
    follower: &'a dyn Follower,
    limits: Limits,
    store: Mutex<Store>,
    /// What this review has spent, which may be as much as a task.
    spend: Mutex<Spend>,
    /// Once a call could not be booked, no other may start.
    unbooked: OnceLock<Error>,
    is_excluded: IsExcluded<'a>,
    /// An excluded model that answered all the same, as when a router falls back.
    intruder: OnceLock<ModelName>,
}

impl<'a> ReviewObserver<'a> {
    pub fn new(follower: &'a dyn Follower, limits: Limits, store: Store, is_excluded: IsExcluded<'a>) -> Self {
        let (store, spend) = (Mutex::new(store), Mutex::default());
        Self { follower, limits, store, spend, unbooked: OnceLock::new(), is_excluded, intruder: OnceLock::new() }
    }

    /// An error if the review is void.
    pub fn close(&self) -> Result<()> {
        let (spend, language) = (*lock(&self.spend), self.follower.language());
        let Usage { input_tokens, output_tokens, cached_tokens, .. } = spend.usage;
        if !spend.is_empty() {
            self.follower.say(&tr!(
                language,
                "Spent {input_tokens} input tokens ({cached_tokens} cached) and {output_tokens} output tokens: {cost}.\n",
                "用了 {input_tokens} 个输入 token（{cached_tokens} 个来自缓存）和 {output_tokens} 个输出 token：{cost}。\n",
                cost = crate::messages::cost(spend, language)
            ));
        }
        self.check_model()
    }

    fn check_model(&self) -> Result<()> {
        let Some(model) = self.intruder.get() else { return Ok(()) };
        let cause = format!("The provider answered with {model}, which is excluded, so the review is void.");
        Err(Error::refused(cause, "Run it again, or turn off the provider's fallback to that model."))
    }

    fn check_budgets(&self) -> Result<()> {
        self.unbooked.get().cloned().map_or(Ok(()), Err)?;
        let today = lock(&self.store).spent_today()?;
        self.limits.check_task(*lock(&self.spend)).and(self.limits.check_day(today)).map_err(refusal)
    }
}

fn refusal(budget: Budget) -> Error {
    if budget.is_daily() {
        let cause = format!("The limit {budget} is spent, so no model is called until midnight.");
        return Error::refused(cause, "To go on sooner, raise it under [limits].");
    }
    let option = if matches!(budget, Budget::TaskTokens(_)) { ", or give a higher --max-tokens" } else { "" };
    let next = format!("Raise it under [limits]{option}. A scan goes on from here when you run it again.");
    Error::refused(format!("The limit {budget} is spent."), next)
}

fn lock<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Watcher for ReviewObserver<'_> {
    fn observer(&self, conversation: &str) -> Box<dyn Observer + '_> {
        self.follower.begun(conversation);
        Box::new(self)
    }

    fn expect(&self, conversations: usize) {
        self.follower.expect(conversations);
    }

    fn ended(&self, conversation: &str) {
        self.follower.ended(conversation);
    }
}

#[async_trait]
impl Observer for &ReviewObserver<'_> {
    /// A failure, not a [`Stop::Budget`], so that what was found so far is still shown.
    async fn may_spend(&self) -> Result<(), Stop> {
        self.check_model()?;
        Ok(self.check_budgets()?)
    }

    fn spent(&self, call: &ModelCall) {
        *lock(&self.spend) += Spend::new(call.usage, call.cost);
        if let Err(error) = lock(&self.store).book(Actor::Reviewer, call) {
            self.unbooked.get_or_init(|| error);
        }
        if call.verified && (self.is_excluded)(&call.model) {
            self.intruder.get_or_init(|| call.model.clone());
        }
    }

    async fn record(&self, _: &MaskedEntry) {}

    async fn denied(&self, denial: &Denial) {
        self.follower.say(&denial.to_string());
    }

    fn retrying(&self, cause: &str, wait: Duration) {
        self.follower.say(&format!("{} Trying again in {} s.", text::one_line(cause), wait.as_secs().max(1)));
    }
}
