//! Compares each commit of the base with what the log says.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Not;

use jiff::Timestamp;
use serde::Serialize;

use super::compare::Approved;
use crate::error::Result;
use crate::git::{CommitInfo, Repo};
use crate::messages;
use crate::store::Store;
use crate::workflow::trailers::Trailers;
use crate::workflow::verdict::Decision;
use crate::workflow::{Commit, Consent, Event, FileChange, Record, Review, State, Task, TaskId, Writer};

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
    /// The files in which people had a hand.
    pub edited_by_hand: Vec<String>,
    pub reviewer_model: Option<Writer>,
    pub reviewed_commit: Option<Commit>,
    pub verdict: Option<Decision>,
    /// Those that passed. The word lists any that it waived.
    pub checks: Vec<String>,
    /// The base's commit that they ran on, merged with the head, if the head itself lacked it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tested_with: Option<Commit>,
    /// The forge's checks that the word did not wait for.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waived_pending: Vec<String>,
    /// The forge's merge queue made the commit, and wrote its message.
    #[serde(skip_serializing_if = "Not::not")]
    pub through_queue: bool,
    pub word: Consent,
    pub word_at: Timestamp,
    /// The commit that rolegate made, if a rebase or a cherry-pick has since replaced it.
    pub rewritten_from: Option<Commit>,
    /// The files of which only the added and removed lines could be compared, and not their places.
    pub lines_only: Vec<String>,
}

impl Merge {
    pub fn is_override(&self) -> bool {
        self.word.overriding || !self.waived_pending.is_empty()
    }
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
    /// What each task's head did to each file, when it was last about to be merged.
    files: HashMap<TaskId, (Commit, Vec<FileChange>)>,
    /// The task of each merge, and whether it was made by hand.
    landed: BTreeMap<Commit, (TaskId, bool)>,
}

impl Log {
    fn apply(&mut self, record: &Record) {
        self.state.apply(record);
        match (record.task, &record.event) {
            (Some(task), Event::Consented { consent }) => drop(self.words.insert(task, (consent.clone(), record.at))),
            (Some(task), Event::StrategyChosen { strategy }) => {
                self.words.entry(task).and_modify(|(word, _)| word.strategy = *strategy);
            }
            (Some(task), Event::Merged { commit, by_hand }) => {
                self.landed.insert(commit.clone(), (task, *by_hand));
            }
            (_, Event::Based { position }) if self.first_base.is_none() => {
                self.first_base = Some(position.base.clone())
            }
            (_, Event::Published { head, change, .. }) => drop(self.changes.insert(head.clone(), change.clone())),
            (Some(task), Event::ChangeRecorded { head, files }) => {
                self.files.insert(task, (head.clone(), files.clone()));
            }
            _ => {}
        }
    }
}

