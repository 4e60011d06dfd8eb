//! All that is settled before a model is called: which files, in which batches, under which lenses.

use super::diff::shown_path;
use super::group::{self, File, FileGroup};
use super::lens::{self, ACCEPTANCE, COMBINED, FOLLOW_UP, Lens, SECURITY};
use super::proof::Reruns;
use super::request::{BatchBy, ReviewRequest};
use super::rules::Rules;
use super::select::{Selection, select};
use super::{join, prompt};
use crate::config::Folders;
use crate::config::review::ReviewSettings;
use crate::error::Result;
use crate::git::change::Delta;
use crate::instructions::Instructions;
use crate::secrets::{HeldKeys, MASK_START, Masker};
use crate::workflow::verdict::{Dismissed, Finding, Rounds};

pub const BYTES_PER_TOKEN: usize = 4;
/// Models miss more as a prompt grows, so a batch stays well under what they could hold.
const BATCH_BYTES: usize = 64_000;
/// Of the nested folders' instructions in one batch.
const INSTRUCTION_BYTES: usize = 64_000;
/// A task is held to its criteria as a whole. Any other overview only points the way, and is as large as a batch.
const TASK_OVERVIEW_BYTES: usize = 160_000;
/// A change within both of these takes one conversation, however risky it is.
const TINY_LINES: usize = 30;
const TINY_BYTES: usize = 8_000;

pub struct ReviewPlan {
    pub request: ReviewRequest,
    /// The findings that the user marked wrong, and the fingerprints of the secrets that they allowed.
    pub waived: Dismissed,
    /// The blockers that earlier rounds took back, and whose proofs have yet to pass.
    pub withdrawn: Vec<Finding>,
    pub selection: Selection,
    /// All that a model gets from the repository passes through it.
    pub masker: Masker,
    pub held: HeldKeys,
    pub system: String,
    instructions: Instructions,
    /// The most of a diff that one conversation is shown.
    pub batch_bytes: usize,
    pub lenses: Vec<Lens>,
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

/// What of the change a batch holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Part {
    Whole,
    OneOfSeveral,
    /// All the files of several batches, shortened.
    Overview,
}

/// Each takes one conversation.
pub struct Question {
    /// The names of those that it carries.
    pub lenses: Vec<String>,
    pub text: String,
}

impl ReviewPlan {
    /// Blocks on I/O.
    pub fn new(
        request: ReviewRequest,
        waived: Dismissed,
        reruns: &Reruns,
        settings: &ReviewSettings,
        folders: &Folders,
        held: HeldKeys,
        context_tokens: u64,
    ) -> Result<Self> {
        // A diff takes at most about a third of the model's window. The rest is for what the lens goes on to read.
        let room = usize::try_from(context_tokens).unwrap_or(usize::MAX).saturating_mul(5) / 4;
        let masker = Masker::new(held.clone());
        let mut selection =
            select(&request, &waived, &masker, |diff| File::new(diff, BATCH_BYTES.min(room), &settings.risky))?;
        let Selection { files, earlier, .. } = &mut selection;
        let rules = Rules::load(&request, folders, &String::from_iter(files.iter().map(|file| file.path.as_str())))?;
        files.iter_mut().for_each(|file| file.rules = rules.of(&file.path));
        earlier.iter_mut().for_each(|one| reruns.apply(one, &masker));
        *earlier = join::rejoined(earlier);
        let withdrawn = reruns.withdrawn(&request, &waived, &masker);

        let mut lenses = if files.is_empty() { Vec::new() } else { lens::chosen(&request, settings) };
        let has_news = |last: &Rounds| last.head != request.to || !request.replies.is_empty() || !files.is_empty();
        // Suggestions alone are worth no conversation of their own.
        let is_due = earlier.iter().any(|one| one.finding.severity.blocks() || !files.is_empty());
        if request.earlier.as_ref().is_some_and(has_news) && is_due {
            lenses.push(Lens::follow_up(&prompt::earlier_findings(earlier, &request.replies, &masker)));
        }
        let instructions = Instructions::read(&request.repo, &request.trusted)?;
        let system = prompt::system(instructions.top().map(|text| masker.mask_text(text)))
            + &masker.mask_text(&request.standing);
        let mut plan = Self {
            request,
            waived,
            withdrawn,
            selection,
            masker,
            held,
            system,
            instructions,
            batch_bytes: BATCH_BYTES.min(room),
            lenses,
            batches: Vec::new(),
        };
        plan.batches = plan.batches(room);
        // The batches hold the same text.
        plan.selection.files.iter_mut().for_each(|file| file.parts.clear());
        Ok(plan)
    }

