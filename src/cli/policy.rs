use strum::IntoEnumIterator;

use super::view;
use crate::error::Result;
use crate::policy::{Role, Table};
use crate::supervisor::Project;

pub fn run(project: &Project) -> Result<()> {
    let table = Table::builtin().narrowed(&project.settings()?.deny);
    let header = ["action".to_owned()].into_iter().chain(Role::iter().map(|role| role.to_string()));
    let rows = table.actions().map(|(action, about)| {
        let cell = |role| table.condition(role, action).map_or("no".to_owned(), |condition| condition.to_string());
        [action.to_string()].into_iter().chain(Role::iter().map(cell)).chain([about.to_owned()]).collect()
    });
    view::print(&view::table([Vec::from_iter(header)].into_iter().chain(rows)));
    Ok(())
}
