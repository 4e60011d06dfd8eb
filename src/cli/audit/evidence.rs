//! Holds each commit of the base against what the log says.

use std::collections::{BTreeMap, HashMap, HashSet};

use jiff::Timestamp;
use serde::Serialize;

use crate::error::Result;
use crate::git::{Logged, Repo};
use crate::store::Store;
use crate::workflow::trailers::Claim;
use crate::workflow::verdict::Decision;
use crate::workflow::{Commit, Consent, Event, Record, Review, State, Task, TaskId, Writer};

#[derive(Default, Serialize)]
pub struct Audit {
    pub base: String,
    pub merges: Vec<Merge>,
    pub by_hand: Vec<ByHand>,
    pub problems: Vec<Problem>,
}

#[derive(Serialize)]
pub struct Merge {
    pub commit: Commit,
    pub task: TaskId,
    pub title: String,
    pub request: String,
    pub developer_models: Vec<Writer>,
    pub reviewer_model: Option<Writer>,
    pub reviewed_commit: Option<Commit>,
    pub verdict: Option<Decision>,
    /// Whether there were checks to pass, besides any that the word waived.
    pub tested: bool,
    pub word: Consent,
    pub word_at: Timestamp,
    /// The commit that rolegate made, if a rebase or a cherry-pick has since replaced it.
    pub rewritten_from: Option<Commit>,
}

#[derive(Serialize)]
pub struct ByHand {
    pub commit: Commit,
    pub author: String,
    pub subject: String,
    /// The task whose PR it merged.
    pub task: Option<TaskId>,
}

#[derive(Serialize)]
pub struct Problem {
    pub commit: Commit,
    pub problem: String,
}

/// What the log alone says of the tasks. The snapshot plays no part.
#[derive(Default)]
struct Log {
    state: State,
    began: Option<Timestamp>,
    words: HashMap<TaskId, (Consent, Timestamp)>,
    /// The digest of each published head's own change, which outlasts the commit.
    changes: HashMap<Commit, String>,
    landed: BTreeMap<Commit, (TaskId, bool)>,
}

impl Log {
    fn read(store: &Store) -> Result<Self> {
        let mut log = Self::default();
        store.each_record(0, |record| {
            log.note(&record);
            Ok(())
        })?;
        Ok(log)
    }

    fn note(&mut self, record: &Record) {
        self.state.apply(record);
        self.began.get_or_insert(record.at);
        match (record.task, &record.event) {
            (Some(task), Event::Consented { consent }) => drop(self.words.insert(task, (consent.clone(), record.at))),
            (Some(task), Event::Merged { commit, by_hand }) => {
                self.landed.insert(commit.clone(), (task, *by_hand));
            }
            (_, Event::Published { head, change, .. }) => drop(self.changes.insert(head.clone(), change.clone())),
            _ => {}
        }
    }
}

pub fn audit(repo: &Repo, store: &Store, base: &str, history: &[Logged]) -> Result<Audit> {
    let log = Log::read(store)?;
    let mut auditor = Auditor {
        repo,
        log: &log,
        accounted: HashSet::new(),
        approved: HashSet::new(),
        audit: Audit { base: base.to_owned(), ..Audit::default() },
    };
    history.iter().try_for_each(|logged| auditor.examine(logged))?;
    Ok(auditor.audit)
}

struct Auditor<'a> {
    repo: &'a Repo,
    log: &'a Log,
    /// The tasks' own commits, which a merge or a rebase brought along.
    accounted: HashSet<Commit>,
    approved: HashSet<TaskId>,
    audit: Audit,
}

impl Auditor<'_> {
    fn examine(&mut self, logged: &Logged) -> Result<()> {
        let (claim, landed) = (Claim::in_message(&logged.message), self.log.landed.get(&logged.commit));
        let task = match (landed, &claim) {
            (Some((task, false)), _) | (Some((task, true)), Some(_)) => Some(*task),
            (None, Some(claim)) => claim.task,
            (_, None) => {
                self.note_by_hand(logged, landed.map(|(task, _)| *task));
                return Ok(());
            }
        };
        let task = task.and_then(|id| self.log.state.tasks.get(&id)).filter(|task| task.is_merged());
        let problem = match task.and_then(|task| Some((task, self.log.words.get(&task.id)?))) {
            Some((task, word)) => self.verify(logged, task, word, claim.as_ref())?,
            None => Some("It claims an approval that the log lacks.".into()),
        };
        self.audit.problems.extend(problem.map(|problem| Problem { commit: logged.commit.clone(), problem }));
        Ok(())
    }

    fn note_by_hand(&mut self, logged: &Logged, task: Option<TaskId>) {
        let is_since_first_use = self.log.began.is_some_and(|began| logged.committed.as_second() >= began.as_second());
        if is_since_first_use && !self.accounted.contains(&logged.commit) {
            let subject = logged.message.lines().next().unwrap_or_default().to_owned();
            self.audit.by_hand.push(ByHand {
                commit: logged.commit.clone(),
                author: logged.author.clone(),
                subject,
                task,
            });
        }
    }

    /// Returns what is wrong with the merge, if anything.
    fn verify(
        &mut self,
        logged: &Logged,
        task: &Task,
        (word, word_at): &(Consent, Timestamp),
        claim: Option<&Claim>,
    ) -> Result<Option<String>> {
        let (id, review) = (task.id, task.review());
        let is_repeated = !self.approved.insert(id);
        self.audit.merges.push(Merge {
            commit: logged.commit.clone(),
            task: id,
            title: task.title.clone(),
            request: task.iteration.request.clone(),
            developer_models: task.writers.clone(),
            reviewer_model: review.map(Review::author),
            reviewed_commit: review.map(|review| review.head.clone()),
            verdict: review.map(|review| review.verdict.verdict),
            tested: task.head.as_ref().is_some_and(|head| head.tested == Some(true)),
            word: word.clone(),
            word_at: *word_at,
            rewritten_from: task.merge_commit().filter(|commit| **commit != logged.commit).cloned(),
        });
        // An override of a head that had no review covers the change that was then published.
        let covered =
            review.map(|review| &review.head).or(task.head_commit()).and_then(|head| self.log.changes.get(head));
        let is_covered = self.makes_change(logged, task, covered)?;
        Ok(if is_repeated {
            Some(format!("It uses the approval of {id} a second time."))
        } else if claim.is_some_and(|claim| *claim != Claim::of(task, word)) {
            Some(format!("Its trailers are not what the log has for {id}."))
        } else {
            (!is_covered).then(|| format!("Its change differs from the one that was reviewed for {id}."))
        })
    }

    /// Whether it makes the covered change: to its parent or, as the last commit of a rebase, to the old base.
    fn makes_change(&mut self, logged: &Logged, task: &Task, covered: Option<&String>) -> Result<bool> {
        let parent = logged.parent.clone().map_or_else(|| self.repo.empty_start(), Ok)?;
        let old_base = task.footing.as_ref().map(|footing| footing.start.clone());
        let old_base = old_base.filter(|old| {
            self.repo.contains(&logged.commit, old).unwrap_or(false) || self.repo.is_empty_start(old).unwrap_or(false)
        });
        for start in [parent].into_iter().chain(old_base) {
            if Some(&self.repo.change_digest(&start, &logged.commit)?) == covered {
                self.accounted
                    .extend(self.repo.history(&logged.commit, Some(&start))?.into_iter().map(|own| own.commit));
                return Ok(true);
            }
        }
        Ok(false)
    }
}
