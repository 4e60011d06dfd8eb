//! All that is settled before a model is called: which files, in which batches, under which lenses.

use std::collections::BTreeSet;

use super::diff::shown_path;
use super::group::{self, File, FileGroup};
use super::lens::{self, ACCEPTANCE, FOLLOW_UP, Lens, LensScope};
use super::prompt;
use super::request::{BatchBy, ReviewRequest};
use super::rules::Rules;
use super::select::{Selection, select};
use crate::config::Folders;
use crate::config::review::ReviewSettings;
use crate::error::Result;
use crate::git::change::Delta;
use crate::instructions::Instructions;
use crate::secrets::{HeldKeys, MASK_START, Masker};
use crate::workflow::verdict::Rounds;

pub const BYTES_PER_TOKEN: usize = 4;
/// Models miss more as a prompt grows, so a batch stays well under what they could hold.
const BATCH_BYTES: usize = 64_000;
/// Of the nested folders' instructions in one batch.
const INSTRUCTION_BYTES: usize = 64_000;
const OVERVIEW_BYTES: usize = 160_000;
/// A change within both of these takes one call.
const TINY_LINES: usize = 30;
const TINY_BYTES: usize = 8_000;

pub struct ReviewPlan {
    pub request: ReviewRequest,
    /// The ids of the findings that the user marked wrong, and the fingerprints of the secrets that they allowed.
    pub waived: BTreeSet<String>,
    pub selection: Selection,
    /// All that a model gets from the repository passes through it.
    pub masker: Masker,
    pub held: HeldKeys,
    pub system: String,
    instructions: Instructions,
    pub offers_plan_tool: bool,
    /// The most pressing first.
    pub batches: Vec<Batch>,
}

/// Files that are read together, and what is asked about them. Users know it as a pack.
pub struct Batch {
    /// Ends the names of its conversations.
    pub label: String,
    pub paths: Vec<String>,
    pub is_whole_change: bool,
    preamble: String,
    pub diff: String,
    pub questions: Vec<Question>,
}

/// Each takes one conversation.
pub struct Question {
    pub lens: String,
    pub text: String,
    pub may_withdraw: bool,
    pub has_images: bool,
}

impl ReviewPlan {
    /// Blocks on I/O.
    pub fn new(
        request: ReviewRequest,
        waived: BTreeSet<String>,
        settings: &ReviewSettings,
        folders: &Folders,
        held: HeldKeys,
        context_tokens: u64,
    ) -> Result<Self> {
        // A diff takes at most about a third of the model's window. The rest is for what the lens goes on to read.
        let room = usize::try_from(context_tokens).unwrap_or(usize::MAX).saturating_mul(5) / 4;
        let masker = Masker::new(held.clone());
        let mut selection = select(&request, &masker, |diff| File::new(diff, BATCH_BYTES.min(room), &settings.risky))?;
        let Selection { files, earlier_blockers, .. } = &mut selection;
        let rules = Rules::load(&request, folders, &String::from_iter(files.iter().map(|file| file.path.as_str())))?;
        files.iter_mut().for_each(|file| file.rules = rules.of(&file.path));
        earlier_blockers.retain(|blocker| !waived.contains(&blocker.finding.id));

        let mut lenses = lens::chosen(&request, settings);
        lenses.retain(|lens| !files.is_empty() && (request.scan.is_none() || lens.scope != LensScope::WholeChange));
        let has_news = |last: &Rounds| last.head != request.to || !request.replies.is_empty() || !files.is_empty();
        if request.earlier.as_ref().is_some_and(has_news) && !earlier_blockers.is_empty() {
            lenses.push(Lens::follow_up(&prompt::earlier_blockers(earlier_blockers, &request.replies, &masker)));
        }
        let offers_plan_tool =
            request.scan.as_ref().is_none_or(|scan| !scan.no_plan) && files.iter().any(File::needs_a_plan);
        let instructions = Instructions::read(&request.repo, &request.trusted)?;
        let system = prompt::system(instructions.top().map(|text| masker.mask_text(text)))
            + &masker.mask_text(&request.standing);
        let mut plan = Self {
            request,
            waived,
            selection,
            masker,
            held,
            system,
            instructions,
            offers_plan_tool,
            batches: Vec::new(),
        };
        plan.batches = plan.batches(&lenses, room);
        // The batches hold the same text.
        plan.selection.files.iter_mut().for_each(|file| file.parts.clear());
        Ok(plan)
    }

