//! What is wrong with the text of a command or of a tool's call.

errors! { Input(InputError) {
    NotATask { name: String } => Wrong,
        "`{name}` is not a task.", "Name one as `PM-task-003` or `3`. `rolegate status` lists them.";
    NoSuchTask { task: String } => Wrong, "There is no task {task}.", "`rolegate status` lists the tasks.";
    NotACommit { id: String } => Wrong, "`{id}` is not a whole commit id.", "`git rev-parse` prints one.";
    NoOffers => Refused, "The page does not say what it showed.", "Reload it, then try again.";
    Empty { field: String } => Wrong, "The {field} is empty.", "Give it some text.";
    TooLong { field: String, bytes: usize, limit: usize } => Wrong,
        "The {field} has {bytes} bytes, and the limit is {limit}.", "Attach the long part as a file.";
    AttachmentCount { count: usize, limit: usize } => Wrong,
        "There are {count} attachments, and the limit is {limit} at once.", "Attach an archive of them, or send the rest later.";
    TitleLength { limit: usize } => Wrong, "A title has 1 to {limit} characters.", "Put the rest in the body.";
    TaskCount { count: usize, limit: usize } => Wrong,
        "An iteration can't have {count} tasks.", "Give it 1 to {limit}.";
    Position { title: String, position: usize } => Wrong,
        "`{title}` can't come after position {position}.",
        "`after` lists tasks that stand earlier in `tasks`, counted from 1.";

    LongInstruction { bytes: usize, limit: usize } => Wrong,
        "The instruction has {bytes} bytes, and the limit is {limit}.", "Shorten it, or put it in an AGENTS.md.";
    MemoryFull { limit: usize } => Refused,
        "The memory has its limit of {limit} instructions.", "`rolegate memory remove N` makes room.";
    NoSuchInstruction { number: usize } => Wrong, "There is no instruction {number}.", "`rolegate memory` lists them.";

    NoSuchSchedule { label: String } => Wrong, "There is no schedule `{label}`.", "`rolegate schedule list` shows them.";
    NoTiming => Wrong, "A schedule needs one way to say when.", "Give `every`, or `at` with an optional `on`, or `cron`.";
    ShortInterval => Wrong, "That interval is too short.", "The shortest is `1s`.";
    NotATime { text: String } => Wrong, "`{text}` is not a time of day.", "Write it as `09:00` or `17:30`.";
    NeverFires { line: String, said: String } => Wrong,
        "`{line}` is no calendar that ever fires: {said}",
        "Use five fields, as in `30 9 * * mon-fri`. Weekdays are written as `mon-fri` or `sat,sun`.";

    NoSuchFinding { id: String } => Wrong, "No finding has the id `{id}`.", "Copy the whole id from the review, which shows it with each finding.";
    SeveralFindings { id: String } => Wrong, "The ids of several findings start with `{id}`.", "Copy the whole id from the review, which shows it with each finding.";
} }
