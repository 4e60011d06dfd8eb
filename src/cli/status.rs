use super::client::note_printed;
use super::view;
use crate::config::Folders;
use crate::error::Result;
use crate::messages::index::Index;
use crate::store::Scope;
use crate::supervisor::Project;
use crate::workflow::Seen;

const FINISHED_SHOWN: u32 = 10;

/// Show the iterations, what they have cost, and what waits for you
#[derive(clap::Args)]
pub struct Args {
    /// List every finished task, and not only the last ten
    #[arg(long)]
    all: bool,
    /// Print the document that .pm/iterations.json holds
    #[arg(long)]
    json: bool,
    /// List the open tasks of all your repositories, from any folder
    #[arg(long, conflicts_with_all = ["all", "json"])]
    everywhere: bool,
}

impl Args {
    pub async fn run(self, project: impl FnOnce() -> Result<Project>) -> Result<()> {
        if self.everywhere {
            view::show(&view::report::everywhere(&Project::all(&Folders::locate()?)));
            return Ok(());
        }
        let project = &project()?;
        let scope = if self.all || self.json { Scope::All } else { Scope::Unfinished { and_newest: FINISHED_SHOWN } };
        let store = project.store()?;
        let state = store.state(scope)?;
        if self.json {
            view::print_json(&Index::of(&state))?;
            note_printed(&store, &Seen::of(state.live_tasks()));
        } else {
            let page = view::report::status(project, &state).await?;
            view::show(&page);
            note_printed(&store, &page.offers().collect());
        }
        Ok(())
    }
}