    fn batches(&self, lenses: &[Lens], room: usize) -> Vec<Batch> {
        let (files, scan) = (&self.selection.files, self.request.scan.as_ref());
        let mut groups = group::fill(files, scan.map_or(BatchBy::Directory, |scan| scan.batch), BATCH_BYTES.min(room));
        let shared = prompt::preamble(&self.request, &self.selection, groups.len() > 1, &self.masker);
        let batch = |group: FileGroup<'_>, lenses: &[&Lens], is_whole_change| {
            let paths = group.files.iter().map(|file| file.path.as_str());
            let nested = self.instructions.covering(paths, INSTRUCTION_BYTES.min(room / 2));
            let preamble =
                shared.clone() + &prompt::folder_conventions(nested.map(|text| self.masker.mask_text(&text)));
            self.batch(group, lenses, preamble, is_whole_change)
        };
        if groups.len() <= 1 {
            // The one batch is the whole change, so every lens shares its prompt.
            let only = batch(groups.pop().unwrap_or_default(), &Vec::from_iter(lenses), true);
            return Vec::from_iter((!lenses.is_empty()).then_some(only));
        }
        let (wide, narrow): (Vec<_>, Vec<_>) = lenses.iter().partition(|lens| lens.scope == LensScope::WholeChange);
        let overview = || batch(group::overview(files, OVERVIEW_BYTES.min(room)), &wide, true);
        let batches = groups.into_iter().map(|group| batch(group, &narrow, false));
        let batches = batches.chain((!wide.is_empty()).then(overview)).zip(1..);
        batches.map(|(batch, number): (_, u32)| Batch { label: format!(", pack {number}"), ..batch }).collect()
    }

    fn batch(&self, group: FileGroup<'_>, lenses: &[&Lens], mut preamble: String, is_whole_change: bool) -> Batch {
        let FileGroup { files, diff } = group;
        let lenses: Vec<_> = lenses.iter().copied().filter(|lens| lens.applies_to(&files)).collect();
        let to_plan: Vec<_> =
            files.iter().copied().filter(|file| self.offers_plan_tool && file.needs_a_plan()).collect();
        let changed_lines: usize = files.iter().map(|file| file.changed_lines()).sum();
        let is_tiny = is_whole_change && changed_lines <= TINY_LINES && diff.len() <= TINY_BYTES;
        let question = |lenses: &[&Lens]| Question {
            lens: if let [only] = lenses { only.name.clone() } else { "combined".into() },
            text: prompt::concern(lenses, self.request.depth, &to_plan),
            may_withdraw: lenses.iter().any(|lens| lens.name == FOLLOW_UP),
            has_images: lenses.iter().any(|lens| lens.name == ACCEPTANCE),
        };
        let questions = lenses.chunks(if is_tiny { lenses.len().max(1) } else { 1 }).map(question).collect();
        if lenses.iter().any(|lens| lens.scope != LensScope::WholeChange) {
            preamble.push_str(&self.masker.mask_text(&prompt::rules(&files)));
        }
        preamble.extend(diff.contains(MASK_START).then_some(prompt::MASKS));
        let paths = files.iter().map(|file| file.path.clone()).collect();
        Batch { label: String::new(), paths, is_whole_change, preamble, diff, questions }
    }

    /// Models put `./`, `a/` or `b/` before a path and `:12` after it, and copy it as the prompt spelt it.
    pub fn path_meant_by(&self, given: &str) -> String {
        let deltas = &self.selection.deltas;
        let unnumbered = given.rsplit_once(':').filter(|(_, line)| line.parse::<u32>().is_ok());
        let bare = unnumbered.map_or(given, |(path, _)| path).trim_start_matches("./");
        let spellings =
            [Some(given), Some(bare), bare.strip_prefix("a/"), bare.strip_prefix("b/"), bare.strip_prefix('/')];
        let exact = spellings.into_iter().flatten().find(|path| deltas.contains_key(*path));
        let is_meant = |(path, delta): &(&String, &Delta)| {
            shown_path(path) == bare || delta.old.as_ref().is_some_and(|old| old.path == bare)
        };
        exact.or_else(|| deltas.iter().find(is_meant).map(|(path, _)| path.as_str())).unwrap_or(bare).to_owned()
    }
}

impl Batch {
    /// The first message of each of its conversations.
    pub fn material(&self) -> String {
        if self.diff.is_empty() {
            return format!("{}No file has changed since the last round.", self.preamble);
        }
        format!("{}# The code to review\n\n{}", self.preamble, self.diff)
    }

    pub fn tokens(&self) -> u64 {
        ((self.preamble.len() + self.diff.len()) / BYTES_PER_TOKEN) as u64
    }
}
