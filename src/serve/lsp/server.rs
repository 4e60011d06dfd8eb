//! What the editor asks for, and what it is shown.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use gen_lsp_types::MessageType;
use lsp_server::{ErrorCode, ResponseError};
use serde_json::{Value, json};
use url::Url;

use super::actions::{self, Command};
use super::editor::Editor;
use super::findings::TrackedFinding;
use super::jobs::{Job, Jobs, Outcome, repo_of};
use crate::error::{Error, Result};
use crate::git::Repo;
use crate::review::output::counted;
use crate::store::findings::{Findings, Mark};
use crate::text;
use crate::workflow::verdict::Verdict;

pub struct Server {
    pub jobs: Jobs,
    editor: Editor,
    workspace: PathBuf,
    reviews_on_save: bool,
    /// Each open file's address as the editor spells it, and its text.
    open: BTreeMap<PathBuf, (Url, String)>,
    findings: Vec<TrackedFinding>,
    /// The address under which each file's diagnostics were last published.
    shown: BTreeMap<PathBuf, Url>,
}

impl Server {
    pub fn new(editor: Editor, initialize: &Value) -> Self {
        let roots = [&initialize["workspaceFolders"][0]["uri"], &initialize["rootUri"]];
        Self {
            jobs: Jobs::default(),
            editor,
            workspace: roots.into_iter().find_map(file_at).map_or(".".into(), |(path, _)| path),
            reviews_on_save: initialize["initializationOptions"]["reviewOnSave"] == true,
            open: BTreeMap::new(),
            findings: Vec::new(),
            shown: BTreeMap::new(),
        }
    }

    pub fn on_request(&mut self, method: &str, params: &Value) -> Result<Value, ResponseError> {
        let refuse = |code: ErrorCode, message| ResponseError { code: code as i32, message, data: None };
        match method {
            "textDocument/codeAction" => return Ok(json!(actions::offered(params))),
            "workspace/executeCommand" => {
                let name = params["command"].as_str().unwrap_or_default();
                let unknown = |_| refuse(ErrorCode::InvalidParams, format!("rolegate has no command `{name}`."));
                if let Err(error) = self.execute(name.parse().map_err(unknown)?, &params["arguments"]) {
                    self.show_error(&error);
                }
            }
            "shutdown" => self.jobs = Jobs::default(),
            _ => return Err(refuse(ErrorCode::MethodNotFound, format!("rolegate does not answer `{method}`."))),
        }
        Ok(Value::Null)
    }

    pub fn on_notification(&mut self, method: &str, params: &Value) {
        let Some((file, uri)) = file_at(&params["textDocument"]["uri"]) else { return };
        let text = match method {
            "textDocument/didOpen" => params["textDocument"]["text"].as_str(),
            "textDocument/didChange" => {
                params["contentChanges"].as_array().and_then(|all| all.last()?["text"].as_str())
            }
            "textDocument/didClose" => None,
            "textDocument/didSave" if self.reviews_on_save => {
                let Some(repo) = checkout_of(&file) else { return };
                return self.jobs.start_if_changed(file, &repo, self.editor.clone());
            }
            _ => return,
        };
        match text {
            Some(text) => self.open.insert(file.clone(), (uri, text.trim_start_matches('\u{feff}').to_owned())),
            None => self.open.remove(&file),
        };
        self.publish(&file);
    }

    pub fn on_finished(&mut self, job: Job, outcome: Outcome) {
        let (verdict, found) = match outcome {
            Ok(reviewed) => reviewed,
            Err(error) => return self.show_error(&error),
        };
        // A review that failed on a file says nothing against its earlier findings.
        let has_failed =
            |old: &TrackedFinding| verdict.coverage.failed.iter().any(|file| file.path == old.finding.path);
        let is_scan = matches!(job, Job::Scan(_));
        let is_covered = |old: &TrackedFinding| old.from_scan == is_scan && old.file.starts_with(job.path());
        let is_found =
            |old: &TrackedFinding| found.iter().any(|new| new.file == old.file && new.finding.id == old.finding.id);
        self.findings.retain(|old| !is_found(old) && (!is_covered(old) || has_failed(old)));
        self.findings.extend(found);
        self.publish_all();
        match verdict.coverage.failed.first() {
            Some(file) => {
                let failed = counted(verdict.coverage.failed.len(), "file");
                let cause = format!("The review is incomplete: {failed} failed. {}: {}", file.path, file.reason);
                self.editor.show(MessageType::Error, &cause);
            }
            None => self.editor.show(job.message_type(), &summary(&verdict)),
        }
    }

