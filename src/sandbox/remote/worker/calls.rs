//! The calls that a lease has had, so that none runs twice however often it is sent.

use std::collections::BTreeMap;

use futures::FutureExt;
use futures::future::{BoxFuture, Shared};

/// `None` if the lease ended first.
pub type Pending<T> = Shared<BoxFuture<'static, Option<T>>>;

pub struct Calls<T> {
    known: BTreeMap<u64, Pending<T>>,
    /// The supervisor is done with all below it.
    oldest_open: u64,
}

impl<T> Default for Calls<T> {
    fn default() -> Self {
        Self { known: BTreeMap::new(), oldest_open: 0 }
    }
}

impl<T: Clone + Send + 'static> Calls<T> {
    /// A call that is known gets its first run. A new one is started, unless it is a latecomer or `work` is `None`.
    pub fn run_once(
        &mut self,
        number: u64,
        oldest_open: u64,
        work: Option<impl Future<Output = Option<T>> + Send + 'static>,
    ) -> Option<Pending<T>> {
        self.oldest_open = self.oldest_open.max(oldest_open);
        self.known = self.known.split_off(&self.oldest_open);
        if number >= self.oldest_open && !self.known.contains_key(&number) {
            // On a task of its own, it goes on while nobody waits for it.
            self.known.insert(number, tokio::spawn(work?).map(|ended| ended.ok().flatten()).boxed().shared());
        }
        self.known.get(&number).cloned()
    }
}

#[cfg(test)]
mod tests {
    use std::future::ready;

    use super::*;

    #[tokio::test]
    async fn a_repeat_gets_the_first_answer_and_a_latecomer_none() {
        let mut calls = Calls::default();
        let mut run = |number, oldest, answer: Option<_>| {
            calls.run_once(number, oldest, answer.map(|answer| ready(Some(answer))))
        };
        assert_eq!(run(1, 1, Some("first")).unwrap().await, Some("first"));
        assert_eq!(run(2, 1, Some("other")).unwrap().await, Some("other"));
        assert_eq!(run(1, 1, Some("again")).unwrap().await, Some("first"));
        assert_eq!(run(2, 2, None).unwrap().await, Some("other"));
        assert!(run(1, 1, Some("late")).is_none() && run(3, 3, None).is_none());
    }
}
