//! Keeps held keys out of what a worker is given.

use std::fs::File;

use super::channel::Channel;
use crate::error::{IoContext, Result, WorkerError};
use crate::git::Repo;
use crate::git::change::{FileVersion, ObjectReader};
use crate::sandbox::content::Content;
use crate::sandbox::remote::protocol::Spec;
use crate::sandbox::remote::store::Digest;
use crate::sandbox::user_files::UserFiles;
use crate::sandbox::{SandboxContext, WorkspaceSpec};
use crate::secrets::HeldKeys;
use crate::workflow::{Attachment, Commit};

/// A commit can't be masked. The user may have put a key in the task's files, as in `shell`.
pub fn refuse_added_keys(repo: &Repo, held: &HeldKeys, base: &Commit, work: &Commit) -> Result<()> {
    let objects = ObjectReader::open(repo)?;
    let keys_in = |file: &FileVersion| held.names_in(repo.with_lfs_content(&objects, file)?).on("read", &file.path);
    for file in objects.new_commits(std::slice::from_ref(base), work)?.into_iter().flat_map(|commit| commit.files) {
        let mut added = file.new.as_ref().map(keys_in).transpose()?.unwrap_or_default();
        for old in &file.old {
            added = if added.is_empty() { added } else { &added - &keys_in(old)? };
        }
        if let Some(name) = added.pop_first() {
            return Err(WorkerError::KeyInWork { path: held.mask(&file.path).into(), name }.into());
        }
    }
    Ok(())
}

/// Puts all that a worker needs of a job, beside its commits, in the lease's folder of the store.
pub async fn put_spec(channel: &Channel, spec: &WorkspaceSpec) -> Result<Digest> {
    let here = channel.link.here();
    let SandboxContext { machine, settings, keys, .. } = here;
    let passed = settings.pass_env.iter().filter_map(|name| machine.env.get_key_value(name));
    let message = Spec {
        kind: spec.kind,
        base: spec.base.clone(),
        recipe: spec.recipe.clone(),
        services: spec.services.clone(),
        hosts: spec.hosts.clone(),
        stall: spec.stall,
        attachments: if spec.kind.is_attended() {
            put_attachments(channel, &spec.attachments).await?
        } else {
            Vec::new()
        },
        user_files: masked(here.user_files(spec)?.clone(), keys.held().await),
        listed_hosts: settings.hosts.clone(),
        is_offline: settings.offline,
        env: passed.chain(&settings.env).map(|(name, value)| (name.clone(), value.clone())).collect(),
    };
    channel.put(message).await
}

/// The channel masks all text, and would not know a key in a file's base64.
fn masked(mut files: UserFiles, held: &HeldKeys) -> UserFiles {
    let UserFiles { excludes, attributes, own_attributes, hooks, copied, git_settings: _, name: _, email: _ } =
        &mut files;
    let (hooks, copied) =
        (hooks.files.iter_mut().map(|hook| &mut hook.content), copied.iter_mut().map(|file| &mut file.1));
    for Content(bytes) in [excludes, attributes, own_attributes].into_iter().chain(hooks).chain(copied) {
        *bytes = held.mask_bytes(bytes);
    }
    files
}

async fn put_attachments(channel: &Channel, attachments: &[Attachment]) -> Result<Vec<(Attachment, Digest)>> {
    let (here, mut sent) = (channel.link.here(), Vec::new());
    for attachment in attachments {
        let (held, scratch) = (here.keys.held().await, here.layout.scratch()?);
        // One whose content is lost must not keep the task from going on.
        if let Ok(file) = File::open(here.attachments.file_for_sandbox(attachment, held, &scratch.path)?) {
            sent.push((attachment.clone(), channel.store.put_file(&file).await?));
        }
    }
    Ok(sent)
}
