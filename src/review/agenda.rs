//! All that is settled before a model is called: which files, in which packs, under which lenses.

use super::diff::shown_path;
use super::lens::{self, FOLLOW_UP, Lens, Reach};
use super::pack::{self, File, Pack};
use super::round::{Deltas, LastRound, Prior, Unseen, by_path};
use super::rules::Rules;
use super::select::{Choice, Selector};
use super::{Assignment, Batch, Earlier, Scan, instructions, prompt, tools};
use crate::config::Folders;
use crate::config::review::ReviewSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::git::change::{Changes, Delta};
use crate::workflow::verdict::{Coverage, Unread};

/// Models miss more as a prompt grows, so a pack stays well under what they could hold.
const PACK_BYTES: usize = 64_000;
const OVERVIEW_BYTES: usize = 160_000;
const BYTES_PER_TOKEN: usize = 4;
/// A change within both of these takes one call.
const TINY_LINES: usize = 30;
const TINY_BYTES: usize = 8_000;
/// A file with this many changed lines gets a plan.
const PLAN_LINES: usize = 50;

pub struct Agenda {
    pub assignment: Assignment,
    pub system: String,
    /// The most pressing first.
    pub sittings: Vec<Sitting>,
    /// Whether the lenses are offered `plan`.
    pub plans: bool,
    /// The files that are to be read.
    pub files: Vec<PreviewedFile>,
    /// What needs no model: the skipped and failed files, and those that an earlier round has read.
    pub coverage: Coverage,
    /// The whole change.
    pub deltas: Deltas,
    /// For a file that an earlier round has read, what has changed since.
    pub since: Deltas,
    pub earlier_blockers: Vec<Prior>,
}

/// One pack, and the conversations about it.
pub struct Sitting {
    pub paths: Vec<String>,
    pub is_whole_change: bool,
    /// What stands before the diff.
    context: String,
    pub diff: String,
    pub passes: Vec<Pass>,
}

/// One conversation.
pub struct Pass {
    pub lens: String,
    pub concern: String,
    pub may_withdraw: bool,
}

impl Sitting {
    /// The first message of each pass.
    pub fn brief(&self) -> String {
        if self.diff.is_empty() {
            return format!("{}No file has changed since the last round.", self.context);
        }
        format!("{}# The code to review\n\n{}", self.context, self.diff)
    }

    pub fn tokens(&self) -> u64 {
        ((self.context.len() + self.diff.len()) / BYTES_PER_TOKEN) as u64
    }
}

/// What a review would read and cost.
#[derive(Debug, serde::Serialize)]
pub struct Preview {
    pub files: Vec<PreviewedFile>,
    pub skipped: Vec<Unread>,
    pub failed: Vec<Unread>,
    pub lenses: Vec<String>,
    /// If each lens answers at once, and finds nothing to check.
    pub calls: usize,
    pub input_tokens: u64,
    /// The part of the input that repeats an earlier call's start.
    pub cacheable_tokens: u64,
}

#[derive(Clone, Debug, serde::Serialize)]
pub struct PreviewedFile {
    pub path: String,
    pub added: usize,
    pub removed: usize,
    pub rules: Vec<String>,
}

/// Calls no model. Blocks on I/O.
pub fn preview(desk: &Desk, assignment: &Assignment, scan: Option<&Scan>) -> Result<Preview> {
    let agenda = desk.agenda(assignment.clone(), scan)?;
    let tools = tools::specs(agenda.plans, false);
    let tools: usize = tools.iter().map(|tool| tool.description.len() + tool.schema.to_string().len()).sum();
    let Coverage { skipped, failed, .. } = agenda.coverage;
    let mut preview = Preview {
        files: agenda.files,
        skipped,
        failed,
        lenses: Vec::new(),
        calls: 0,
        input_tokens: 0,
        cacheable_tokens: 0,
    };
    for sitting in &agenda.sittings {
        let shared = ((tools + agenda.system.len()) / BYTES_PER_TOKEN) as u64 + sitting.tokens();
        for (position, pass) in sitting.passes.iter().enumerate() {
            preview.calls += 1;
            preview.input_tokens += shared + (pass.concern.len() / BYTES_PER_TOKEN) as u64;
            preview.cacheable_tokens += if position > 0 { shared } else { 0 };
            if !preview.lenses.contains(&pass.lens) {
                preview.lenses.push(pass.lens.clone());
            }
        }
    }
    Ok(preview)
}

