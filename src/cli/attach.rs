//! The option `--attach`.

use std::path::PathBuf;

use crate::attachments::Attachments;
use crate::error::Result;
use crate::supervisor::Project;
use crate::workflow::Attachment;

#[derive(clap::Args, Default)]
pub struct Attach {
    /// An image or any other file to show with it, of 20 MiB at most. `-` reads standard input
    #[arg(long = "attach", id = "attach", value_name = "FILE")]
    pub files: Vec<PathBuf>,
}

impl Attach {
    pub fn store(&self, project: &Project) -> Result<Vec<Attachment>> {
        let attachments = Attachments::of(&project.repo);
        let add = |file: &PathBuf| match file.to_str() {
            Some("-") => attachments.add("input", std::io::stdin()),
            _ => attachments.add_file(file),
        };
        self.files.iter().map(add).collect()
    }
}
