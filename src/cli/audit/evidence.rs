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
    /// Tasks that were merged, and that the history no longer holds.
    pub vanished: Vec<TaskId>,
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
    /// Those that passed. The word lists any that it waived.
    pub checks: Vec<String>,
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
    /// The base's commit that the first task started from.
    first_base: Option<Commit>,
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

        match (record.task, &record.event) {
            (Some(task), Event::Consented { consent }) => drop(self.words.insert(task, (consent.clone(), record.at))),
            (Some(task), Event::Merged { commit, by_hand }) => {
                self.landed.insert(commit.clone(), (task, *by_hand));
            }
            (_, Event::Based { footing }) if self.first_base.is_none() => self.first_base = Some(footing.base.clone()),
            (_, Event::Published { head, change, .. }) => drop(self.changes.insert(head.clone(), change.clone())),
            _ => {}
        }
    }
}

/// With `is_whole`, the history reaches back to the first commit.
pub fn audit(repo: &Repo, store: &Store, base: &str, history: &[Logged], is_whole: bool) -> Result<Audit> {
    let log = Log::read(store)?;
    let earlier = match &log.first_base {
        // If git has pruned that commit, the history was rewritten, and all of it is news.
        Some(first) => repo.history(first, None).unwrap_or_default(),
        None => history.to_vec(),
    };
    let mut auditor = Auditor {
        repo,
        log: &log,
        present: history.iter().map(|logged| &logged.commit).collect(),
        accounted: earlier.into_iter().map(|logged| logged.commit).collect(),
        approved: HashSet::new(),
        audit: Audit { base: base.to_owned(), ..Audit::default() },
    };
    history.iter().try_for_each(|logged| auditor.examine(logged))?;
    let landed = log.landed.values().filter(|(task, by_hand)| is_whole && !by_hand && !auditor.approved.contains(task));
    Ok(Audit { vanished: landed.map(|(task, _)| *task).collect(), ..auditor.audit })
}

struct Auditor<'a> {
    repo: &'a Repo,
    log: &'a Log,
    present: HashSet<&'a Commit>,
    /// The commits from before the first task, and the tasks' own that a merge or a rebase brought along.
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
        if !self.accounted.contains(&logged.commit) {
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
        let is_copy = task.merge_commit().is_some_and(|own| *own != logged.commit && self.present.contains(own));
        let is_repeated = is_copy || !self.approved.insert(id);
        self.audit.merges.push(Merge {
            commit: logged.commit.clone(),
            task: id,
            title: task.title.clone(),
            request: task.iteration.request.clone(),
            developer_models: task.writers.clone(),
            reviewer_model: review.map(Review::author),
            reviewed_commit: review.map(|review| review.head.clone()),
            verdict: review.map(|review| review.verdict.verdict),
            checks: task.head.iter().flat_map(|head| head.passed_checks.clone()).collect(),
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

    /// Whether it makes the covered change to its parent. The last commit of rolegate's own rebase makes it to the old base.
    fn makes_change(&mut self, logged: &Logged, task: &Task, covered: Option<&String>) -> Result<bool> {
        let repo = self.repo;
        let Some((old_base, made)) = task.footing.as_ref().map(|footing| &footing.start).zip(task.merge_commit())
        else {
            return Ok(false);
        };
        let parent = logged.parent.clone().map_or_else(|| repo.empty_start(), Ok)?;
        // A digest holds no line numbers. On the same files as before, the result must be the same files too.
        let trees = [&parent, old_base, made].map(|commit| repo.tree_of(commit).ok());
        if trees[0] == trees[1] && trees[2].is_some() && trees[2] != Some(repo.tree_of(&logged.commit)?) {
            return Ok(false);
        }
        for start in [&parent].into_iter().chain((logged.commit == *made).then_some(old_base)) {
            if Some(&repo.change_digest(start, &logged.commit)?) == covered {
                self.accounted.extend(repo.history(&logged.commit, Some(start))?.into_iter().map(|own| own.commit));
                return Ok(true);
            }
        }
        Ok(false)
    }
}
