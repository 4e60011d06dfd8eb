use super::client::note_printed;
use super::view;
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
}

impl Args {
    pub fn run(self, project: &Project) -> Result<()> {
        let scope = if self.all || self.json { Scope::All } else { Scope::Unfinished { and_newest: FINISHED_SHOWN } };
        let store = project.store()?;
        let state = store.state(scope)?;
        if self.json {
            view::print_json(&Index::of(&state));
            note_printed(&store, &Seen::of(state.live_tasks()));
        } else {
            let page = view::report::status(project, &state)?;
            view::show(&page);
            note_printed(&store, &page.offers().collect());
        }
        Ok(())
    }
}
