//! Faults of workers, and of the way to them.

use super::Cause;

const GOES_ON: &str = "The work goes on by itself once it answers. `rolegate doctor` tries the whole path.";

errors! { Worker(WorkerError) {
    WorkersLeftOut => Wrong, "Your settings have [workers], and this rolegate was built without them.",
        "Install it with the default features, or remove the table.";
    NoWorkerSettings { file: String } => Wrong, "{file} has no [workers] table.",
        "Add one with `temporal` and `store`, as `rolegate manual workers` shows. `rolegate worker --dev` needs none.";
    WorkerNameTaken { name: String } => Wrong,
        "A worker named {name} is already running here.", "Give this one another name with `--name`.";
    NoTemporalProgram { said: String } => Wrong, "Could not start `temporal`, Temporal's command line: {said}.",
        "Install it from https://docs.temporal.io/cli, or as `temporalio-cli` from conda-forge, and put it on PATH.";
    DevServerEnded { said: String } => Wrong, "Temporal's development server has ended: {said}",
        "If another server has its port, stop that one, or leave out `--dev`.";
    DevServerUnreachable { inner: Box<Cause> } => Wrong, "The development server has started, and can't be reached. {inner}",
        "It has no TLS and takes no key, so unset the TEMPORAL_ variables, or choose a profile without them.";
    DevServerNotLocal { address: String } => Wrong,
        "`--dev` starts Temporal on this machine's loopback, and the settings name {address}.",
        "Leave out `--dev`, or set `temporal = \"localhost:7233\"` under [workers].";

    TemporalSettings { said: String } => Wrong, "Temporal's own settings can't be used: {said}.",
        "Correct the TEMPORAL_ variables, or the profile in temporal.toml.";
    TemporalDown { address: String, said: String } => Passing, "Temporal at {address} does not answer: {said}.", "{GOES_ON}";
    TemporalRefused { address: String, said: String } => Wrong, "Temporal at {address} refused a request: {said}",
        "Check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY, or your profile. The server must be 1.31 or later, with \
         `activity.enableStandalone` set.";
    ObjectStoreDown { url: String, said: String } => Passing, "The store {url} does not answer: {said}.", "{GOES_ON}";
    ObjectStoreRefused { url: String, said: String } => Wrong, "The store {url} can't be used: {said}.",
        "Check `store` under [workers]. S3 takes AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_REGION, and another \
         server takes AWS_ENDPOINT too, with AWS_ALLOW_HTTP=true if it has no TLS.";
    ObjectMissing { url: String, name: String } => Wrong, "The store {url} lacks {name}, which the other side has put in its own.",
        "`store` under [workers] must lead to the same place for the supervisor and for each worker.";
    ObjectDamaged { url: String, name: String } => Wrong, "In the store {url}, {name} does not have the content that it is named for.",
        "Remove it there, then try again.";

    NoWorkerFree { queue: String } => Passing, "No worker is free on the queue `{queue}`.",
        "The work goes on by itself once one is. `rolegate worker` starts another.";
    OtherWorkerVersion { worker: String, theirs: String, ours: String } => Passing,
        "The worker {worker} runs rolegate {theirs}, and is refused, since this is {ours}.",
        "Run the same version on both. The work goes on by itself once a worker that matches is free.";
    WorkerUnfit { worker: String, inner: Box<Cause> } => Passing, "The worker {worker} can't take a task. {inner}",
        "Mend or stop that worker. The work goes on by itself once a worker can take it.";
    UnreadableMessage { said: String } => Wrong, "A message between the supervisor and a worker can't be read: {said}.",
        "Run the same build of rolegate on both, and give their queue to nothing else.";
    /// `had_begun` is false only if the call is known not to have started.
    WorkerLost { worker: String, had_begun: bool } => Passing,
        "The worker {worker} went away {when} a call.", "Look at that machine, then try again.",
        where when = if *had_begun { "during" } else { "before" };
    WorkersKeepDying { workers: Vec<String> } => Wrong, "One call was lost with each of these workers in turn: {names}.",
        "It may be what ends them, as by using up their memory. Look at those machines, then try again.",
        where names = workers.join(", ");
    OnWorker { worker: String, inner: Box<Cause> } => Wrong, "On the worker {worker}: {inner}", "{next}",
        where next = inner.words().1;
    BadWork { worker: String, inner: Box<Cause> } => Wrong, "What the worker {worker} sent is refused. {inner}",
        "Look at that machine, then try again. The task's last checkpoint is as it was.";
    SetupFailedAfterMove { worker: String, command: String, output: String } => Wrong,
        "The task moved to the worker {worker}, where its setup `{command}` fails, though it passed on the last one:\n{output}",
        "Give that worker what the setup needs, or stop it. Then try again.";
    KeyInWork { path: String, name: String } => Refused, "{path} holds the value of {name}, so the task is sent to no worker.",
        "Remove it in `rolegate shell`, then try again. If a commit of the task has it, replace that key, or cancel the task.";
    AgentEditsByItself => Wrong, "An agent of the kind `command` edits files by itself, which it can't do on a worker.",
        "Give the task a developer of another kind, or work without [workers].";
} }