/// What it takes to draw up an agenda.
#[derive(Clone, Debug)]
pub struct Desk {
    pub repo: Repo,
    pub settings: ReviewSettings,
    pub folders: Folders,
    /// How much the model can read at once.
    pub context_tokens: u64,
}

impl Desk {
    /// Blocks on I/O.
    pub(super) fn agenda(&self, assignment: Assignment, scan: Option<&Scan>) -> Result<Agenda> {
        let changes = Changes::open(&self.repo)?;
        let rules = Rules::load(&self.repo, &self.folders, &assignment)?;
        let mut deltas = by_path(changes.deltas(&assignment.from, &assignment.to)?);
        deltas.retain(|path, _| scan.is_none_or(|scan| scan.covers(path)));
        let last_round = LastRound::load(&self.repo, &changes, &assignment)?;
        let mut earlier_blockers = last_round.as_ref().map_or(Ok(Vec::new()), |round| round.blockers(&deltas))?;
        earlier_blockers.retain(|prior| !assignment.dismissed.contains(&prior.finding.id));
        let mut selection = self.select(&changes, &assignment, &deltas, last_round.as_ref())?;
        selection.coverage.skipped.retain(|one| scan.is_none_or(|scan| scan.covers(&one.path)));

        let mut lenses = lens::chosen(&assignment, &self.settings);
        lenses.retain(|lens| !selection.files.is_empty() && (scan.is_none() || lens.reach != Reach::Whole));
        let has_news = |earlier: &&Earlier| {
            earlier.head != assignment.to || !earlier.replies.is_empty() || !selection.files.is_empty()
        };
        if let Some(earlier) = assignment.earlier.as_ref().filter(has_news).filter(|_| !earlier_blockers.is_empty()) {
            lenses.push(Lens::follow_up(&prompt::earlier_blockers(&earlier_blockers, &earlier.replies)));
        }
        let is_large = |file: &File| file.changed_lines() >= PLAN_LINES;
        let plans = scan.map_or_else(|| selection.files.iter().any(is_large), |scan| scan.plan);
        let seating = Seating { assignment: &assignment, scan, selection: &selection, rules: &rules, plans };
        let sittings = seating.sittings(&lenses, self.limit(PACK_BYTES), self.limit(OVERVIEW_BYTES));

        let previewed = |File { path, added, removed, .. }: &File| {
            let rules = rules.of(path).iter().map(|rule| rule.label.clone()).collect();
            PreviewedFile { path: path.clone(), added: *added, removed: *removed, rules }
        };
        Ok(Agenda {
            system: prompt::system(instructions(&self.repo, &assignment.trusted)?.as_deref()),
            files: selection.files.iter().map(previewed).collect(),
            coverage: selection.coverage,
            since: selection.since,
            assignment,
            sittings,
            plans,
            deltas,
            earlier_blockers,
        })
    }

    /// A diff takes at most about a third of the model's window. The rest is for what the lens goes on to read.
    fn limit(&self, bytes: usize) -> usize {
        bytes.min(usize::try_from(self.context_tokens).unwrap_or(usize::MAX).saturating_mul(5) / 4)
    }

    fn select(
        &self,
        changes: &Changes,
        assignment: &Assignment,
        deltas: &Deltas,
        last_round: Option<&LastRound<'_>>,
    ) -> Result<Selection> {
        let selector = Selector::load(&self.repo, assignment)?;
        let mut selection = Selection::default();
        selection.coverage.skipped.clone_from(&assignment.withheld);
        let mut unseen = Vec::new();
        for delta in deltas.values() {
            match last_round.map_or(Ok(Unseen::All), |round| round.unseen(delta))? {
                Unseen::All => unseen.push((delta.clone(), false)),
                Unseen::Only(since) => unseen.push((since, true)),
                Unseen::Nothing => selection.coverage.reviewed.push(delta.path().to_owned()),
            }
        }
        let undone: Vec<Delta> = last_round.map_or(Ok(Vec::new()), |round| round.undone(deltas))?;
        for (delta, was_read) in unseen.into_iter().chain(undone.into_iter().map(|delta| (delta, true))) {
            let path = delta.path().to_owned();
            match selector.choose(changes, &delta)? {
                Choice::Read(diff) => {
                    selection.files.push(File::new(&diff, self.limit(PACK_BYTES), &self.settings.risky));
                    selection.since.extend(was_read.then_some((path, delta)));
                }
                Choice::Skip(_) if was_read => selection.coverage.reviewed.push(path),
                Choice::Skip(reason) => selection.coverage.skipped.push(Unread::new(path, reason)),
                Choice::Fail(reason) => selection.coverage.failed.push(Unread::new(path, reason)),
            }
        }
        Ok(selection)
    }
}

