//! Keeps a repository's services running, and knows when they have started.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Notify;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep};

use super::output::BoundedOutput;
use super::process_table::{ProcessTable, listening_ports, sockets_of};
use super::processes::{CANNOT_RUN, Child, Processes};
use crate::retry;
use crate::sandbox::{folders, paths};
use crate::sync::locked;
use crate::workflow::CheckFailure;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A server listens a little before it answers, and its script may go on to make a database.
const IDLE_WITH_PORTS: Duration = Duration::from_millis(300);
const IDLE_WITHOUT_PORTS: Duration = Duration::from_secs(3);
const LONGEST_START: Duration = Duration::from_secs(60);
const FIRST_RESTART: Duration = Duration::from_secs(1);
const SLOWEST_RESTART: Duration = Duration::from_secs(60);
const LOG_SHOWN: u64 = 8_000;
/// Below another command's output, whose end must stay in sight.
const LOG_NOTED: u64 = 400;

pub struct Services {
    processes: Processes,
    /// How many ports the init process itself listens on.
    own_ports: usize,
    running: tokio::sync::Mutex<Running>,
}

#[derive(Default)]
struct Running {
    all: Vec<Arc<Service>>,
    /// Dropping it keeps them from being started again.
    keepers: JoinSet<()>,
}

struct Service {
    command: String,
    log: File,
    /// `None` while it runs or is about to.
    status: Mutex<Option<i32>>,
    last_failure: Mutex<Option<i32>>,
    /// The process group of its latest start.
    group: Mutex<Option<u32>>,
    restart: Notify,
}

impl Services {
    pub fn new(processes: Processes, own_ports: usize) -> Self {
        Self { processes, own_ports, running: Default::default() }
    }

    /// Returns once all have started, or one has failed. A later call gives those that failed another try at once.
    pub async fn start(&self, commands: &[String]) -> io::Result<Option<CheckFailure>> {
        let Running { all, keepers } = &mut *self.running.lock().await;
        for (command, number) in commands.iter().zip(1..).skip(all.len()) {
            let log = File::options().create(true).read(true).append(true).open(paths::service_log(number))?;
            let service = Arc::new(Service {
                command: command.clone(),
                log,
                status: None.into(),
                last_failure: None.into(),
                group: None.into(),
                restart: Notify::new(),
            });
            keepers.spawn(service.clone().keep_running(self.processes.clone()));
            all.push(service);
        }
        for service in all.iter().filter(|service| service.has_failed()) {
            *locked(&service.status) = None;
            service.restart.notify_one();
        }
        let began = Instant::now();
        let (mut ticks, mut idle_since) = (0, began);
        while began.elapsed() < LONGEST_START {
            sleep(POLL_INTERVAL).await;
            if let Some(service) = all.iter().find(|service| service.has_failed()) {
                return service.failure(LOG_SHOWN).map(Some);
            }
            let table = ProcessTable::read();
            // A single tick may be no more than an idle server's timer.
            if table.has_active_process() || table.ticks() > ticks + 1 {
                idle_since = Instant::now();
            }
            ticks = table.ticks();
            if idle_since.elapsed() >= if self.all_listen(all) { IDLE_WITH_PORTS } else { IDLE_WITHOUT_PORTS } {
                break;
            }
        }
        Ok(None)
    }

    pub async fn trouble(&self) -> io::Result<String> {
        let all = &self.running.lock().await.all;
        let mut note = String::new();
        for service in all.iter().filter(|service| locked(&service.last_failure).is_some()) {
            let CheckFailure { command, output } = service.failure(LOG_NOTED)?;
            note += &format!("\n\n[Meanwhile `{command}` printed:]\n{output}");
        }
        if note.is_empty() && !self.all_listen(all) {
            note += "\n[Not all `services` listen on a port. If one starts slowly, have `setup` wait for it.]";
        }
        Ok(note)
    }

    /// The sockets that they hold, but for those of a daemon that has left its service.
    pub async fn sockets(&self) -> BTreeSet<u64> {
        let (all, table) = (&self.running.lock().await.all, ProcessTable::read());
        let groups = all.iter().filter_map(|service| *locked(&service.group));
        groups.flat_map(|group| table.tree(group)).flat_map(sockets_of).collect()
    }

    /// By the count alone, since a daemon's ports can't be traced to its service.
    fn all_listen(&self, all: &[Arc<Service>]) -> bool {
        let running = all.iter().filter(|service| locked(&service.status).is_none()).count();
        listening_ports().len() >= self.own_ports + running
    }

    pub async fn reset(&self) -> io::Result<()> {
        *self.running.lock().await = Running::default();
        self.processes.end_all();
        while ProcessTable::read().has_active_process() {
            sleep(POLL_INTERVAL).await;
        }
        // What can't be removed is a mount, as of a repository that the user keeps there.
        fs::read_dir("/tmp")?.flatten().for_each(|entry| drop(folders::remove(&entry.path())));
        Ok(())
    }
}

impl Service {
    async fn keep_running(self: Arc<Self>, processes: Processes) {
        let mut failures = 0;
        loop {
            let (began, mut child) = (Instant::now(), self.spawn(&processes));
            *locked(&self.group) = child.as_ref().ok().map(|child| child.id);
            let status = match &mut child {
                Ok(child) => child.status().await,
                Err(_) => CANNOT_RUN,
            };
            *locked(&self.status) = Some(status);
            if status == 0 {
                // It has left a daemon behind, as `pg_ctl start` does.
                processes.until_all_are_ended().await;
            } else {
                *locked(&self.last_failure) = Some(status);
                child.iter().for_each(Child::end_tree);
                failures = if began.elapsed() > SLOWEST_RESTART { 0 } else { failures };
                let pause = retry::nth_wait(FIRST_RESTART, SLOWEST_RESTART, failures);
                let _ = tokio::time::timeout(pause, self.restart.notified()).await;
                failures += 1;
            }
            *locked(&self.status) = None;
        }
    }

    fn spawn(&self, processes: &Processes) -> io::Result<Child> {
        let mut command = Command::new("bash");
        command.args(["-c", &self.command]).process_group(0);
        command.stdin(Stdio::null()).stdout(self.log.try_clone()?).stderr(self.log.try_clone()?);
        processes.spawn(command)
    }

    fn has_failed(&self) -> bool {
        locked(&self.status).is_some_and(|status| status != 0)
    }

    fn failure(&self, shown: u64) -> io::Result<CheckFailure> {
        let (mut end, mut output) = (vec![0; shown as usize], BoundedOutput::default());
        let length = self.log.read_at(&mut end, self.log.metadata()?.len().saturating_sub(shown))?;
        output.push(&end[..length]);
        let status = locked(&self.last_failure).unwrap_or(CANNOT_RUN);
        let output = format!("{}\n[This is one of `services`, and it exited with status {status}.]", output.text());
        Ok(CheckFailure { command: self.command.clone(), output })
    }
}
