//! A task's reviews, one after another, through the library.

use std::collections::BTreeSet;
use std::sync::Arc;

use async_trait::async_trait;
use rolegate::agent::Stop;
use rolegate::config::{Folders, UserFile};
use rolegate::error::Result;
use rolegate::files::{Output, Query};
use rolegate::git::Repo;
use rolegate::policy::{Gate, Principal, Table};
use rolegate::review::{ReviewContext, ReviewRequest, ReviewStore, Shell};
use rolegate::sandbox::{CommandEnd, CommandOutput, ShellCommand};
use rolegate::workflow::verdict::{Decision, Dismissed, Rounds, Verdict};
use rolegate::workflow::{self, Budget, ModelCall};

use super::*;

const MEAN: &str = "def mean(xs):\n    return sum(xs) / len(xs)\n";

/// Keeps nothing, and has spent this budget, if any.
struct EmptyStore(Option<Budget>);

impl ReviewStore for EmptyStore {
    fn dismissed_findings(&self) -> Result<Dismissed> {
        Ok(Dismissed::new())
    }
    fn live_tasks(&self) -> Result<Vec<workflow::Task>> {
        Ok(Vec::new())
    }
    fn check_shared_limits(&self) -> Result<(), Stop> {
        self.0.map_or(Ok(()), |limit| Err(Stop::Budget(limit)))
    }
    fn book(&self, _: &ModelCall) -> Result<()> {
        Ok(())
    }
}

struct Echo;

#[async_trait]
impl Shell for Echo {
    async fn run(&self, command: &ShellCommand) -> Result<String, String> {
        Ok(format!("ran {}", command.script))
    }
    async fn query(&self, _: Query) -> Result<Output, String> {
        Err("There is no checkout.".into())
    }
    async fn run_in_clean_checkout(&self, _: &ShellCommand) -> Result<CommandOutput, String> {
        Ok(CommandOutput { end: CommandEnd::TimedOut, output: String::new() })
    }
}

/// The branch `task`, on top of `main`.
struct Task {
    world: World,
    earlier: Option<Rounds>,
    replies: Vec<String>,
    store: EmptyStore,
    /// All that the lenses were told in the last round.
    told: String,
}

impl Task {
    fn new(base: &[(&str, &str)]) -> Self {
        let world = changed(&[], &[base, &[("base.txt", "base\n")]].concat());
        world.git(&["checkout", "-q", "-b", "task"]);
        Self { world, earlier: None, replies: Vec::new(), store: EmptyStore(None), told: String::new() }
    }

    /// Commits the files, if there are any, and reviews the branch with a model that reports these findings.
    fn round(&mut self, files: &[(&str, &str)], findings: &[Value]) -> Verdict {
        if !files.is_empty() {
            self.world.commit(files);
        }
        let findings = findings.to_vec();
        finds(&self.world, move |_| findings.clone());
        self.review().unwrap()
    }

    fn review(&mut self) -> Result<Verdict, Stop> {
        let World { home, repo, model, .. } = &self.world;
        let folders = Folders {
            home: home.clone(),
            config: home.join(".config/rolegate"),
            state: home.clone(),
            cache: home.clone(),
        };
        let mut config = UserFile::load(&folders).unwrap().for_repository(|_| false).unwrap();
        // This process does not have the world's variables.
        config.providers.values_mut().for_each(|provider| provider.api_key_env = None);
        let repo = &Repo::discover(repo).unwrap();
        let context = ReviewContext {
            checkout: repo,
            config: &config,
            folders: &folders,
            limits: config.limits,
            gate: &Gate::new(Arc::new(Table::builtin()), Principal::Reviewer),
            store: &self.store,
            progress: &|_| {},
            shell: Some(&Echo),
        };
        let [from, head] =
            [self.world.git(&["merge-base", "main", "task"]), self.world.tip("task")].map(|id| id.parse().unwrap());
        let request = ReviewRequest {
            task: Some("Add a mean\n\nIt *must* take <any> list.".into()),
            earlier: self.earlier.take(),
            replies: std::mem::take(&mut self.replies),
            ..ReviewRequest::new(repo, from, head)
        };
        let asked = model.requests_of(Role::Reviewer).len();
        let review: futures::future::BoxFuture<'_, _> = Box::pin(rolegate::review::review(&context, &request));
        let review = tokio::runtime::Runtime::new().unwrap().block_on(review)?;
        self.told = model.requests_of(Role::Reviewer)[asked..].iter().map(Request::text).collect();
        self.earlier = Some(Rounds::after(request.earlier.as_ref(), &review));
        Ok(review.verdict)
    }

