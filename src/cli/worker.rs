use std::num::NonZeroU16;
use std::process::ExitCode;

use url::Url;

use super::shutdown;
use super::view::{self, say};
use crate::config::workers::{StoreUrl, WorkerSettings};
use crate::config::{Folders, UserFile};
use crate::error::{Error, Result, WorkerError};
use crate::sandbox::Machine;
use crate::sandbox::remote::{DevServer, LeaseEnd, Worker, WorkerEvent, WorkerName};
use crate::workflow::TaskId;

/// Run the sandboxes of tasks for supervisors on other machines
///
/// It works from any folder, and needs only [workers] in your settings. On SIGTERM or Ctrl-C, it finishes the calls
/// under way, and its tasks move to other workers.
#[derive(clap::Args)]
pub struct Args {
    /// How many tasks it works on at once
    #[arg(long, value_name = "N", default_value = "2")]
    slots: NonZeroU16,
    /// What `status` and the log call it [default: this machine's name]
    #[arg(long)]
    name: Option<WorkerName>,
    /// Also start Temporal's development server on this machine, for a first try
    #[arg(long)]
    dev: bool,
}

impl Args {
    pub async fn run(self) -> Result<ExitCode> {
        let folders = Folders::locate()?;
        let (file, path) = (UserFile::load(&folders)?, folders.config_file().display().to_string());
        let settings = match file.general().workers.clone() {
            Some(settings) => settings,
            None if self.dev => first_try(&folders)?,
            None => return Err(WorkerError::NoWorkerSettings { file: path }.into()),
        };
        // It outlasts the server, which a signal must not leave behind.
        let _draining = shutdown::delay_without_limit();
        let server = async { if self.dev { DevServer::start(&settings, &folders).await.map(Some) } else { Ok(None) } };
        let mut server = tokio::select! {
            server = server => server?,
            () = shutdown::requested() => return Ok(ExitCode::SUCCESS),
        };
        if file.general().workers.is_none() {
            let advice = say!(
                "To run your tasks on this worker, add this to {path}:",
                "要在此工作机上运行任务，请将以下内容加入 {path}："
            );
            view::print(&format!("{advice}\n\n[workers]\nstore = \"{}\"\n", settings.store));
        }
        let (name, slots, sandbox) = (self.name.unwrap_or_default(), self.slots, file.general().sandbox.clone());
        let who = say!(
            "The worker {name} is on the queue `{queue}` with --slots {slots}",
            "工作机 {name} 在队列 `{queue}` 上有 {slots} 个槽位",
            queue = settings.queue
        );
        let worker = Worker { name, slots, settings, sandbox, machine: Machine::current(), folders };
        tokio::select! {
            drained = worker.run(shutdown::requested(), move |event| view::print(&words(event, &who))) => drained?,
            Some(error) = async { Some(server.as_mut()?.ended().await) } => return Err(error),
        }
        Ok(ExitCode::SUCCESS)
    }
}

/// Settings for a supervisor and a worker on one machine. The user's file is left as it is.
fn first_try(folders: &Folders) -> Result<WorkerSettings> {
    let url =
        Url::from_file_path(folders.state.join("store")).map_err(|()| Error::bug("The state folder is relative."))?;
    let store = StoreUrl::try_from(url.to_string()).map_err(Error::bug)?;
    Ok(WorkerSettings::with_store(store))
}

fn words(event: WorkerEvent, who: &str) -> String {
    match event {
        WorkerEvent::Ready { address } => say!("{who}, at {address}.", "{who}，地址为 {address}。"),
        WorkerEvent::Leased { task, supervisor } => {
            say!("{task} from {name}: began", "来自 {name} 的 {task}：开始", task = job(task), name = supervisor)
        }
        WorkerEvent::Unfit { task, error } => {
            say!(
                "Could not take {task}: {error}",
                "无法接收 {task}：{error}",
                task = job(task),
                error = error.to_string()
            )
        }
        WorkerEvent::Ended { task, supervisor, end } => {
            let how = match end {
                LeaseEnd::Released => say!("ended", "结束"),
                LeaseEnd::RanOut => say!("ended, since its supervisor fell silent", "已结束，因为其监督进程没有响应"),
                LeaseEnd::Drained => say!("handed on to another worker", "已转交其他工作机"),
            };
            say!("{task} from {name}: {how}", "来自 {name} 的 {task}：{how}", task = job(task), name = supervisor)
        }
        WorkerEvent::Refused { supervisor, version } => say!(
            "{name} runs rolegate {version}, and is refused. Run the same version on both.",
            "{name} 运行的是 rolegate {version}，已拒绝。请在两端运行相同的版本。",
            name = supervisor
        ),
        WorkerEvent::Waiting(error) => say!("Waiting: {cause}", "正在等待：{cause}", cause = error.cause),
        WorkerEvent::WaitEnded => say!("No longer waiting.", "不再等待。"),
        WorkerEvent::Draining => {
            say!(
                "Finishing the calls under way. Ctrl-C stops them at once.",
                "正在完成进行中的调用。按 Ctrl-C 可立即停止。"
            )
        }
    }
}

/// `doctor` tries the base under a number that no task has.
fn job(task: TaskId) -> String {
    if task.0 == 0 { "doctor".into() } else { task.to_string() }
}
