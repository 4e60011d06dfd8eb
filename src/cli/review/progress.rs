//! Follows a review on standard error, and holds its purse.

use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;

use async_trait::async_trait;
use indicatif::{ProgressBar, ProgressStyle};

use crate::agent::{Entry, Observer, Stop};
use crate::error::{Error, Result};
use crate::policy::Denial;
use crate::review::Watcher;
use crate::text;
use crate::workflow::{ModelName, Usage};

pub struct Progress<'a> {
    /// `None` for a reader who wants no progress.
    bar: Option<ProgressBar>,
    max_tokens: u64,
    usage: Mutex<Usage>,
    is_excluded: &'a (dyn Fn(&ModelName) -> bool + Sync),
    /// An excluded model that answered all the same, as when a router falls back.
    intruder: OnceLock<ModelName>,
}

impl<'a> Progress<'a> {
    pub fn new(is_shown: bool, max_tokens: u64, is_excluded: &'a (dyn Fn(&ModelName) -> bool + Sync)) -> Self {
        let bar = is_shown.then(|| {
            let style = ProgressStyle::with_template("{spinner} {bar:24} {pos}/{len} {elapsed} {wide_msg}");
            let bar = ProgressBar::new(0).with_style(style.expect("the template is valid"));
            bar.enable_steady_tick(Duration::from_millis(120));
            bar
        });
        Self { bar, max_tokens, usage: Mutex::default(), is_excluded, intruder: OnceLock::new() }
    }

    pub fn say(&self, words: &str) {
        if let Some(bar) = &self.bar {
            bar.suspend(|| eprintln!("{}", text::for_terminal(words)));
        }
    }

    /// An error if the review is void.
    pub fn finish(&self) -> Result<()> {
        self.bar.iter().for_each(ProgressBar::finish_and_clear);
        let Usage { input_tokens, output_tokens, cached_tokens } = *self.usage();
        if input_tokens > 0 {
            self.say(&format!(
                "Spent {input_tokens} input tokens ({cached_tokens} cached) and {output_tokens} output tokens.\n"
            ));
        }
        self.check_model()
    }

    fn check_model(&self) -> Result<()> {
        let Some(model) = self.intruder.get() else { return Ok(()) };
        let cause = format!("The provider answered with {model}, which --exclude-model names, so the review is void.");
        Err(Error::refused(cause, "Run it again, or turn off the provider's fallback to that model."))
    }

    fn usage(&self) -> MutexGuard<'_, Usage> {
        self.usage.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watcher for Progress<'_> {
    fn observer(&self, conversation: &str) -> Box<dyn Observer + '_> {
        self.bar.iter().for_each(|bar| bar.set_message(text::for_terminal(conversation)));
        Box::new(self)
    }

    fn expect(&self, conversations: usize) {
        self.bar.iter().for_each(|bar| bar.inc_length(conversations as u64));
    }

    fn ended(&self, _: &str) {
        self.bar.iter().for_each(|bar| bar.inc(1));
    }
}

#[async_trait]
impl Observer for &Progress<'_> {
    /// A failure, not a [`Stop::Budget`], so that what was found so far is still shown.
    async fn may_spend(&self) -> Result<(), Stop> {
        self.check_model()?;
        if self.usage().charged() < self.max_tokens {
            return Ok(());
        }
        let cause = format!("The limit of {} tokens is spent.", self.max_tokens);
        Err(Error::refused(cause, "Raise --max-tokens. A scan goes on from here when you run it again.").into())
    }

    async fn spent(&self, model: Option<&ModelName>, usage: Usage) {
        *self.usage() += usage;
        if let Some(model) = model.filter(|model| (self.is_excluded)(model)) {
            self.intruder.get_or_init(|| model.clone());
        }
    }

    async fn record(&self, _: &Entry) {}

    async fn denied(&self, denial: &Denial) {
        self.say(&denial.to_string());
    }

    fn retrying(&self, cause: &str, wait: Duration) {
        self.say(&format!("{} Trying again in {} s.", text::one_line(cause), wait.as_secs().max(1)));
    }
}