    fn merge_base_with(&self, files: &[(&str, &str)]) {
        self.world.git(&["checkout", "-q", "main"]);
        self.world.commit(files);
        self.world.git(&["checkout", "-q", "task"]);
        self.world.git(&["merge", "-q", "--no-edit", "main"]);
    }
}

fn divides() -> [Value; 1] {
    [finding("stats.py", "sum(xs) / ", "P1", "marker-divides")]
}

fn lines(verdict: &Verdict) -> Vec<(&str, Option<u32>)> {
    verdict.blockers.iter().map(|blocker| (blocker.path.as_str(), blocker.line)).collect()
}

#[test]
fn a_task_adds_its_own_words_the_acceptance_lens_and_a_shell() {
    let mut task = Task::new(&[]);
    task.world.commit(&[("stats.py", MEAN)]);
    task.world.model.queue(Role::Reviewer, [Reply::call("bash", json!({"command": "pytest"}))]);
    assert_eq!(task.review().unwrap().verdict, Decision::Approve);
    assert!(
        ["It *must* take <any> list.", "concern: acceptance", "ran pytest"].iter().all(|text| task.told.contains(text))
    );

    task.store = EmptyStore(Some(Budget::TaskTokens(1)));
    task.world.commit(&[("more.py", "m = 1\n")]);
    assert_eq!(task.review(), Err(Stop::Budget(Budget::TaskTokens(1))));
}

#[test]
fn a_blocker_follows_its_code_and_stays_open_until_that_changes() {
    let mut task = Task::new(&[]);
    let first = task.round(&[("stats.py", MEAN)], &divides());

    let aside = task.round(&[("aside.txt", "marker-aside\n")], &[]);
    assert_eq!((aside.verdict, &aside.blockers), (Decision::RequestChanges, &first.blockers));
    assert_eq!(aside.coverage.reviewed, ["aside.txt", "stats.py"]);
    assert!(
        task.told.contains("marker-aside") && task.told.contains("marker-divides") && !task.told.contains("+def mean")
    );

    task.world.git(&["mv", "stats.py", "maths.py"]);
    let moved = task.round(
        &[("maths.py", &format!("import os\n{MEAN}"))],
        &[finding("maths.py", "len(xs)", "P1", "marker-divides")],
    );
    assert_eq!((lines(&moved), &moved.blockers[0].id), (vec![("maths.py", Some(3))], &first.blockers[0].id));

    let mended =
        task.round(&[("maths.py", &format!("import os\n{}", MEAN.replace("len(xs)", "max(len(xs), 1)")))], &[]);
    assert_eq!(mended.verdict, Decision::Approve);
    assert!(task.told.contains("-    return sum(xs) / len(xs)") && !task.told.contains("+import os"));
}

#[test]
fn a_new_fault_on_a_mended_line_is_a_new_finding() {
    let mut task = Task::new(&[]);
    let first = task.round(&[("stats.py", MEAN)], &divides());
    let second = task.round(&[("stats.py", &MEAN.replace("len(xs)", "(len(xs) + 1)"))], &divides());
    assert_eq!(lines(&second), lines(&first));
    assert_ne!(second.blockers[0].id, first.blockers[0].id);
}

#[test]
fn an_equal_line_elsewhere_neither_keeps_a_blocker_open_nor_closes_it() {
    let twice = "a = risky()\nb = 1\na = risky()\n";
    let second = json!({"path": "a.py", "quote": "risky()", "line": 3, "severity": "P1", "message": "Risky"});
    for (next, open) in
        [("a = risky()\nb = 1\na = safe()\n", vec![]), ("b = 1\na = risky()\n", vec![("a.py", Some(2))])]
    {
        let mut task = Task::new(&[]);
        task.round(&[("a.py", twice)], std::slice::from_ref(&second));
        assert_eq!(lines(&task.round(&[("a.py", next)], &[])), open);
    }
}

#[test]
fn a_disputed_blocker_is_put_to_the_reviewer_and_only_withdrawal_ends_it() {
    let mut task = Task::new(&[]);
    task.round(&[("stats.py", MEAN)], &divides());
    assert_eq!((task.round(&[], &[]).verdict, task.told.as_str()), (Decision::RequestChanges, ""));
    let answers = [
        (Reply::fault(400, "no"), Decision::RequestChanges),
        (Reply::call("report", json!({"summary": "", "findings": [], "withdrawn": [0, 2]})), Decision::RequestChanges),
        (Reply::call("report", json!({"summary": "", "findings": [], "withdrawn": [1]})), Decision::Approve),
    ];
    for (answer, decision) in answers {
        task.replies = vec!["marker-never-empty".into()];
        task.world.model.queue(Role::Reviewer, [answer]);
        assert_eq!(task.review().unwrap().verdict, decision);
        assert!(task.told.contains("1. [open] P1 in stats.py, line 2") && task.told.contains("marker-never-empty"));
    }
}

