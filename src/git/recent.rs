//! Open repositories and git's settings, kept for a moment. Reads come in bursts, and getting either costs more than
//! most reads do.

use std::ops::Deref;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use crate::error::Result;
use crate::sync::locked;

/// Keeps what was used last, for the next reader. The default keeps nothing.
pub struct Recent<T>(Option<Arc<Pool<T>>>);

struct Pool<T> {
    /// Each with the time at which it was made.
    idle: Mutex<Vec<(T, Instant)>>,
    lifetime: Duration,
    may_keep: fn(&T) -> bool,
}

/// Gives its value back when it is dropped.
pub struct Lent<T> {
    /// `None` only while it is dropped.
    value: Option<T>,
    made: Instant,
    owner: Recent<T>,
}

impl<T> Recent<T> {
    pub fn keeping(lifetime: Duration, may_keep: fn(&T) -> bool) -> Self {
        Self(Some(Arc::new(Pool { idle: Mutex::default(), lifetime, may_keep })))
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|pool| locked(&pool.idle).clear());
    }

    pub fn get(&self, make: impl FnOnce() -> Result<T>) -> Result<Lent<T>> {
        let recent = self.0.as_ref().and_then(|pool| {
            let mut idle = locked(&pool.idle);
            idle.retain(|(_, made)| made.elapsed() < pool.lifetime);
            idle.pop()
        });
        let (value, made) = match recent {
            Some(recent) => recent,
            None => (make()?, Instant::now()),
        };
        Ok(Lent { value: Some(value), made, owner: self.clone() })
    }
}

impl<T> Default for Recent<T> {
    fn default() -> Self {
        Self(None)
    }
}

impl<T> Clone for Recent<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone())
    }
}

impl<T> std::fmt::Debug for Recent<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("Recent")
    }
}

impl<T> From<T> for Lent<T> {
    fn from(value: T) -> Self {
        Self { value: Some(value), made: Instant::now(), owner: Recent::default() }
    }
}

impl<T> Deref for Lent<T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.value.as_ref().expect("only `drop` takes it")
    }
}

impl<T> Drop for Lent<T> {
    fn drop(&mut self) {
        if let Some(pool) = &self.owner.0
            && let Some(value) =
                self.value.take().filter(|value| self.made.elapsed() < pool.lifetime && (pool.may_keep)(value))
        {
            locked(&pool.idle).push((value, self.made));
        }
    }
}