    fn batches(&self, room: usize) -> Vec<Batch> {
        let (files, scan) = (&self.selection.files, self.request.scan.as_ref());
        let mut groups = group::fill(files, scan.map_or(BatchBy::Directory, |scan| scan.batch), self.batch_bytes);
        let shared = prompt::preamble(&self.request, &self.selection, groups.len() > 1, &self.masker);
        let batch = |FileGroup { files, diff }: FileGroup<'_>, part| {
            let paths = Vec::from_iter(files.iter().map(|file| file.path.clone()));
            let nested = self.instructions.covering(paths.iter().map(String::as_str), INSTRUCTION_BYTES.min(room / 2));
            let mut preamble =
                shared.clone() + &prompt::folder_conventions(nested.map(|text| self.masker.mask_text(&text)));
            if part != Part::Overview {
                preamble.push_str(&self.masker.mask_text(&prompt::rules(&files)));
            }
            preamble.extend(diff.contains(MASK_START).then_some(prompt::MASKS));
            let (questions, is_whole_change) = (self.questions(&files, diff.len(), part), part != Part::OneOfSeveral);
            Batch { label: String::new(), paths, is_whole_change, preamble, diff, questions }
        };
        if groups.len() <= 1 {
            let only = groups.pop().unwrap_or_default();
            return Vec::from_iter((!self.lenses.is_empty()).then(|| batch(only, Part::Whole)));
        }
        let limit = if self.request.task.is_some() { TASK_OVERVIEW_BYTES.min(room) } else { self.batch_bytes };
        let overview = || batch(group::overview(files, limit), Part::Overview);
        let batches = groups.into_iter().map(|group| batch(group, Part::OneOfSeveral));
        let batches = batches.chain(self.lenses.iter().any(Lens::reads_whole_change).then(overview)).zip(1..);
        batches.map(|(batch, number): (_, u32)| Batch { label: format!(", pack {number}"), ..batch }).collect()
    }

    /// One that carries every concern, and on a risky batch another for security.
    fn questions(&self, files: &[&File], bytes: usize, part: Part) -> Vec<Question> {
        let reads = |lens: &&Lens| match part {
            Part::Whole => lens.applies_to(files),
            Part::OneOfSeveral => lens.applies_to(files) && lens.reads_each_batch(),
            Part::Overview => lens.reads_whole_change(),
        };
        let changed_lines: usize = files.iter().map(|file| file.changed_lines()).sum();
        let is_tiny = part == Part::Whole && changed_lines <= TINY_LINES && bytes <= TINY_BYTES;
        let is_risky = !is_tiny && files.iter().any(|file| file.is_risky());
        let (apart, together): (Vec<_>, Vec<_>) =
            self.lenses.iter().filter(reads).partition(|lens| is_risky && lens.name == SECURITY);
        let question = |lenses: &[&Lens], others: &[&Lens]| Question {
            lenses: lenses.iter().map(|lens| lens.name.clone()).collect(),
            text: prompt::concerns(lenses, others, part, self.request.depth),
        };
        let second = (!apart.is_empty()).then(|| question(&apart, &together));
        [question(&together, &apart)].into_iter().chain(second).collect()
    }

    pub fn is_users_lens(&self, name: &str) -> bool {
        self.lenses.iter().any(|lens| lens.is_users && lens.name == name)
    }

    /// A finding that names no lens may come from any that its conversation carried.
    pub fn may_be_users_lens(&self, name: &str) -> bool {
        self.lenses.iter().any(|lens| lens.is_users && (lens.name == name || name == COMBINED))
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

impl Question {
    /// It also stands for the lens of a finding that names none.
    pub fn name(&self) -> &str {
        if let [only] = &self.lenses[..] { only } else { COMBINED }
    }

    pub fn may_withdraw(&self) -> bool {
        self.lenses.iter().any(|lens| lens == FOLLOW_UP)
    }

    pub fn has_images(&self) -> bool {
        self.lenses.iter().any(|lens| lens == ACCEPTANCE)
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
