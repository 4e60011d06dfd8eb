use std::process::ExitCode;

use strum::IntoEnumIterator;

use super::view;
use crate::error::Result;
use crate::policy::{Role, Table};
use crate::supervisor::Project;

/// Print the permission table that is enforced here
#[derive(clap::Args)]
pub struct Args {}

impl Args {
    pub fn run(self) -> Result<ExitCode> {
        self.print(&Project::here()?).map(|()| ExitCode::SUCCESS)
    }

    pub fn print(&self, project: &Project) -> Result<()> {
        let table = Table::builtin().narrowed(&project.settings()?.deny);
        let header =
            ["action".to_owned()].into_iter().chain(Role::iter().map(|role| role.to_string())).chain([String::new()]);
        let rows = table.actions().map(|(action, about)| {
            let cell =
                |role| table.condition(role, action).map_or_else(|| "no".to_owned(), |condition| condition.to_string());
            [action.to_string()].into_iter().chain(Role::iter().map(cell)).chain([about.to_owned()]).collect()
        });
        view::print(&view::table(&[header.collect()].into_iter().chain(rows).collect::<Vec<_>>()));
        Ok(())
    }
}
