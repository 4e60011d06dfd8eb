use std::fs;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use indicatif::HumanBytes;
use jiff::Timestamp;

use super::view;
use crate::attachments::Attachments;
use crate::config::TimeSpan;
use crate::error::{Error, IoContext, Result};
use crate::roles::bot;
use crate::sandbox;
use crate::store::{Scope, Store};
use crate::supervisor::{self, Project};
use crate::workflow::{State, Task};

/// Remove old transcripts, attachments and caches. The log, the PM's conversation and all unmerged work stay
#[derive(clap::Args)]
pub struct Args {
    /// Only what ended or last changed this long ago
    #[arg(long, value_name = "SPAN", default_value = "30d")]
    older_than: TimeSpan,
    /// Say what would be removed, and remove nothing
    #[arg(long)]
    dry_run: bool,
}

struct Collector {
    before: Timestamp,
    is_dry_run: bool,
    bytes: Vec<u64>,
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let project = Project::here()?;
        let store = project.store()?;
        let before = Timestamp::now().checked_sub(self.older_than.duration()).map_err(Error::bug)?;
        let mut collector = Collector { before, is_dry_run: self.dry_run, bytes: Vec::new() };
        let state = store.state(Scope::All)?;
        collector.transcripts(&store, &state)?;
        collector.attachments(&Attachments::of(&project.repo), &state)?;
        for clone in unwatched_clones(&project)? {
            collector.cache("the clone of a repository that is no longer watched", &clone)?;
        }
        match supervisor::try_take_lock(&project.repo)? {
            Some(_alone) => {
                let warm = sandbox::warm_folder(&project.repo, &project.folders);
                collector.cache("the downloads and builds of `setup`", &warm)?;
                if !self.dry_run {
                    store.shrink()?;
                }
                #[cfg(feature = "workers")]
                collector.object_store(&project).await?;
            }
            None => {
                view::print("rolegate is running here, so the builds of `setup` stay, and the store keeps its size.")
            }
        }
        view::print(&match collector.bytes.iter().copied().reduce(u64::saturating_add) {
            Some(total) => format!("{} {} in all.", collector.verb(), HumanBytes(total)),
            None => "Nothing is old enough to remove.".into(),
        });
        Ok(ExitCode::SUCCESS)
    }
}

impl Collector {
    fn transcripts(&mut self, store: &Store, state: &State) -> Result<()> {
        let before = self.before;
        for task in state.tasks.values().filter(|task| is_old(task, before)) {
            let bytes = store.transcript_bytes(task.id)?;
            if bytes > 0 {
                self.remove(&format!("the transcripts of {}", task.id), bytes, || store.forget_task(task.id))?;
            }
        }
        for (name, bytes) in store.bot_conversations(before)? {
            self.remove(&format!("the transcript of {name}"), bytes, || store.forget_conversation(&name))?;
        }
        Ok(())
    }

    /// A file that was stored lately stays too, since the message that names it may not be sent yet.
    fn attachments(&mut self, attachments: &Attachments, state: &State) -> Result<()> {
        let of_tasks = state.tasks.values().filter(|task| !is_old(task, self.before)).flat_map(|task| {
            let screenshots = task.change().into_iter().flat_map(|change| &change.description.screenshots);
            task.spec.attachments.iter().chain(screenshots)
        });
        let waiting = state.repo_state.inbox.iter().map(|message| &message.conversation);
        let of_pm = waiting.chain([&state.repo_state.conversation]).flat_map(|conversation| &conversation.attachments);
        let old_size = |path: &Path| {
            fs::metadata(path).ok().filter(|file| file.mtime() < self.before.as_second()).map(|file| file.len())
        };
        let unneeded = attachments.all_but(of_tasks.chain(of_pm)).into_iter();
        let (sizes, paths): (Vec<_>, Vec<_>) = unneeded.filter_map(|path| Some((old_size(&path)?, path))).unzip();
        if paths.is_empty() {
            return Ok(());
        }
        let remove = || paths.iter().try_for_each(|path| fs::remove_file(path).on("remove", path));
        self.remove("the attachments of ended tasks and conversations", sizes.iter().sum(), remove)
    }

    /// No supervisor may be running, so that each lease is over.
    #[cfg(feature = "workers")]
    async fn object_store(&mut self, project: &Project) -> Result<()> {
        use crate::sandbox::remote::{Kept, RemoteStore};

        let Some(settings) = project.user_config()?.workers else { return Ok(()) };
        let store = RemoteStore::new(settings.store.clone());
        for (kept, what) in
            [(Kept::Leases, "what interrupted tasks left"), (Kept::History, "the history for new workers")]
        {
            let mut objects = store.list(&project.repo.key(), kept).await?;
            objects.retain(|object| kept == Kept::Leases || object.written < self.before);
            let Some(bytes) = objects.iter().map(|object| object.bytes).reduce(u64::saturating_add) else { continue };
            if !self.is_dry_run {
                store.remove(objects).await?;
            }
            self.remove(&format!("{what} in {}", settings.store), bytes, || Ok(()))?;
        }
        Ok(())
    }

    fn cache(&mut self, what: &str, folder: &Path) -> Result<()> {
        let walk = ignore::WalkBuilder::new(folder).standard_filters(false).build();
        let files: Vec<_> = walk.filter_map(|entry| entry.ok()?.metadata().ok()).collect();
        if files.is_empty() || files.iter().any(|file| file.mtime() >= self.before.as_second()) {
            return Ok(());
        }
        let bytes = files.iter().map(fs::Metadata::len).sum();
        self.remove(&format!("{what}, {}", folder.display()), bytes, || discard(folder))
    }

    fn remove(&mut self, what: &str, bytes: u64, remove: impl FnOnce() -> Result<()>) -> Result<()> {
        if !self.is_dry_run {
            remove()?;
        }
        self.bytes.push(bytes);
        view::print(&format!("{} {what} ({})", self.verb(), HumanBytes(bytes)));
        Ok(())
    }

    fn verb(&self) -> &str {
        if self.is_dry_run { "Would remove" } else { "Removed" }
    }
}

fn is_old(task: &Task, before: Timestamp) -> bool {
    task.is_cleaned_up() && task.since < before
}

/// The bot's clones are shared by all repositories, so one that the settings still name may be in use.
fn unwatched_clones(project: &Project) -> Result<Vec<PathBuf>> {
    let watched: Vec<_> =
        bot::watched(&project.user_config()?).map(|(hosted, _)| bot::clone_of(&project.folders, &hosted)).collect();
    let clones = fs::read_dir(bot::clones(&project.folders)).into_iter().flatten().flatten();
    Ok(clones.map(|clone| clone.path()).filter(|clone| !watched.contains(clone)).collect())
}

/// Moves the folder aside first, so that a crash can't leave half a cache in use.
fn discard(folder: &Path) -> Result<()> {
    let bin = folder.with_file_name(format!("discarded-{:08x}", rand::random::<u32>()));
    fs::rename(folder, &bin).on("remove", folder)?;
    sandbox::remove_folder(&bin)
}
