//! All that is settled before a model is called: which files, in which packs, under which lenses.

use std::collections::BTreeSet;

use super::diff::shown_path;
use super::lens::{self, Lens, Reach};
use super::pack::File;
use super::preview::PreviewedFile;
use super::round::{Deltas, LastRound, Prior, by_path};
use super::rules::Rules;
use super::select::Selector;
use super::sitting::{Seating, Sitting};
use super::{Assignment, Earlier, Scan, instructions, prompt};
use crate::config::Folders;
use crate::config::review::ReviewSettings;
use crate::error::Result;
use crate::git::Repo;
use crate::git::change::{Delta, ObjectReader};
use crate::secrets::{HeldKeys, Masker};
use crate::workflow::verdict::{Coverage, Finding};

/// Models miss more as a prompt grows, so a pack stays well under what they could hold.
const PACK_BYTES: usize = 64_000;
const OVERVIEW_BYTES: usize = 160_000;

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
    /// All that a model gets from the repository passes through it.
    pub masker: Masker,
    /// The engine's own findings, on the secrets that the change adds.
    pub secrets: Vec<Finding>,
}

/// What it takes to draw up an agenda.
pub struct Desk {
    pub repo: Repo,
    pub settings: ReviewSettings,
    pub folders: Folders,
    pub held: HeldKeys,
    /// How much the model can read at once.
    pub context_tokens: u64,
}

impl Desk {
    /// Blocks on I/O.
    pub(super) fn agenda(&self, assignment: Assignment, scan: Option<&Scan>) -> Result<Agenda> {
        let changes = ObjectReader::open(&self.repo)?;
        let masker = Masker::new(self.held.clone());
        let rules = Rules::load(&self.repo, &self.folders, &assignment)?;
        let mut change = changes.deltas(&assignment.from, &assignment.to)?;
        change.retain(|delta| scan.is_none_or(|scan| scan.covers(delta.path())));
        let withheld: BTreeSet<_> = assignment.withheld.iter().map(|file| file.path.as_str()).collect();
        change.retain(|delta| !withheld.contains(delta.path()));
        let deltas = by_path(change.clone());
        let last_round = LastRound::load(&self.repo, &changes, &masker, &assignment, &deltas)?;

        let to_file = |diff: &_| File::new(diff, self.limit(PACK_BYTES), &self.settings.risky);
        let mut selection =
            Selector::load(&self.repo, &changes, &masker, &assignment)?.select(change, last_round.as_ref(), to_file)?;
        let withheld = assignment.withheld.iter().filter(|file| scan.is_none_or(|scan| scan.covers(&file.path)));
        selection.coverage.skipped.extend(withheld.cloned());
        let mut earlier_blockers = last_round.as_ref().map_or(Ok(Vec::new()), LastRound::blockers)?;
        earlier_blockers.retain(|prior| !assignment.dismissed.contains(&prior.finding.id));

        let mut lenses = lens::chosen(&assignment, &self.settings);
        lenses.retain(|lens| !selection.files.is_empty() && (scan.is_none() || lens.reach != Reach::Whole));
        let has_news = |earlier: &&Earlier| {
            earlier.head != assignment.to || !earlier.replies.is_empty() || !selection.files.is_empty()
        };
        if let Some(earlier) = assignment.earlier.as_ref().filter(has_news).filter(|_| !earlier_blockers.is_empty()) {
            lenses.push(Lens::follow_up(&prompt::earlier_blockers(&earlier_blockers, &earlier.replies, &masker)));
        }
        let plans = scan.is_none_or(|scan| scan.plan) && selection.files.iter().any(File::needs_a_plan);
        let seating =
            Seating { assignment: &assignment, scan, selection: &selection, rules: &rules, masker: &masker, plans };
        let sittings = seating.sittings(&lenses, self.limit(PACK_BYTES), self.limit(OVERVIEW_BYTES));

        let previewed = |File { path, added, removed, .. }: &File| {
            let rules = rules.of(path).iter().map(|rule| rule.label.clone()).collect();
            PreviewedFile { path: path.clone(), added: *added, removed: *removed, rules }
        };
        let instructions = instructions(&self.repo, &assignment.trusted)?.map(|text| masker.mask_text(&text));
        Ok(Agenda {
            system: prompt::system(instructions.as_deref()),
            secrets: selection.secrets.iter().filter_map(|secret| secret.finding(&assignment, &masker)).collect(),
            files: selection.files.iter().map(previewed).collect(),
            coverage: selection.coverage,
            since: selection.since,
            assignment,
            sittings,
            plans,
            deltas,
            earlier_blockers,
            masker,
        })
    }

    /// A diff takes at most about a third of the model's window. The rest is for what the lens goes on to read.
    fn limit(&self, bytes: usize) -> usize {
        bytes.min(usize::try_from(self.context_tokens).unwrap_or(usize::MAX).saturating_mul(5) / 4)
    }
}

impl Agenda {
    /// Models put `./`, `a/` or `b/` before a path and `:12` after it, and copy it as the prompt spelt it.
    pub fn path_meant_by(&self, given: &str) -> String {
        let unnumbered = given.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok());
        let bare = unnumbered.map_or(given, |(path, _)| path).trim_start_matches("./");
        let spellings =
            [Some(given), Some(bare), bare.strip_prefix("a/"), bare.strip_prefix("b/"), bare.strip_prefix('/')];
        let exact = spellings.into_iter().flatten().find(|path| self.deltas.contains_key(*path));
        let is_meant = |(path, delta): &(&String, &Delta)| {
            shown_path(path) == bare || delta.old.as_ref().is_some_and(|old| old.path == bare)
        };
        exact.or_else(|| self.deltas.iter().find(is_meant).map(|(path, _)| path.as_str())).unwrap_or(bare).to_owned()
    }
}
