//! Why a file can't be attached.

errors! { Attachment(AttachmentError) {
    IsFolder { path: String } => Wrong, "{path} is a folder.", "Attach the files in it, or an archive of them.";
    EmptyAttachment { name: String } => Wrong, "The attachment {name} is empty.", "Check what was to fill it, or leave it out.";
    LargeAttachment { name: String, mebibytes: u64 } => Wrong,
        "The attachment {name} is over the limit of {mebibytes} MiB.",
        "Attach the part that matters, or give the sandbox its folder with `mounts`.";
} }