    fn execute(&mut self, command: Command, arguments: &Value) -> Result<()> {
        let file = file_at(&arguments[0]).map(|(file, _)| file);
        let repo = || repo_of(file.as_ref().unwrap_or(&self.workspace));
        match command {
            Command::Review => self.jobs.start(Job::Change(repo()?.root().into()), self.editor.clone()),
            Command::Scan => {
                let unnamed =
                    || Error::wrong("No file was named to scan.", "Open a saved file, and use its code action.");
                self.jobs.start(Job::Scan(file.ok_or_else(unnamed)?), self.editor.clone());
            }
            Command::Clear => {
                self.jobs = Jobs::default();
                self.findings.clear();
            }
            Command::MarkWrong => {
                let unnamed = || Error::wrong("No finding was named.", "Use the code action on its line.");
                let id = arguments[1].as_str().ok_or_else(unnamed)?;
                let marked = Findings::open(&repo()?.private_dir())?.mark(id, Mark::Wrong, "user")?;
                self.findings.retain(|tracked| tracked.finding.id != marked.id);
            }
        }
        self.publish_all();
        Ok(())
    }

    fn show_error(&self, error: &Error) {
        self.editor.show(MessageType::Error, &error.to_string());
    }

    fn publish_all(&mut self) {
        let files = self.findings.iter().map(|tracked| &tracked.file).chain(self.shown.keys());
        files.cloned().collect::<BTreeSet<_>>().iter().for_each(|file| self.publish(file));
    }

    fn publish(&mut self, file: &Path) {
        let here: Vec<_> = self.findings.iter().filter(|tracked| tracked.file == file).collect();
        let present = if here.is_empty() { None } else { self.open.get(file).cloned().or_else(|| on_disk(file)) };
        let before = self.shown.remove(file);
        if let Some(old) = before.filter(|old| present.as_ref().is_none_or(|(uri, _)| uri != old)) {
            self.editor.publish(&old, Vec::new());
        }
        if let Some((uri, text)) = present {
            self.editor.publish(&uri, here.iter().filter_map(|tracked| tracked.diagnostic(&text)).collect());
            self.shown.insert(file.to_owned(), uri);
        }
    }
}

/// The file that an address names, with its links resolved.
fn file_at(address: &Value) -> Option<(PathBuf, Url)> {
    let uri = Url::parse(address.as_str()?).ok().filter(|uri| uri.scheme() == "file")?;
    let path = uri.to_file_path().ok()?;
    // The folder alone, so that a new file keeps its name when it is first saved.
    let resolved = path.parent().and_then(|folder| Some(folder.canonicalize().ok()?.join(path.file_name()?)));
    Some((resolved.unwrap_or(path), uri))
}

/// A file that the change has deleted counts as empty.
fn on_disk(file: &Path) -> Option<(Url, String)> {
    let bytes = if file.is_file() { fs::read(file).ok()? } else { Vec::new() };
    Some((Url::from_file_path(file).ok()?, text::decode(&bytes).into_owned()))
}

/// Users also save files that are in no repository, in git's own folder, or in a task's worktree.
fn checkout_of(file: &Path) -> Option<Repo> {
    repo_of(file).ok().filter(|repo| file.starts_with(repo.root()) && !file.starts_with(repo.common_dir()))
}

fn summary(verdict: &Verdict) -> String {
    match (verdict.coverage.reviewed.len(), verdict.findings().count()) {
        (0, 0) => "rolegate had nothing to read.".into(),
        (files, found) => format!("rolegate read {}, and has {}.", counted(files, "file"), counted(found, "finding")),
    }
}
