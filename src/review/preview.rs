//! What a review would read and cost.

use super::sitting::BYTES_PER_TOKEN;
use super::{Assignment, Desk, Scan, tools};
use crate::error::Result;
use crate::workflow::verdict::{Coverage, Unread};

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