/// With `is_whole`, the history reaches back to the first commit.
pub fn audit(repo: &Repo, store: &Store, base: &str, history: &[CommitInfo], is_whole: bool) -> Result<Audit> {
    let mut log = Log::default();
    store.each_record(0, |record| {
        log.apply(&record);
        Ok(())
    })?;
    let earlier = match (&log.first_base, history.first()) {
        (Some(first), Some(tip)) if has_ancestor(repo, &tip.commit, first)? => repo.history(first, None)?,
        // The history was rewritten, and all of it is examined, whether or not git has pruned the old one yet.
        (Some(_), _) => Vec::new(),
        (None, _) => history.to_vec(),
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

fn has_ancestor(repo: &Repo, commit: &Commit, ancestor: &Commit) -> Result<bool> {
    Ok(repo.resolve(ancestor.as_str())?.is_some() && repo.contains(commit, ancestor)?)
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
    fn examine(&mut self, logged: &CommitInfo) -> Result<()> {
        let (claim, landed) = (Trailers::in_message(&logged.message), self.log.landed.get(&logged.commit));
        let task = match (landed, &claim) {
            (Some((task, false)), _) | (Some((task, true)), Some(_)) => Some(*task),
            (None, Some(claim)) => claim.task,
            (_, None) if self.accounted.contains(&logged.commit) => return Ok(()),
            (_, None) => {
                let (commit, author) = (logged.commit.clone(), logged.author.clone());
                let subject = logged.message.lines().next().unwrap_or_default().to_owned();
                self.audit.by_hand.push(ByHand { commit, author, subject, task: landed.map(|(task, _)| *task) });
                return Ok(());
            }
        };
        let problem = self.verify(logged, task, claim)?;
        self.audit.problems.extend(problem.map(|problem| Problem { commit: logged.commit.clone(), problem }));
        Ok(())
    }

    /// Returns what is wrong with the merge, if anything.
    fn verify(&mut self, logged: &CommitInfo, task: Option<TaskId>, claim: Option<Trailers>) -> Result<Option<String>> {
        let task = task.and_then(|id| self.log.state.tasks.get(&id)).filter(|task| task.is_merged());
        let Some((task, (word, word_at))) = task.and_then(|task| Some((task, self.log.words.get(&task.id)?))) else {
            return Ok(Some("It claims an approval that the log lacks.".into()));
        };
        let (id, review) = (task.id, task.review());
        let is_copy = task.merge_commit().is_some_and(|own| *own != logged.commit && self.present.contains(own));
        let is_repeated = is_copy || !self.approved.insert(id);
        let lines_only = self.find_change(logged, task)?;
        let is_covered = lines_only.is_some();
        self.audit.merges.push(Merge {
            commit: logged.commit.clone(),
            task: id,
            title: task.spec.title.clone(),
            request: messages::request(&task.spec.iteration),
            developer_models: task.development.writers.clone(),
            edited_by_hand: task.spec.edited.iter().cloned().collect(),
            reviewer_model: review.map(Review::author),
            reviewed_commit: review.map(|review| review.head.clone()),
            verdict: review.map(|review| review.verdict.verdict),
            checks: task.head().into_iter().flat_map(|head| head.checks_at_merge().to_vec()).collect(),
            tested_with: task.head().and_then(|head| Some(head.result.as_ref()?.base.clone())),
            waived_pending: task.head().into_iter().flat_map(|head| head.waived_pending.clone()).collect(),
            through_queue: task.head().is_some_and(|head| head.requirements.has_queue),
            word: word.clone(),
            word_at: *word_at,
            rewritten_from: task.merge_commit().filter(|commit| **commit != logged.commit).cloned(),
            lines_only: lines_only.unwrap_or_default(),
        });
        Ok(if is_repeated {
            Some(format!("It uses the approval of {id} a second time."))
        } else if claim.is_some_and(|claim| claim != Trailers::of(task, word)) {
            Some(format!("Its trailers are not what the log has for {id}."))
        } else {
            (!is_covered).then(|| format!("Its change differs from the one that was reviewed for {id}."))
        })
    }

    /// It must make the approved change to its parent. The last commit of rolegate's own rebase makes it to the old base.
    fn find_change(&mut self, logged: &CommitInfo, task: &Task) -> Result<Option<Vec<String>>> {
        let (repo, empty) = (self.repo, self.repo.empty_root()?);
        let (Some((old_base, _)), Some(made)) = (task.range(), task.merge_commit()) else { return Ok(None) };
        let Some(approved) = self.approved_change(task, old_base, made)? else { return Ok(None) };
        let is_own = logged.commit == *made && (*old_base == empty || has_ancestor(repo, made, old_base)?);
        let mut starts =
            Vec::from_iter([logged.parent.as_ref().unwrap_or(&empty)].into_iter().chain(is_own.then_some(old_base)));
        // The last commit of a rebase can pass alone, and the earlier ones would then seem to be made by hand.
        if self.log.landed.get(made).is_some_and(|(_, by_hand)| !by_hand) {
            starts.reverse();
        }
        for start in starts {
            if let Some(lines_only) = approved.compare(repo, start, &logged.commit)? {
                // A merge that was redone by hand may bring other commits beside the task's, which undo each other.
                let head = task.head_commit().map(|head| repo.resolve(head.as_str())).transpose()?.flatten();
                if let Some(newest) = if logged.commit == *made { Some(made) } else { head.as_ref() } {
                    self.accounted.extend(repo.history(newest, Some(start))?.into_iter().map(|own| own.commit));
                }
                return Ok(Some(lines_only));
            }
        }
        Ok(None)
    }

    fn approved_change(&self, task: &Task, old_base: &Commit, made: &Commit) -> Result<Option<Approved>> {
        if let Some((_, files)) = self.log.files.get(&task.id).filter(|(head, _)| Some(head) == task.head_commit()) {
            return Ok(Some(Approved::Files(files.clone())));
        }
        // An override of a head that had no review covers the change that was then published.
        let head = task.review().map(|review| &review.head).or(task.head_commit());
        let Some(digest) = head.and_then(|head| self.log.changes.get(head)) else { return Ok(None) };
        // An older log has no files. While git has the commit that was made, that shows them.
        let repo = self.repo;
        if repo.resolve(made.as_str())?.is_some() && repo.resolve(old_base.as_str())?.is_some() {
            // Its digest may have been made under another rename limit, so the log's own merge does not need it.
            let is_own = self.log.landed.get(made).is_some_and(|(_, by_hand)| !by_hand)
                && repo.resolve(&format!("{made}^"))?.as_ref() == Some(old_base);
            if is_own || repo.change_digest(old_base, made)? == *digest {
                return Ok(Some(Approved::Files(repo.file_changes(old_base, made)?)));
            }
        }
        Ok(Some(Approved::Digest(digest.clone())))
    }
}
