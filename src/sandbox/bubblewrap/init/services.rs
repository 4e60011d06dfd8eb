//! Keeps a repository's services running, and knows when they have started.

use std::fs::File;
use std::io;
use std::os::unix::fs::FileExt;
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::{Notify, OnceCell};
use tokio::time::{Instant, sleep};

use super::output::BoundedOutput;
use super::process_table::{ProcessTable, listening_ports};
use super::processes::{CANNOT_RUN, Child, Processes};
use crate::sandbox::bubblewrap::locked;
use crate::sandbox::paths;
use crate::workflow::CheckFailure;

const POLL_INTERVAL: Duration = Duration::from_millis(50);
/// A server listens a little before it answers, and its script may go on to make a database.
const IDLE_WITH_PORTS: Duration = Duration::from_millis(300);
const IDLE_WITHOUT_PORTS: Duration = Duration::from_secs(3);
const LONGEST_START: Duration = Duration::from_secs(60);
const FIRST_RESTART: Duration = Duration::from_secs(1);
const SLOWEST_RESTART: Duration = Duration::from_secs(60);
const LOG_SHOWN: u64 = 8_000;

pub struct Services {
    processes: Processes,
    /// How many ports the init process itself listens on.
    own_ports: usize,
    all: OnceCell<Vec<Arc<Service>>>,
}

struct Service {
    command: String,
    log: File,
    /// `None` while it runs or is about to.
    status: Mutex<Option<i32>>,
    restart: Notify,
}

impl Services {
    pub fn new(processes: Processes, own_ports: usize) -> Self {
        Self { processes, own_ports, all: OnceCell::new() }
    }

    /// Returns once all have started, or one has failed. A later call gives those that failed another try at once.
    pub async fn start(&self, commands: &[String]) -> io::Result<Option<CheckFailure>> {
        let launch = async || commands.iter().zip(1..).map(|(command, number)| self.launch(command, number)).collect();
        let all = self.all.get_or_try_init(launch).await?;
        for service in all.iter().filter(|service| service.has_failed()) {
            *locked(&service.status) = None;
            service.restart.notify_one();
        }
        let began = Instant::now();
        let (mut ticks, mut idle_since) = (0, began);
        while began.elapsed() < LONGEST_START {
            sleep(POLL_INTERVAL).await;
            if let Some(service) = all.iter().find(|service| service.has_failed()) {
                return service.failure().map(Some);
            }
            let table = ProcessTable::read();
            // A single tick may be no more than an idle server's timer.
            if table.has_active_worker() || table.ticks() > ticks + 1 {
                idle_since = Instant::now();
            }
            ticks = table.ticks();
            let running = all.iter().filter(|service| locked(&service.status).is_none()).count();
            let has_ports = listening_ports().len() >= self.own_ports + running;
            if idle_since.elapsed() >= if has_ports { IDLE_WITH_PORTS } else { IDLE_WITHOUT_PORTS } {
                break;
            }
        }
        Ok(None)
    }

    fn launch(&self, command: &str, number: usize) -> io::Result<Arc<Service>> {
        let log = File::options().create(true).read(true).append(true).open(paths::service_log(number))?;
        let service = Arc::new(Service { command: command.into(), log, status: None.into(), restart: Notify::new() });
        tokio::spawn(service.clone().keep_running(self.processes.clone()));
        Ok(service)
    }
}

impl Service {
    async fn keep_running(self: Arc<Self>, processes: Processes) {
        let mut pause = FIRST_RESTART;
        loop {
            let (began, mut child) = (Instant::now(), self.spawn(&processes));
            let status = match &mut child {
                Ok(child) => child.status().await,
                Err(_) => CANNOT_RUN,
            };
            *locked(&self.status) = Some(status);
            if status == 0 {
                // It has left a daemon behind, as `pg_ctl start` does.
                processes.until_all_are_ended().await;
            } else {
                child.iter().for_each(Child::end_tree);
                pause = if began.elapsed() > SLOWEST_RESTART { FIRST_RESTART } else { pause };
                let _ = tokio::time::timeout(pause, self.restart.notified()).await;
                pause = (pause * 2).min(SLOWEST_RESTART);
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

    fn failure(&self) -> io::Result<CheckFailure> {
        let (mut end, mut output) = (vec![0; LOG_SHOWN as usize], BoundedOutput::default());
        let length = self.log.read_at(&mut end, self.log.metadata()?.len().saturating_sub(LOG_SHOWN))?;
        output.push(&end[..length]);
        let status = locked(&self.status).unwrap_or(CANNOT_RUN);
        let output = format!("{}\n[This is one of `services`, and it exited with status {status}.]", output.text());
        Ok(CheckFailure { command: self.command.clone(), output })
    }
}