#[test]
fn a_blocker_on_a_removal_ends_when_the_line_is_back() {
    let mut task = Task::new(&[("b.py", BILLING)]);
    let without = BILLING.replace("    check_owner(a)\n", "");
    task.round(&[("b.py", &without)], &[finding("b.py", "check_owner(a)", "P0", "Gone")]);
    assert_eq!(lines(&task.round(&[("b.py", &format!("import os\n{without}"))], &[])), [("b.py", Some(7))]);
    assert_eq!(task.round(&[("b.py", BILLING)], &[]).verdict, Decision::Approve);
    assert!(task.told.contains("+    check_owner(a)"), "a change that is taken back is read too");
}

#[test]
fn removing_what_an_earlier_round_added_can_be_a_blocker() {
    let mut task = Task::new(&[]);
    task.round(&[("b.py", BILLING)], &[]);
    let second = task.round(
        &[("b.py", &BILLING.replace("    check_owner(a)\n", ""))],
        &[finding("b.py", "check_owner(a)", "P0", "Gone")],
    );
    assert_eq!((second.verdict, lines(&second)), (Decision::RequestChanges, vec![("b.py", Some(7))]));
}

#[test]
fn what_the_base_brings_is_not_reviewed() {
    let base = filler("base", 20);
    let mut task = Task::new(&[("stats.py", &base)]);
    task.round(&[("stats.py", &format!("{base}{MEAN}"))], &divides());
    task.merge_base_with(&[("stats.py", &format!("marker_base = 1\n{base}")), ("theirs.py", "marker_base = 2\n")]);
    let second = task.round(&[], &[]);
    assert_eq!(
        (lines(&second), &second.coverage.reviewed),
        (vec![("stats.py", Some(23))], &vec!["stats.py".to_owned()])
    );
    assert!(!task.told.contains("marker_base") && !task.told.contains("+def mean"));
}

#[test]
fn a_failed_file_is_read_in_the_next_round() {
    let mut task = Task::new(&[]);
    task.world.commit(&[("stats.py", MEAN)]);
    task.world.model.queue(Role::Reviewer, [Reply::fault(400, "no")]);
    assert_eq!(task.review().unwrap().coverage.failed.len(), 1);
    assert_eq!(task.round(&[], &[]).verdict, Decision::Approve);
    assert!(task.told.contains("+def mean"));
}

#[test]
fn a_lost_head_means_a_whole_review_that_keeps_the_blockers() {
    let mut task = Task::new(&[]);
    task.round(&[("stats.py", MEAN)], &divides());
    task.earlier.as_mut().unwrap().head = "f".repeat(40).parse().unwrap();
    assert_eq!(lines(&task.round(&[("stats.py", &format!("import os\n{MEAN}"))], &[])), [("stats.py", Some(3))]);
    assert!(task.told.contains("+def mean"));
}

#[test]
fn new_spacing_inside_a_blocker_neither_closes_nor_moves_it() {
    for respaced in [MEAN.replace(":\n", ":\n\n"), MEAN.replace("    ", "\t")] {
        let mut task = Task::new(&[]);
        task.round(&[("stats.py", MEAN)], &[finding("stats.py", MEAN, "P1", "Divides")]);
        assert_eq!(lines(&task.round(&[("stats.py", &respaced)], &[])), [("stats.py", Some(1))]);
    }
}

#[test]
fn a_blocker_follows_its_code_into_another_file() {
    let (mut task, rest) = (Task::new(&[]), filler("rest", 10));
    task.round(&[("stats.py", &format!("{rest}{MEAN}"))], &divides());
    assert_eq!(lines(&task.round(&[("stats.py", &rest), ("mean.py", MEAN)], &[])), [("mean.py", Some(2))]);
}

#[test]
fn a_blocker_with_no_line_outlasts_an_edit_to_its_file() {
    let mut task = Task::new(&[]);
    task.round(&[("stats.py", MEAN)], &[finding("stats.py", "sum(...) / len(...)", "P0", "Divides")]);
    assert_eq!(lines(&task.round(&[("stats.py", &format!("import os\n{MEAN}"))], &[])), [("stats.py", None)]);
}

#[test]
fn a_line_that_moves_while_the_base_changes_its_file_is_read_again() {
    let (top, base) = (filler("top", 10), filler("base", 10));
    let mut task = Task::new(&[("a.py", &format!("{top}{base}"))]);
    task.round(&[("a.py", &format!("{top}check_owner()\n{base}"))], &[]);
    task.merge_base_with(&[("a.py", &format!("import os\n{top}{base}"))]);
    task.round(&[("a.py", &format!("import os\n{top}{base}check_owner()\n"))], &[]);
    assert!(task.told.contains("+check_owner()"));
}

