//! What a review would read and cost.

use super::group::File;
use super::plan::{BYTES_PER_TOKEN, ReviewPlan};
use super::proof::Reruns;
use super::request::ReviewRequest;
use super::tools;
use crate::agent::{DEFAULT_CONTEXT_TOKENS, ModelProfile};
use crate::config::{Folders, UserConfig};
use crate::error::Result;
use crate::keys::{self, Keyring};
use crate::workflow::verdict::{Coverage, Unread};

#[derive(Default, serde::Serialize)]
pub struct Preview {
    pub files: Vec<File>,
    pub skipped: Vec<Unread>,
    pub failed: Vec<Unread>,
    pub abridged: Vec<Unread>,
    pub lenses: Vec<String>,
    /// If each conversation ends at once, and finds nothing to check.
    pub calls: usize,
    pub input_tokens: u64,
    /// The part of the input that repeats an earlier call's start.
    pub cacheable_tokens: u64,
}

/// For the reviewer with the smallest window. Calls no model, and blocks on I/O.
pub fn preview(request: ReviewRequest, config: &UserConfig, folders: &Folders) -> Result<Preview> {
    let reviewers = config.roles.reviewers.iter().filter_map(|name| ModelProfile::of(config, name).ok());
    let window = reviewers.map(|profile| profile.context_tokens()).min().unwrap_or(DEFAULT_CONTEXT_TOKENS);
    let held = Keyring::new(config, &keys::from_environment).without_gh();
    let plan = ReviewPlan::new(request, [].into(), &Reruns::default(), &config.review, folders, held, window)?;
    let tools = tools::specs(false);
    let tools: usize = tools.iter().map(|tool| tool.description.len() + tool.schema.to_string().len()).sum();
    let Coverage { skipped, failed, abridged, .. } = plan.selection.coverage;
    let mut preview = Preview { files: plan.selection.files, skipped, failed, abridged, ..Preview::default() };
    for batch in &plan.batches {
        let shared = ((tools + plan.system.len()) / BYTES_PER_TOKEN) as u64 + batch.tokens();
        for (position, question) in batch.questions.iter().enumerate() {
            preview.calls += 1;
            preview.input_tokens += shared + (question.text.len() / BYTES_PER_TOKEN) as u64;
            preview.cacheable_tokens += if position > 0 { shared } else { 0 };
            for lens in &question.lenses {
                preview.lenses.extend((!preview.lenses.contains(lens)).then(|| lens.clone()));
            }
        }
    }
    Ok(preview)
}
