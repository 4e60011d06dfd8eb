//! Whether each agent works, and what its provider and the catalogue say of its model.

use std::collections::BTreeMap;
use std::slice;

use futures::future::{join, join_all};
use jiff::civil::Date;
use jiff::{ToSpan, ZonedDateTime};

use super::probe::{self, ProbeAnswer};
use super::report::Report;
use crate::agent::{self, Listing, ModelProfile, team};
use crate::config::models::AgentKind;
use crate::config::{TimeSpan, UserConfig};
use crate::error::{Error, Result};
use crate::text::count;
use crate::workflow::{Cost, ModelCall, ModelName};

/// Someone is waiting, so a failing provider is not retried for minutes.
const RETRY_FOR: TimeSpan = TimeSpan::seconds(2);
/// A model's end is worth a warning from this long before it.
const DAYS_OF_NOTICE: i64 = 90;

/// Returns the calls that were made.
pub async fn try_each(report: &mut Report, config: &UserConfig) -> Vec<ModelCall> {
    let mut quick = config.clone();
    quick.providers.values_mut().for_each(|provider| provider.retry_for = RETRY_FOR);
    let probes = config.agents.keys().map(|name| join(probe::run(&quick, name), agent::listing(config, name)));
    let (mut answered, mut calls) = (BTreeMap::new(), Vec::new());
    for (name, ((outcome, made), listing)) in config.agents.keys().zip(join_all(probes).await) {
        let subject = format!("agent {name}");
        let Some(profile) = ModelProfile::of(config, name).map_err(|error| report.fail(&subject, &error)).ok() else {
            continue;
        };
        let model = ModelCheck::new(name, profile, listing.unwrap_or_default());
        let outcome = outcome.map_err(|error| model.explain(error));
        if let Some(answer) = report.note(&subject, outcome, |answer| model.describe(answer)) {
            model.warnings(&answer, &made).iter().for_each(|warning| report.warn(&subject, warning));
            answered.extend(answer.model.map(|model| (name, model)));
        }
        calls.extend(made);
    }
    if team::validate(config).is_ok()
        && let Err(error) = check_second_model(config, &answered)
    {
        report.fail("second model", &error);
    }
    calls
}

/// Two names in the settings may lead to one model, which only the answers show.
fn check_second_model(config: &UserConfig, answered: &BTreeMap<&String, ModelName>) -> Result<()> {
    for (developer, writer) in config.roles.developers.iter().filter_map(|name| answered.get_key_value(name)) {
        let differs =
            |name: &&str| answered.get(&name.to_string()).is_none_or(|model| !team::is_same(config, writer, model));
        if !team::reviewers(config, slice::from_ref(writer)).iter().any(differs) {
            return Err(Error::wrong(
                format!("{writer} answered for the developer `{developer}`, and for each of its reviewers."),
                "Add a reviewer that the provider serves with another model.",
            ));
        }
    }
    Ok(())
}

struct ModelCheck<'a> {
    name: &'a str,
    profile: ModelProfile,
    listing: Listing,
    today: Date,
}

impl<'a> ModelCheck<'a> {
    fn new(name: &'a str, profile: ModelProfile, mut listing: Listing) -> Self {
        // The provider's own word is newer than the catalogue.
        if let Some(facts) = &profile.facts {
            (listing.ends, listing.window) = (listing.ends.or(facts.ends), listing.window.or(Some(facts.window)));
        }
        Self { name, profile, listing, today: ZonedDateTime::now().date() }
    }

    fn describe(&self, answer: &ProbeAnswer) -> String {
        let who = match &answer.model {
            Some(model) => format!("{model} answered"),
            None => format!("answered, and is not verified to be {}", self.profile.model()),
        };
        format!("{who}{}", self.listing.ends.map(|day| format!(". It ends on {day}")).unwrap_or_default())
    }

    fn explain(&self, error: Error) -> Error {
        let model = self.profile.model();
        let (more, next) = match self.listing.ends.filter(|day| *day <= self.today) {
            Some(day) => (format!("{model} was retired on {day}."), "a newer `model`"),
            None if self.listing.is_unlisted => (format!("The provider has no {model}."), "another `model`"),
            None => return error,
        };
        Error::wrong(format!("{}\n{more}", error.cause), self.set(next))
    }

    fn warnings(&self, answer: &ProbeAnswer, calls: &[ModelCall]) -> Vec<Error> {
        let (model, settings) = (self.profile.model(), &self.profile.settings);
        let mut warnings = Vec::new();
        let mut warn = |cause: String, next: String| warnings.push(Error::wrong(cause, next));
        if !answer.called_the_tool && settings.kind != AgentKind::Command {
            let cause = format!("{model} did not call the tool that it was asked to, and every role needs tools.");
            warn(cause, self.set("a `model` that calls tools"));
        }
        let newer = self.set("a newer `model`");
        match self.listing.ends {
            Some(day) if day <= self.today => {
                warn(format!("{model} was due to end on {day}, and may stop at any time."), newer);
            }
            Some(day) if day <= self.today.saturating_add(DAYS_OF_NOTICE.days()) => {
                warn(format!("{model} ends on {day}."), newer);
            }
            _ if self.listing.is_unlisted => {
                let cause = format!("The provider does not list {model}, so another model may be standing in for it.");
                warn(cause, self.set("a `model` that it lists"));
            }
            _ => {}
        }
        if let Some(window) = self.listing.window.filter(|window| *window < self.profile.context_tokens()) {
            let assumed = count(self.profile.context_tokens());
            let cause = format!("{model} reads {} tokens at most, and rolegate reckons with {assumed}.", count(window));
            warn(cause, self.set(&format!("`context_tokens = {window}`")));
        }
        if calls.iter().any(|call| call.cost == Cost::Unknown) {
            let cause = format!("The price of {model} is unknown, so only the limits on tokens hold for it.");
            warn(cause, self.set("its `price`, such as `{ input = 2.0, output = 10.0 }` in dollars a million tokens,"));
        }
        warnings
    }

    fn set(&self, what: &str) -> String {
        format!("Set {what} under [agents.{}].", self.name)
    }
}
