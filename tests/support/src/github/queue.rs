//! The merge queue, after "Managing a merge queue". It builds one group at a time, of one PR.

use jiff::{SignedDuration, Timestamp};

use super::Method;
use super::checks::Verdict;
use super::merging::HEAD_MOVED;
use super::rules::QUEUE_TIMEOUT_MINUTES;
use super::state::State;

const QUEUE_LOGIN: &str = "github-merge-queue[bot]";

pub struct Entry {
    pub pr: usize,
    pub by: &'static str,
    pub at: Timestamp,
    pub group: Option<Group>,
}

pub struct Group {
    pub commit: String,
    /// The base's tip that it was built on.
    pub base: String,
    built: Timestamp,
}

/// Why a PR left the queue.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Removal {
    /// A PR that lands is removed too (live: objectstack-ai/objectstack#19343).
    Merged,
    FailedChecks,
    Conflict,
    TimedOut,
    Manual,
}

impl Removal {
    /// The schema has only a string. Live, digitaldrywood/detent#2474 has `failed_checks`. The others are inferred from
    /// other clients' code.
    pub(super) fn reason(self) -> &'static str {
        match self {
            Self::Merged => "merged",
            Self::FailedChecks => "failed_checks",
            Self::Conflict => "merge_conflict",
            Self::TimedOut => "checks_timed_out",
            Self::Manual => "manual",
        }
    }
}

pub struct QueueEvent {
    pub id: u64,
    pub at: Timestamp,
    pub actor: &'static str,
    pub enqueuer: &'static str,
    /// `None` when the PR was added.
    pub removal: Option<Removal>,
    /// The group's commit, and not the PR's head (live: flowglad/onton#379). That it is null with no group is inferred.
    pub commit: Option<String>,
}

impl State {
    /// Counted from 0.
    pub fn place(&self, number: usize) -> Option<usize> {
        self.queue.iter().position(|entry| entry.pr == number)
    }

    pub fn shows_entry(&self, number: usize) -> bool {
        self.place(number).is_some_and(|place| self.has_caught_up(self.queue[place].at, self.conditions.entry_lag))
    }

    pub fn has_caught_up(&self, with: Timestamp, lag: SignedDuration) -> bool {
        lag.is_zero() || self.now() >= with + lag
    }

    /// A PR must meet the branch's rules before it may join. That no admin gets past them here is inferred,
    /// and so are the words of each refusal.
    pub fn enqueue(&mut self, number: usize, head: Option<&str>, by: &'static str) -> Result<(), String> {
        let pr = self.pr(number);
        let unmet = Vec::from_iter(self.rules(&pr.base).flat_map(|rules| self.unmet(rules, number)));
        let refusals = [
            (self.queue_method(&pr.base).is_none(), format!("No merge queue found for branch '{}'", pr.base)),
            (self.item(number).closed, "Pull request is closed".to_owned()),
            (pr.draft, "Pull request is in draft".to_owned()),
            (self.place(number).is_some(), "Pull request is already in the queue".to_owned()),
            (head.is_some_and(|head| head != pr.head), HEAD_MOVED.to_owned()),
            (pr.conflicts, "Pull request has merge conflicts".to_owned()),
            (!unmet.is_empty(), format!("Pull request {}", unmet.join(" "))),
        ];
        if let Some((_, words)) = refusals.into_iter().find(|(applies, _)| *applies) {
            return Err(words);
        }
        let (id, at) = (self.new_id(), self.now());
        self.queue.push(Entry { pr: number, by, at, group: None });
        self.pr_mut(number).queue_events.push(QueueEvent {
            id,
            at,
            actor: by,
            enqueuer: by,
            removal: None,
            commit: None,
        });
        Ok(())
    }

    /// Does nothing to a PR that is not queued. With no `person`, it is the queue that acts.
    pub fn dequeue(&mut self, number: usize, removal: Removal, person: Option<&'static str>) {
        let Some(Entry { by, group, .. }) = self.place(number).map(|place| self.queue.remove(place)) else { return };
        let (id, at, actor) = (self.new_id(), self.now(), person.unwrap_or(QUEUE_LOGIN));
        let (removal, commit) = (Some(removal), group.map(|group| group.commit));
        self.pr_mut(number).queue_events.push(QueueEvent { id, at, actor, enqueuer: by, removal, commit });
    }

    /// Returns whether anything happened. "Merging a pull request with a merge queue" lists the ways out.
    pub fn step_queue(&mut self) -> bool {
        let Some(&Entry { pr: number, by, ref group, .. }) = self.queue.first() else { return false };
        let pr = self.pr(number);
        let method = self.queue_method(&pr.base).unwrap_or(Method::Merge);
        let message = self.queue_message(number, method);
        let Some(Group { commit, built, .. }) = group.as_ref().filter(|group| group.base == pr.base_tip) else {
            self.build_group(number, method, &message);
            return true;
        };
        let required = self.rules(&pr.base).flat_map(|rules| {
            rules.checks.iter().map(|name| self.required_verdict(rules, name, commit).unwrap_or(Verdict::Pending))
        });
        let is_late = self.now() > *built + SignedDuration::from_mins(QUEUE_TIMEOUT_MINUTES);
        match required.max().unwrap_or(Verdict::Passed) {
            Verdict::Passed => {
                let commit = commit.clone();
                self.dequeue(number, Removal::Merged, None);
                self.land(number, &commit, &message, by);
            }
            Verdict::Failed => self.dequeue(number, Removal::FailedChecks, None),
            Verdict::Pending if is_late => self.dequeue(number, Removal::TimedOut, None),
            Verdict::Pending => return false,
        }
        true
    }

    fn build_group(&mut self, number: usize, method: Method, message: &str) {
        self.queue[0].group = None;
        let pr = self.pr(number);
        let Some(commit) = self.bare.merge(&pr.base_tip, &pr.head, method, message) else {
            return self.dequeue(number, Removal::Conflict, None);
        };
        self.queue[0].group = Some(Group { commit: commit.clone(), base: pr.base_tip.clone(), built: self.now() });
        self.trigger("merge_group", number, &commit);
    }

    /// "About pull request merges" has the default messages. A squash is set to take the PR's title alone.
    fn queue_message(&self, number: usize, method: Method) -> String {
        let (title, (owner, _)) = (self.item(number).title.as_str().unwrap_or_default(), self.owner_and_repo());
        match method {
            Method::Merge => format!("Merge pull request #{number} from {owner}/{}\n\n{title}", self.pr(number).branch),
            Method::Squash | Method::Rebase => format!("{title} (#{number})"),
        }
    }
}