impl Agenda {
    /// Models put `./`, `a/` or `b/` before a path, and copy it as the prompt spelt it.
    pub fn path_meant_by(&self, given: &str) -> String {
        let bare = given.trim_start_matches("./");
        let spellings =
            [Some(given), Some(bare), bare.strip_prefix("a/"), bare.strip_prefix("b/"), bare.strip_prefix('/')];
        let exact = spellings.into_iter().flatten().find(|path| self.deltas.contains_key(*path));
        let is_meant = |(path, delta): &(&String, &Delta)| {
            shown_path(path) == bare || delta.old.as_ref().is_some_and(|old| old.path == bare)
        };
        exact.or_else(|| self.deltas.iter().find(is_meant).map(|(path, _)| path.as_str())).unwrap_or(bare).to_owned()
    }
}

#[derive(Default)]
struct Selection {
    files: Vec<File>,
    coverage: Coverage,
    since: Deltas,
}

/// Seats the lenses at the packs.
struct Seating<'a> {
    assignment: &'a Assignment,
    scan: Option<&'a Scan>,
    selection: &'a Selection,
    rules: &'a Rules,
    plans: bool,
}

impl Seating<'_> {
    fn sittings(&self, lenses: &[Lens], pack_limit: usize, overview_limit: usize) -> Vec<Sitting> {
        let files = &self.selection.files;
        let mut packs = pack::fill(files, self.scan.map_or(Batch::Directory, |scan| scan.batch), pack_limit);
        let lenses: Vec<_> = lenses.iter().collect();
        if packs.len() <= 1 {
            // The one pack is the whole change, so every lens shares its prompt.
            let sitting = (!lenses.is_empty()).then(|| self.sitting(packs.pop().unwrap_or_default(), &lenses, true));
            return sitting.into_iter().collect();
        }
        let (wide, narrow): (Vec<_>, Vec<_>) = lenses.into_iter().partition(|lens| lens.reach == Reach::Whole);
        let mut sittings: Vec<_> = packs.into_iter().map(|pack| self.sitting(pack, &narrow, false)).collect();
        sittings.extend((!wide.is_empty()).then(|| self.sitting(pack::overview(files, overview_limit), &wide, true)));
        sittings
    }

    fn sitting(&self, pack: Pack<'_>, lenses: &[&Lens], is_whole_change: bool) -> Sitting {
        let lenses: Vec<_> = lenses.iter().copied().filter(|lens| lens.applies_to(&pack.files)).collect();
        let large = pack.files.iter().filter(|file| self.plans && file.changed_lines() >= PLAN_LINES);
        let to_plan: Vec<_> = large.map(|file| file.path.as_str()).collect();
        let changed_lines: usize = pack.files.iter().map(|file| file.changed_lines()).sum();
        let is_tiny = is_whole_change && changed_lines <= TINY_LINES && pack.diff.len() <= TINY_BYTES;
        let pass = |lenses: &[&Lens]| Pass {
            lens: if let [only] = lenses { only.name.clone() } else { "combined".into() },
            concern: prompt::concern(lenses, self.assignment.depth, &to_plan),
            may_withdraw: lenses.iter().any(|lens| lens.name == FOLLOW_UP),
        };
        let mut context = self.context(is_whole_change);
        if lenses.iter().any(|lens| lens.reach != Reach::Whole) {
            context.push_str(&prompt::rules(self.rules, &pack.files));
        }
        Sitting {
            passes: lenses.chunks(if is_tiny { lenses.len().max(1) } else { 1 }).map(pass).collect(),
            paths: pack.files.iter().map(|file| file.path.clone()).collect(),
            is_whole_change,
            context,
            diff: pack.diff,
        }
    }

    fn context(&self, is_whole_change: bool) -> String {
        let Selection { files, coverage, since } = self.selection;
        let mut context = prompt::purpose(self.assignment);
        if self.scan.is_some() {
            return context + prompt::SCAN;
        }
        if !since.is_empty() || !coverage.reviewed.is_empty() {
            context.push_str(prompt::LATER_ROUND);
        }
        if !is_whole_change || *coverage != Coverage::default() {
            context.push_str(&prompt::file_list(files, coverage));
        }
        context
    }
}
