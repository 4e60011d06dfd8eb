//! How long to wait before another try.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use http::HeaderMap;
use jiff::Timestamp;
use jiff::fmt::rfc2822;

/// Waits that double from `first` up to `longest`, without end.
pub fn backoff(first: Duration, longest: Duration) -> ExponentialBuilder {
    ExponentialBuilder::new().with_min_delay(first).with_max_delay(longest).without_max_times()
}

/// The wait of [`backoff`] that follows `earlier` others.
pub fn nth_wait(first: Duration, longest: Duration, earlier: u32) -> Duration {
    // By then any wait has reached the longest, or centuries.
    backoff(first, longest).build().nth(earlier.min(32) as usize).unwrap_or(longest)
}

/// The wait that a server asks for, in seconds or as a date. `now` is by the server's clock, where that is known.
pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Duration> {
    let header = |name| Some(headers.get(name)?.to_str().ok()?.trim());
    let seconds = |text: &str| Duration::try_from_secs_f64(text.parse().ok()?).ok();
    let date = |text| rfc2822::DateTimeParser::new().parse_timestamp(text).ok();
    let exact = header("retry-after-ms").and_then(seconds).map(|wait| wait / 1000);
    exact.or_else(|| {
        let text = header("retry-after")?;
        seconds(text).or_else(|| now.duration_until(date(text)?).try_into().ok())
    })
}
