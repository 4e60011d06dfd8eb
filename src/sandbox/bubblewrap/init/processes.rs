//! Starts, reaps, ends and caps every process in the sandbox.

use std::collections::HashMap;
use std::io;
use std::process::Command;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rustix::process::{Pid, Resource, Rlimit, Signal, WaitOptions};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Notify, oneshot};
use tokio::time::Instant;

use super::process_table::{self, ProcessTable};
use crate::sync::locked;

const COUNT_INTERVAL: Duration = Duration::from_millis(250);
/// The kernel's own limit on threads, which holds between two counts of the processes.
const MAX_THREADS: u64 = 32_768;
pub const CANNOT_RUN: i32 = 126;

#[derive(Clone, Default)]
pub struct Processes {
    waiting: Arc<Mutex<HashMap<u32, oneshot::Sender<i32>>>>,
    /// Why everything was last ended, until a command has told of it.
    ended_for: Arc<Mutex<Option<String>>>,
    all_ended: Arc<Notify>,
}

pub struct Child {
    pub id: u32,
    status: oneshot::Receiver<i32>,
}

impl Processes {
    pub fn watch(memory_mb: u64, most_processes: usize) -> io::Result<Self> {
        let threads = rustix::process::getrlimit(Resource::Nproc).current.map_or(MAX_THREADS, |n| n.min(MAX_THREADS));
        rustix::process::setrlimit(Resource::Nproc, Rlimit { current: Some(threads), maximum: Some(threads) })?;
        let (processes, mut exits) = (Self::default(), signal(SignalKind::child())?);
        let watcher = processes.clone();
        tokio::spawn(async move {
            let mut counts = tokio::time::interval_at(Instant::now() + COUNT_INTERVAL, COUNT_INTERVAL);
            loop {
                tokio::select! {
                    _ = exits.recv() => watcher.reap(),
                    _ = counts.tick() => watcher.enforce(memory_mb, most_processes),
                }
            }
        });
        Ok(processes)
    }

    /// The runtime has one thread, so the child can't be reaped before it is listed.
    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        let (id, (sender, status)) = (command.spawn()?.id(), oneshot::channel());
        locked(&self.waiting).insert(id, sender);
        Ok(Child { id, status })
    }

    /// Why a cap has ended every process, if it has since the last call.
    pub fn take_cap_notice(&self) -> Option<String> {
        locked(&self.ended_for).take()
    }

    pub async fn until_all_are_ended(&self) {
        self.all_ended.notified().await;
    }

    fn reap(&self) {
        while let Ok(Some((pid, status))) = rustix::process::wait(WaitOptions::NOHANG) {
            if let Some(waiter) = locked(&self.waiting).remove(&pid.as_raw_pid().unsigned_abs()) {
                let by_signal = status.terminating_signal().map(|signal| 128 + signal);
                let _ = waiter.send(status.exit_status().or(by_signal).unwrap_or(CANNOT_RUN));
            }
        }
    }

    fn enforce(&self, memory_mb: u64, most_processes: usize) {
        let sizes = process_table::memory_sizes();
        if sizes.len() > most_processes {
            self.end_for_cap(format!("There were over {most_processes} processes, the cap in `sandbox.processes`."));
        } else if sizes.iter().sum::<u64>() >> 10 > memory_mb {
            self.end_for_cap(format!("Memory went over {memory_mb} MB, the cap in `sandbox.memory_mb`."));
        }
    }

    fn end_for_cap(&self, reason: String) {
        *locked(&self.ended_for) = Some(format!("{reason} Every process in the sandbox was ended."));
        self.end_all();
    }

    pub fn end_all(&self) {
        // This is kill(-1), which reaches every process of the namespace but the first.
        let _ = rustix::process::kill_process_group(Pid::INIT, Signal::KILL);
        self.all_ended.notify_waiters();
    }
}

impl Child {
    /// It returns only once.
    pub async fn status(&mut self) -> i32 {
        (&mut self.status).await.unwrap_or(CANNOT_RUN)
    }

    /// Ends a child that leads a process group, and all that it has started, but for daemons that have left it.
    pub fn end_tree(&self) {
        let pid = |id: u32| Pid::from_raw(id.cast_signed());
        // Once it is stopped, the group starts nothing behind the table's back.
        let _ = pid(self.id).map(|group| rustix::process::kill_process_group(group, Signal::STOP));
        for member in ProcessTable::read().tree(self.id).into_iter().filter_map(pid) {
            let _ = rustix::process::kill_process(member, Signal::KILL);
        }
    }
}
