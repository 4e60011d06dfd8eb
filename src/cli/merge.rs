use super::client::{Detach, Outcome};
use crate::error::{Error, Result};
use crate::workflow::{Command, Order, OrderScope, Seen, Selection, Strategy};

/// Merge ready tasks, one at a time, each tested on the base as it then stands
#[derive(clap::Args)]
pub struct Args {
    /// The tasks, or `all` for each one that is ready
    #[arg(required = true, value_name = "TASK")]
    tasks: Vec<String>,
    /// Land one commit (the default, unless `merge` in .pm/config.toml names another way)
    #[arg(long, group = "strategy")]
    squash: bool,
    /// Land the task's commits with a merge commit
    #[arg(long, group = "strategy")]
    merge: bool,
    /// Land the task's commits on top of the base
    #[arg(long, group = "strategy")]
    rebase: bool,
    /// For scripts: give the word for just this commit, whether or not its card was shown
    #[arg(long, value_name = "COMMIT", value_parser = commit_digits)]
    head: Option<String>,
    /// Merge a blocked head, waiving its review and the failed checks that you were shown, or a ready one without waiting for CI
    #[arg(long = "override")]
    overriding: bool,
    #[command(flatten)]
    how: Detach,
}

impl Args {
    /// The words go into the log as the user's own. For a shell, they are put together from the arguments.
    pub fn run(self, words: Option<String>, seen: Seen) -> Result<Outcome> {
        let mut flags = [self.squash, self.merge, self.rebase].into_iter().zip(Strategy::ALL);
        let strategy = flags.find_map(|(is_set, strategy)| is_set.then_some(strategy));
        let words = words.unwrap_or_else(|| {
            let overriding = if self.overriding { " --override" } else { "" };
            let head = self.head.as_ref().map(|head| format!(" --head {head}")).unwrap_or_default();
            let strategy = strategy.map(|strategy| format!(" --{strategy}")).unwrap_or_default();
            format!("rolegate merge {}{strategy}{head}{overriding}", self.tasks.join(" "))
        });
        let selection = match self.tasks.as_slice() {
            [all] if all.eq_ignore_ascii_case("all") => Selection::All,
            tasks => Selection::Named(tasks.iter().map(|task| task.parse()).collect::<Result<_>>()?),
        };
        let scope = match (&self.head, &selection) {
            (None, _) => OrderScope::Offers(seen),
            (Some(head), Selection::Named(tasks)) if tasks.len() == 1 => OrderScope::Head(head.clone()),
            (Some(_), _) => return Err(Error::wrong("`--head` is the commit of one task.", "Name just that task.")),
        };
        let order = Order { selection, strategy, overriding: self.overriding };
        Ok(Outcome::Send(vec![Command::Merge { order, words, scope }], self.how))
    }
}

/// A branch's name would stand for whatever the branch holds by then.
fn commit_digits(text: &str) -> Result<String, &'static str> {
    let is_id = text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_id.then(|| text.to_ascii_lowercase()).ok_or("give the commit's id, or at least its first 7 digits")
}
