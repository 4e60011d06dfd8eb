//! Keeps within a forge's rate limits, and reads its clock.

use std::time::Duration;

use http::{HeaderMap, StatusCode};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::error::{ForgeError, Result};
use crate::retry::{nth_wait, retry_after};

/// Past this, the user is told instead.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);
/// For a limit that does not say when it ends.
const DEFAULT_WAIT: Duration = Duration::from_secs(60);

pub struct RateLimiter {
    between_writes: Duration,
    next_write: Mutex<Instant>,
    limit_ends: Mutex<Instant>,
}

impl RateLimiter {
    pub fn new(between_writes: Duration) -> Self {
        Self { between_writes, next_write: Mutex::new(Instant::now()), limit_ends: Mutex::new(Instant::now()) }
    }

    pub async fn wait_for_turn(&self, writes: bool) -> Result<()> {
        let wait = self.limit_ends.lock().await.saturating_duration_since(Instant::now());
        if wait > LONGEST_WAIT {
            return Err(ForgeError::RateLimitSpent { minutes: wait.as_secs().div_ceil(60) }.into());
        }
        if !wait.is_zero() {
            tracing::warn!("Waiting {} s for the forge's rate limit.", wait.as_secs() + 1);
            tokio::time::sleep(wait).await;
        }
        if writes {
            let mut next = self.next_write.lock().await;
            tokio::time::sleep_until(*next).await;
            *next = Instant::now() + self.between_writes;
        }
        Ok(())
    }

    pub async fn pause_for(&self, wait: Duration) {
        let mut ends = self.limit_ends.lock().await;
        *ends = (*ends).max(Instant::now() + wait.min(Duration::from_secs(24 * 3600)));
    }
}

/// How long a reply asks the client to wait, if it does. `earlier` counts this request's earlier refusals.
pub fn asked_wait(status: StatusCode, headers: &HeaderMap, message: &str, earlier: u32) -> Option<Duration> {
    if !matches!(status.as_u16(), 403 | 429 | 503) {
        return None;
    }
    // A date has whole seconds, so a wait until one lasts a second more.
    let now = server_time(headers).unwrap_or_else(Timestamp::now).checked_sub(Duration::from_secs(1)).ok()?;
    let until_reset = || {
        let reset = Timestamp::from_second(header(headers, "x-ratelimit-reset")?.parse().ok()?).ok()?;
        let wait = Duration::try_from(reset.duration_since(now)).unwrap_or_default().max(Duration::from_secs(1));
        (header(headers, "x-ratelimit-remaining")? == "0").then_some(wait)
    };
    let limited = status == StatusCode::TOO_MANY_REQUESTS || message.to_lowercase().contains("rate limit");
    retry_after(headers, now)
        .or_else(until_reset)
        .or_else(|| limited.then(|| nth_wait(DEFAULT_WAIT, Duration::MAX, earlier)))
}

/// What to add to the forge's times to get this machine's, from a reply made between `sent` and `received`.
///
/// `Date` has whole seconds. The offset is zero if a quick reply allows that, and otherwise the least that it can be.
pub fn clock_offset(headers: &HeaderMap, sent: Timestamp, received: Timestamp) -> Option<SignedDuration> {
    let theirs = server_time(headers)?;
    let (least, most) = (sent.duration_since(theirs) - SignedDuration::from_secs(1), received.duration_since(theirs));
    let agree = (least..=most).contains(&SignedDuration::ZERO) && most - least <= SignedDuration::from_secs(2);
    Some(if agree { SignedDuration::ZERO } else { least })
}

pub fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn server_time(headers: &HeaderMap) -> Option<Timestamp> {
    jiff::fmt::rfc2822::DateTimeParser::new().parse_timestamp(header(headers, "date")?).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOON: i64 = 1_767_268_800;

    fn at_noon(more: &[(&'static str, &str)]) -> HeaderMap {
        let all = [("date", "Thu, 01 Jan 2026 12:00:00 GMT")].into_iter().chain(more.iter().copied());
        all.map(|(name, value)| (http::HeaderName::from_static(name), value.parse().unwrap())).collect()
    }

    #[test]
    fn a_limit_is_read_from_whichever_sign_the_reply_gives() {
        let wait = |more, said, earlier| {
            asked_wait(StatusCode::FORBIDDEN, &at_noon(more), said, earlier).map(|wait| wait.as_secs())
        };
        let reset = (NOON + 90).to_string();
        let (spent, left) = (
            [("x-ratelimit-remaining", "0"), ("x-ratelimit-reset", &reset)],
            [("x-ratelimit-remaining", "7"), ("x-ratelimit-reset", &reset)],
        );
        assert_eq!(wait(&[("retry-after", "7")], "", 0), Some(7));
        assert_eq!(wait(&[("retry-after", "Thu, 01 Jan 2026 12:00:30 GMT")], "", 0), Some(31));
        assert_eq!(wait(&spent, "", 0), Some(91));
        assert_eq!(wait(&left, "You have exceeded a secondary rate limit", 1), Some(120));
        assert_eq!(wait(&left, "Resource not accessible", 0), None);
    }

    #[test]
    fn a_clock_that_differs_is_corrected_toward_the_past() {
        let offset = |sent: i64, took: i64| {
            let local = |millis: i64| Timestamp::from_millisecond(NOON * 1000 + millis).unwrap();
            clock_offset(&at_noon(&[]), local(sent), local(sent + took)).unwrap().as_millis()
        };
        assert_eq!([offset(400, 100), offset(-60_000, 100), offset(60_000, 100)], [0, -61_000, 59_000]);
        assert_eq!(offset(-20_000, 30_000), -21_000, "a slow reply can hide a clock that runs ahead");
    }

    #[tokio::test]
    async fn a_long_limit_is_reported_and_not_waited_for() {
        let limiter = RateLimiter::new(Duration::ZERO);
        limiter.pause_for(Duration::from_secs(3000)).await;
        assert!(limiter.wait_for_turn(false).await.unwrap_err().cause.to_string().contains("50 more minutes"));
    }
}
