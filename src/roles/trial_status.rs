//! How a trial stands, from all its news so far.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::TrialNews;
use crate::error::Error;
use crate::language::Language;
use crate::sandbox::ForwardedPort;
use crate::workflow::Commit;
use crate::{messages, text};

const LINES_KEPT: usize = 20;
const LONGEST_LINE: usize = 1_000;

#[derive(Clone, Default)]
pub struct TrialStatus {
    /// What runs, if that is a head.
    pub head: Option<Commit>,
    /// Otherwise, the files that differ from the head.
    pub unsubmitted: Vec<String>,
    /// By their numbers in the sandbox.
    pub ports: BTreeMap<u16, ForwardedPort>,
    pub refused_hosts: BTreeSet<String>,
    pub last_lines: VecDeque<String>,
    pub failure: Option<Error>,
}

impl TrialStatus {
    pub fn take(&mut self, news: TrialNews, language: Language) {
        match news {
            TrialNews::Head(head) => self.head = Some(head),
            TrialNews::Unsubmitted(paths) => self.unsubmitted = paths,
            TrialNews::Began(activity) => self.print(&messages::activity(&activity, language)),
            TrialNews::Printed(lines) => self.print(&lines),
            TrialNews::Forwarded(port) => drop(self.ports.insert(port.inside, port)),
            TrialNews::Refused { host } => drop(self.refused_hosts.insert(host)),
        }
    }

    fn print(&mut self, output: &str) {
        let lines = output.lines().filter(|line| !line.trim().is_empty());
        self.last_lines.extend(lines.map(|line| text::clip(line, LONGEST_LINE).into_owned()));
        self.last_lines.drain(..self.last_lines.len().saturating_sub(LINES_KEPT));
    }
}
