//! Workers for a world. Each is a process with a home of its own, and none has the world's keys.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::{Background, Minio, Temporal, World, until};

/// What a supervisor and its workers have in common.
pub struct Fleet {
    /// The `[workers]` table. Lines can be added to it.
    pub table: String,
    /// For each worker.
    pub env: BTreeMap<String, String>,
    pub queue: String,
    binary: PathBuf,
    folder: TempDir,
}

pub struct Worker {
    pub name: String,
    pub home: PathBuf,
    pub process: Background,
}

impl Fleet {
    /// With a folder for its store.
    pub fn new(world: &World, temporal: &Temporal) -> Self {
        Self::with_store(world, temporal, |folder| format!("file://{}/store", folder.display()))
    }

    /// The world gets the store's variables too.
    pub fn on_s3(world: &mut World, temporal: &Temporal, minio: &Minio) -> Self {
        world.env.extend(minio.variables());
        Self::with_store(world, temporal, |_| minio.url())
    }

    fn with_store(world: &World, temporal: &Temporal, store: impl FnOnce(&Path) -> String) -> Self {
        let folder = tempfile::Builder::new().prefix("rolegate-fleet-").tempdir().unwrap();
        let (queue, store) = (folder.path().file_name().unwrap().display().to_string(), store(folder.path()));
        let table = format!("[workers]\ntemporal = '{}'\nstore = '{store}'\nqueue = '{queue}'\n", temporal.address);
        let mut env = world.env.clone();
        env.remove("MODEL_KEY");
        Self { table, env, queue, binary: world.binary.clone(), folder }
    }

    /// Where the objects are, unless they are in S3.
    pub fn store(&self) -> PathBuf {
        self.folder.path().join("store")
    }

    pub fn worker(&self, name: &str, slots: u16) -> Worker {
        self.worker_with(name, slots, "")
    }

    /// Returns once it is ready. `settings` are more of its own. With the same name, it has its old home again.
    pub fn worker_with(&self, name: &str, slots: u16, settings: &str) -> Worker {
        let mut worker = self.launch(name, slots, settings);
        until("a worker to be ready", || {
            assert!(worker.process.0.try_wait().unwrap().is_none(), "{}", worker.output());
            worker.output().contains("on the queue")
        });
        worker
    }

    /// The same, without the wait.
    pub fn launch(&self, name: &str, slots: u16, settings: &str) -> Worker {
        let home = self.folder.path().join(name);
        fs::create_dir_all(home.join(".config/rolegate")).unwrap();
        fs::write(home.join(".config/rolegate/config.toml"), format!("{}{settings}\n", self.table)).unwrap();
        let (log, mut command) = (fs::File::create(home.join("worker.log")).unwrap(), Command::new(&self.binary));
        command.args(["worker", "--name", name, "--slots", &slots.to_string()]);
        command.current_dir(&home).env_clear().envs(&self.env).env("HOME", &home);
        let process = Background(command.stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap());
        Worker { name: name.into(), home, process }
    }
}

impl Worker {
    pub fn output(&self) -> String {
        fs::read_to_string(self.home.join("worker.log")).unwrap()
    }

    /// Such as `TERM`.
    pub fn signal(&self, name: &str) {
        let sent = Command::new("/bin/sh").args(["-c", &format!("kill -{name} {}", self.process.0.id())]).status();
        assert!(sent.unwrap().success());
    }
}
