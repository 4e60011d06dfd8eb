//! Where a finding is and what proves it, what a review has spent, and what in a change deserves a second look.

use super::task::cost;
use crate::language::{Language, tr};
use crate::workflow::verdict::{Finding, Side, Unread};
use crate::workflow::{Spend, Usage};

/// The paths in a change that whoever merges it should be told of.
#[derive(Default)]
pub struct SensitiveFiles {
    /// With the line and the rule of each file's first secret.
    pub secrets: Vec<(String, u32, String)>,
    pub settings: Vec<String>,
    pub ci: Vec<String>,
    pub instructions: Vec<String>,
}

/// A sentence for each kind, which names every file of that kind.
pub fn sensitive_files(files: &SensitiveFiles, language: Language) -> Vec<String> {
    let secrets = Vec::from_iter(files.secrets.iter().map(|(path, line, rule)| format!("{path}:{line} ({rule})")));
    let kinds = [
        (&secrets, tr!(language, "It adds what looks like a secret: ", "它加入了疑似密钥的内容：")),
        (&files.settings, tr!(language, "It edits rolegate's settings: ", "它修改了 rolegate 的设置：")),
        (&files.ci, tr!(language, "It edits what CI runs: ", "它修改了 CI 运行的内容：")),
        (&files.instructions, tr!(language, "It edits what later agents are told: ", "它修改了给后续智能体的指令：")),
    ];
    kinds.into_iter().filter(|(named, _)| !named.is_empty()).map(|(named, lead)| lead + &language.list(named)).collect()
}

/// Where a finding is within its file. Models read this too, so it is always in English.
pub fn place(finding: &Finding) -> String {
    match (finding.line, finding.side) {
        (Some(line), Side::New) => format!("line {line}"),
        (Some(line), Side::Old) => format!("removed line {line}"),
        (None, _) => "quote not found".into(),
    }
}

/// Stands before a proof's command and output.
pub fn proven(language: Language) -> String {
    tr!(language, "Proven: this failed in a clean checkout.", "已证实：此命令曾在干净的检出中失败。")
}

/// All of a blocker's proof, for a front end that shows plain text.
pub fn proof(finding: &Finding, language: Language) -> Option<String> {
    finding.proof.as_ref().map(|proof| format!("{}\n{}", proven(language), proof.session()))
}

/// Stands before the proof of one of a verdict's `withdrawn`.
pub fn withdrawn(finding: &Finding, language: Language) -> String {
    let (severity, location) = (finding.severity, finding.location());
    tr!(
        language,
        "The reviewer withdrew a {severity} at {location}, though its proof has not passed.",
        "评审者撤回了 {location} 处的 {severity} 问题，但其证明命令仍未通过。"
    )
}

pub fn abridged(Unread { path, reason }: &Unread, language: Language) -> String {
    tr!(language, "read {path} without {reason}", "读取 {path} 时略去了：{reason}")
}

pub fn packs_read(done: usize, total: usize, language: Language) -> String {
    tr!(language, "Read {done} of {total} packs.", "已读完 {done} 组，共 {total} 组。")
}

pub fn still_reviewing(seconds: u64, language: Language) -> String {
    tr!(language, "Still reviewing, after {seconds} s.", "仍在评审，已用 {seconds} 秒。")
}

pub fn spent(spend: Spend, language: Language) -> String {
    let (Usage { input_tokens, output_tokens, cached_tokens, .. }, cost) = (spend.usage, cost(spend, language));
    tr!(
        language,
        "Spent {input_tokens} input tokens ({cached_tokens} cached) and {output_tokens} output tokens: {cost}.\n",
        "用了 {input_tokens} 个输入 token（{cached_tokens} 个来自缓存）和 {output_tokens} 个输出 token：{cost}。\n"
    )
}
