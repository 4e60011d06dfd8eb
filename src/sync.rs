//! Locks that outlast a panic.

use std::sync::{Mutex, MutexGuard, PoisonError};

/// For a value that no panic leaves half-changed, so that a poisoned lock is as good as any.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
