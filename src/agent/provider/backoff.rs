//! How long to wait before a model call is tried again.

use std::time::Duration;

/// With five minutes of patience, the waits double from a second up to a minute.
pub struct Backoff {
    patience: Duration,
    waited: Duration,
    step: Duration,
}

impl Backoff {
    pub fn new(patience: Duration) -> Self {
        Self { patience, waited: Duration::ZERO, step: patience / 300 }
    }

    /// Never less than the provider `asked` for. `None` once that would outlast the patience.
    pub fn next(&mut self, asked: Option<Duration>) -> Option<Duration> {
        // Jitter keeps parallel calls from coming back together.
        let wait = self.step.mul_f64(rand::random_range(0.75..=1.0)).max(asked.unwrap_or_default());
        self.step = (self.step * 2).min(self.patience / 5);
        self.waited = self.waited.saturating_add(wait);
        (self.waited < self.patience).then_some(wait)
    }

    /// Whether a few tries have been made, which is all that a likely mistake in an address deserves.
    pub fn has_tried_a_few(&self) -> bool {
        self.waited > self.patience / 60
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATIENCE: Duration = Duration::from_secs(300);

    #[test]
    fn the_waits_grow_and_end_after_some_minutes() {
        let mut backoff = Backoff::new(PATIENCE);
        let waits: Vec<_> = std::iter::from_fn(|| backoff.next(None)).collect();
        assert!(waits[0] <= Duration::from_secs(1) && waits[..6].is_sorted());
        assert!(waits.iter().all(|wait| *wait <= Duration::from_secs(60)));
        assert!((240..300).contains(&waits.iter().sum::<Duration>().as_secs()));
    }

    #[test]
    fn the_providers_wait_is_kept_if_it_fits() {
        let mut backoff = Backoff::new(PATIENCE);
        assert_eq!(backoff.next(Some(Duration::from_secs(90))), Some(Duration::from_secs(90)));
        assert_eq!(backoff.next(Some(Duration::MAX)), None);
    }
}