#[test]
fn a_suggestion_stays_until_its_code_changes_or_it_is_withdrawn() {
    let said = [finding("stats.py", "def mean", "P2", "Vague"), finding("stats.py", "sum(xs)", "P2", "Slow")];
    let mut task = Task::new(&[]);
    let first = task.round(&[("stats.py", MEAN)], &said);
    assert_eq!(task.round(&[("aside.txt", "a\n")], &said[..1]).suggestions, first.suggestions);
    assert_eq!(task.round(&[("stats.py", &MEAN.replace("sum", "fsum"))], &[]).suggestions, first.suggestions[..1]);
    let withdrawal = Reply::call("report", json!({"summary": "", "findings": [], "withdrawn": [1]}));
    task.world.model.queue(Role::Reviewer, [withdrawal]);
    task.world.commit(&[("aside.txt", "b\n")]);
    assert_eq!(task.review().unwrap().suggestions, []);
}

#[test]
fn each_fault_on_a_line_keeps_its_id_from_round_to_round() {
    let fault = |message| finding("stats.py", "len(xs)", "P1", message);
    let ids = |verdict: Verdict| BTreeSet::from_iter(verdict.blockers.into_iter().map(|one| (one.id, one.message)));
    let mut task = Task::new(&[]);
    let first = ids(task.round(&[("stats.py", MEAN)], &[fault("Divides"), fault("Overflows")]));
    task.world.model.queue(Role::FactCheck, [Reply::call("discard", json!({"ids": [1], "same": [[3, 1]]}))]);
    assert_eq!(ids(task.round(&[("aside.txt", "a\n")], &[fault("Overflows"), fault("In other words")])), first);

    let replaced = json!({"summary": "", "findings": [fault("Rounds")], "withdrawn": [1, 2]});
    task.world.model.queue(Role::Reviewer, [Reply::call("report", replaced)]);
    task.world.commit(&[("aside.txt", "b\n")]);
    let third = task.review().unwrap().blockers;
    assert!(third.len() == 1 && first.iter().all(|(id, _)| *id != third[0].id));
}

#[test]
fn a_proof_that_times_out_shows_nothing() {
    let [mut fault] = divides();
    fault["proof"] = "sleep 9999".into();
    let mut task = Task::new(&[]);
    let verdict = task.round(&[("stats.py", MEAN)], &[fault]);
    assert_eq!((verdict.verdict, &verdict.blockers[0].proof), (Decision::Comment, &None));
    assert!(task.told.contains("[timed out]"));
}

#[test]
fn a_joined_blocker_is_open_until_each_of_its_places_has_changed() {
    let [here, there] = ["a.py", "b.py"].map(|path| finding(path, "sum(xs) / ", "P1", path));
    let (mended, shifted) = (MEAN.replace("len", "size"), format!("import os\n{MEAN}"));
    for is_found_later in [false, true] {
        let mut task = Task::new(&[]);
        let mut findings = vec![here.clone(), there.clone()];
        if is_found_later {
            task.round(&[("a.py", MEAN)], &[findings.remove(0)]);
        }
        edits(&task.world, json!({"ids": [], "same": [[1, 2]]}));
        let first = task.round(&[("a.py", MEAN), ("b.py", MEAN)], &findings);
        assert_eq!(lines(&first), [("a.py", Some(2))]);
        assert_eq!(task.round(&[("b.py", &shifted)], &[]).blockers[0].also, ["The same fault is at b.py:3."]);
        let half = task.round(&[("a.py", &mended)], &[]);
        assert_eq!((lines(&half), &half.blockers[0].id), (vec![("b.py", Some(3))], &first.blockers[0].id));
        assert!(half.blockers[0].also.is_empty());
        assert_eq!(task.round(&[("b.py", &mended)], &[]).verdict, Decision::Approve);
    }
}

#[test]
fn the_remark_on_tests_outlasts_its_first_gap() {
    let gaps = ["def net", "def gross"].map(|quote| under("tests", finding("b.py", quote, "P2", quote)));
    let mut task = Task::new(&[]);
    assert_eq!(task.round(&[("b.py", BILLING)], &gaps).suggestions.len(), 1);
    let left = task.round(&[("b.py", &BILLING.replace("net", "paid"))], &[]).suggestions;
    assert_eq!(Vec::from_iter(left.iter().flat_map(|one| one.messages())), ["def gross"]);
}
