//! Faults of models, their providers and the external agents.

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::Cause;

errors! { Agent(AgentError) {
    Stalled => Refused, "The agent made no progress for too long.", "Try again, or give the role another model.";
    GaveUp { inner: Box<Cause> } => Refused, "{inner}", "Try again, or give the role another model.";
    BudgetSpent { budget: String } => Refused, "The limit {budget} is spent.", "Raise it under [limits], then try again.";
    QuotaSpent { inner: Box<Cause>, resets: Timestamp } => Refused, "{inner}", "Try again after {time}.",
        where time = resets.to_zoned_datetime(TimeZone::system()).strftime("%F %R").to_string();
} }
