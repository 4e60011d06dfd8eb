//! GitHub's three kinds of result: check runs, workflow runs and commit statuses.

use serde::Deserialize;

use crate::error::Result;
use crate::forge::remote::api::{Api, if_readable, refusal_in};
use crate::forge::remote::ci::actions::{self, Run};
use crate::forge::remote::ci::{self, Check, Ci, check_state};
use crate::workflow::{CheckState, Commit};

#[derive(Deserialize)]
struct CheckRun {
    id: u64,
    name: String,
    conclusion: Option<String>,
    output: Output,
    app: Option<App>,
    check_suite: Option<Suite>,
}

#[derive(Deserialize)]
struct Output {
    title: Option<String>,
    summary: Option<String>,
    text: Option<String>,
}

#[derive(Deserialize)]
struct App {
    id: i64,
    slug: Option<String>,
}

#[derive(Deserialize)]
struct Suite {
    id: u64,
}

pub async fn read(api: &Api, commit: &Commit) -> Result<Ci> {
    // These come first, so that each one's workflow run is in the later list.
    let listed = api.list_under::<CheckRun>(&format!("commits/{commit}/check-runs"), "/check_runs").await;
    let check_runs = if_readable(listed)?;
    let runs = match actions::runs(api, commit).await {
        // With neither list, a failed workflow would go unseen.
        Err(error) if check_runs.is_none() && matches!(refusal_in(&error), Some((403, _))) => return Err(error),
        runs => if_readable(runs)?,
    };
    let is_partial = check_runs.is_none();
    let workflows = runs.as_ref().map(|runs| runs.iter().map(|run| run.file().to_owned()).collect());
    let (check_runs, runs) = (check_runs.unwrap_or_default(), runs.unwrap_or_default());
    let current = || check_runs.iter().filter(|one| !check_runs.iter().any(|other| other.supersedes(one)));

    let mut checks =
        Vec::from_iter(current().filter(|one| !runs.iter().any(|run| one.is_of(run))).map(CheckRun::check));
    for run in runs.iter().filter(|run| !run.is_superseded(&runs)) {
        let jobs = if is_partial {
            run.jobs(api).await?.iter().map(|job| Check::new(job.name.clone(), job.state())).collect()
        } else {
            current().filter(|one| one.is_of(run)).map(CheckRun::check).collect()
        };
        checks.extend(checks_of(run, jobs));
    }
    checks.extend(ci::statuses(api, commit).await?.into_iter().map(Check::from));
    Ok(Ci { checks, workflows, is_partial })
}

/// A job that is queued, or waits for another, has no check yet. The run then stands in for it.
fn checks_of(run: &Run, mut jobs: Vec<Check>) -> impl Iterator<Item = Check> {
    for job in jobs.iter_mut().filter(|job| job.state == CheckState::Failed && run.is_running_again()) {
        job.state = CheckState::Pending;
    }
    if run.state() != CheckState::Passed && !jobs.iter().any(|job| job.state == run.state()) {
        jobs.push(Check { output: run.html_url.clone(), ..Check::new(run.name().to_owned(), run.state()) });
    }
    jobs.into_iter().map(|job| Check {
        is_cancelled: run.is_cancelled() && job.state == CheckState::Pending,
        by_actions: true,
        workflow: Some(run.file().to_owned()),
        ..job
    })
}

impl CheckRun {
    fn suite(&self) -> Option<u64> {
        self.check_suite.as_ref().map(|suite| suite.id)
    }

    fn app(&self) -> Option<i64> {
        self.app.as_ref().map(|app| app.id)
    }

    fn by_actions(&self) -> bool {
        self.app.as_ref().is_some_and(|app| app.slug.as_deref() == Some("github-actions"))
    }

    fn is_of(&self, run: &Run) -> bool {
        self.suite().is_some() && self.suite() == run.check_suite_id
    }

    /// Two workflows can share a job's name, so across suites that name replaces only a job that was cancelled.
    fn supersedes(&self, other: &Self) -> bool {
        self.id > other.id
            && (&self.name, self.app()) == (&other.name, other.app())
            && (!self.by_actions() || self.suite() == other.suite() || other.conclusion.as_deref() == Some("cancelled"))
    }

    fn check(&self) -> Check {
        let Output { title, summary, text } = &self.output;
        Check {
            name: self.name.clone(),
            state: check_state(self.conclusion.as_deref()),
            output: [title, summary, text].into_iter().flatten().cloned().collect::<Vec<_>>().join("\n"),
            by_actions: self.by_actions(),
            app: self.app(),
            workflow: None,
            is_cancelled: self.conclusion.as_deref() == Some("cancelled"),
        }
    }
}
