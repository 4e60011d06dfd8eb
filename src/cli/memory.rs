//! `rolegate memory`

use super::client::Outcome;
use super::view::{self, Page, Tone, language};
use crate::error::Result;
use crate::messages;
use crate::supervisor::Project;
use crate::workflow::Command;

/// List your standing instructions for this repository, which every role is told
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    change: Option<Change>,
}

#[derive(clap::Subcommand)]
enum Change {
    /// Add an instruction
    Add {
        /// What should hold from now on
        #[arg(required = true)]
        text: Vec<String>,
    },
    /// Remove an instruction
    Remove {
        /// Its number in the list
        #[arg(value_name = "N")]
        number: usize,
    },
}

impl Args {
    pub fn run(self, project: &Project) -> Result<Outcome> {
        match self.change {
            Some(Change::Add { text }) => Ok(Outcome::send(Command::Remember { text: text.join(" ") })),
            Some(Change::Remove { number }) => {
                let memory = project.store()?.repo_state()?.memory;
                Ok(Outcome::send(Command::Forget { text: memory.instruction(number)?.into() }))
            }
            None => list(project).map(|()| Outcome::DONE),
        }
    }
}

fn list(project: &Project) -> Result<()> {
    let memory = project.store()?.repo_state()?.memory;
    let entry = |(number, text)| Page::text(Tone::Plain, text).labelled(Tone::Faint, &format!("{number}. "));
    let entries = Page::from_iter(memory.numbered().map(entry));
    let none = messages::no_instructions(language());
    view::show(&if entries.is_empty() { view::message(Tone::Plain, &none) } else { entries });
    Ok(())
}
