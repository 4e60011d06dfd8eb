//! The git commands that the engine runs inside a sandbox, where hooks and filters can do no harm.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::Seek;
use std::path::PathBuf;
use std::time::Duration;

use super::private;
use crate::error::{Cause, Error, IoContext, Result, SandboxError};
use crate::git::Repo;
use crate::sandbox::bubblewrap::connection::Connection;
use crate::sandbox::bubblewrap::protocol::Program;
use crate::sandbox::submodules::{self, Submodule, SubmoduleSource};
use crate::sandbox::user_files::commit_refusal;
use crate::sandbox::{CommandOutput, paths};
use crate::text;
use crate::workflow::Commit;

/// Git prints nothing while it works on a large tree, so a short `stall` must not end it.
const GIT_STALL: Duration = Duration::from_secs(600);
const NO_HOOKS: &str = "core.hooksPath=/dev/null";
const LIST_FILES: [&str; 7] = ["ls-files", "-z", "-t", "--stage", "--modified", "--others", "--exclude-standard"];
const SPARE_INDEX: &str = "/tmp/.rolegate-index";

/// Arguments: the path, the commit, the objects to borrow, their format and the user's list of shallow commits.
const FILL_SUBMODULE: &str = r#"
    test -d "$1/.git" || { git init -q --template= --object-format="$4" -- "$1" && mkdir -p "$1/.git/objects/info"; }
    cd -- "$1" && printf %s "$3" >.git/objects/info/alternates && { test -z "$5" || printf %s "$5" >.git/shallow; } &&
    git -c core.hooksPath=/dev/null checkout -qf --detach "$2""#;

/// Arguments: the folders. Git walks into one that has an entry in the index, even if it has a `.git` of its own.
const TREAT_AS_FOLDERS: &str = r#"
    empty=$(git hash-object -w /dev/null) && for folder; do
        git update-index --add --replace --cacheinfo "100644,$empty,$folder/.rolegate" || exit
    done"#;

pub struct SandboxGit {
    pub repo: Repo,
    pub connection: Connection,
    pub inputs: UserInputs,
}

/// What a sandbox has from the user's repository.
pub struct UserInputs {
    pub hook_folders: Vec<String>,
    /// The files that were copied in, which no commit may hold.
    pub copied: BTreeSet<String>,
    pub submodules: Vec<Submodule>,
    pub has_lfs_filter: bool,
    /// The host's file that says what `setup` has done to the working files.
    pub setup_record: PathBuf,
}

impl SandboxGit {
    /// Makes `HEAD` and the working files those of a commit. Untracked files stay.
    pub async fn check_out(&self, files: &Commit) -> Result<()> {
        self.repo.fetch_files(files).await?;
        self.require_lfs_if_used(files).await?;
        self.git(&["-c", "core.logAllRefUpdates=false", "reset", "-q", "--hard", files.as_str()]).await?;
        for submodule in submodules::list(&self.repo, files)? {
            self.fill(submodule).await?;
        }
        Ok(())
    }

    /// Removes the untracked files, but for ignored ones.
    pub async fn clean(&self) -> Result<()> {
        self.git(&["clean", "-ffdq"]).await.map(drop)
    }

    /// Commits every unignored file on top of `head`. The inner error is for the developer.
    pub async fn commit(&self, head: &Commit, message: &str, stall: Duration) -> Result<Result<Commit, Cause>> {
        if let Some(path) = self.edited_submodules().await?.pop_first() {
            return Ok(Err(SandboxError::SubmoduleEdited { path }.into()));
        }
        if self.connection.git_holds_back_work().await? {
            return Ok(Err(SandboxError::GitUnfinished.into()));
        }
        self.connection.unlock_git().await?;
        let made = async {
            self.stage(&[], BTreeSet::new()).await?;
            // Only the user's hooks count. One that a developer has installed could sign for anyone.
            let Some(hooks) = self.hooks_setting().await? else {
                return self.import(&self.git(&["write-tree"]).await?, head, message).await.map(Ok);
            };
            self.commit_with_hooks(&hooks, head, message, stall).await
        };
        match catch_git(made.await)?.flatten() {
            Ok(commit) => {
                let refusal = commit_refusal(&self.repo, &commit, &self.inputs.copied, &self.inputs.submodules)?;
                Ok(refusal.map_or(Ok(commit), |refusal| Err(refusal.into())))
            }
            refused => Ok(refused),
        }
    }

    /// The inner error is what a hook said.
    async fn commit_with_hooks(
        &self,
        hooks: &str,
        head: &Commit,
        message: &str,
        stall: Duration,
    ) -> Result<Result<Commit, Cause>> {
        // They must see the whole change, whatever the developer has committed along the way.
        self.git(&["update-ref", "HEAD", head.as_str()]).await?;
        let options = ["-q", "--allow-empty", "--allow-empty-message", "--no-gpg-sign", "--file=-"];
        let commit = Program::new(&[&["git", "-c", hooks, "commit"][..], &options].concat(), stall);
        let result = self.connection.run(commit, message).await?;
        if !result.has_passed() {
            return Ok(Err(Cause::Quoted(result.output)));
        }
        // One may have added to the message, as with a sign-off.
        let made = self.git(&["log", "-1", "--no-show-signature", "--format=%T%n%B"]).await?;
        let (tree, message) = made.split_once('\n').unwrap_or((&made, ""));
        self.import(tree, head, message).await.map(Ok)
    }

    /// Every unignored file as it is, with no hooks. The developer's index stays as it was.
    pub async fn snapshot(&self, head: &Commit) -> Result<Commit> {
        let index = format!("GIT_INDEX_FILE={SPARE_INDEX}");
        self.script(&format!("cp -p {}/index {SPARE_INDEX} || {index} git read-tree {head}", paths::GIT), &[]).await?;
        self.stage(&["env", &index], self.edited_submodules().await?).await?;
        self.import(&self.text(&["env", &index, "git", "write-tree"]).await?, head, "The working files").await
    }

    /// Runs `git clean` on what an earlier `setup` or build has left, and returns what it prints.
    pub async fn clean_ignored(&self, option: &str) -> Result<String> {
        let spare = |path: &String| format!("--exclude=!{}", private::exact_pattern(path).trim_end());
        let spared: Vec<String> = self.inputs.copied.iter().map(spare).collect();
        let arguments = ["clean", "-ffdX", option].into_iter().chain(spared.iter().map(String::as_str));
        self.git(&Vec::from_iter(arguments)).await
    }

    /// `git add -A`, with each repository that an agent made, and each of `flattened`, as a plain folder.
    async fn stage(&self, prefix: &[&str], mut flattened: BTreeSet<String>) -> Result<()> {
        let git = [prefix, &["git", "-c", NO_HOOKS]].concat();
        let is_unknown = |path: &&str| self.inputs.submodules.iter().all(|submodule| submodule.path != *path);
        let (earlier, mut done) = (self.before_staging(&git).await?, BTreeSet::new());
        let listed = loop {
            let listed = self.capture(&[&git[..], &LIST_FILES].concat(), "").await?;
            let records = String::from_utf8_lossy(&listed);
            let nested = records.split_terminator('\0').filter_map(nested_repository);
            flattened.extend(nested.filter(is_unknown).map(str::to_owned));
            let new: Vec<&str> = flattened.difference(&done).map(String::as_str).collect();
            if new.is_empty() {
                break listed;
            }
            self.text(&[prefix, &["sh", "-c", TREAT_AS_FOLDERS, "sh"], &new].concat()).await?;
            done = flattened.clone();
        };
        // `git add -A` stores a new copy of each file that is as young as the index, since it can't touch the borrowed
        // one. So it only gets the cases that the short way refuses, such as a folder that became a link.
        let update = [&git[..], &["update-index", "-z", "--add", "--remove", "--replace", "--stdin"]].concat();
        let changed = Vec::from_iter(listed.split_inclusive(|byte| *byte == 0).filter_map(changed_path)).concat();
        if catch_git(self.capture(&update, changed).await)?.is_err() {
            self.text(&[&git[..], &["add", "-A"]].concat()).await?;
        }
        self.unstage_setup(&git, earlier).await?;
        let copied: Vec<&str> = self.inputs.copied.iter().map(String::as_str).collect();
        if !copied.is_empty() {
            self.text(&[&git[..], &["update-index", "--force-remove", "--"], &copied].concat()).await?;
        }
        Ok(())
    }

    /// Without the filter, an agent would see pointers and commit whole files in their place.
    async fn require_lfs_if_used(&self, commit: &Commit) -> Result<()> {
        let attributes = self.repo.file_at(commit, ".gitattributes")?.unwrap_or_default();
        let is_rule = |line: &str| !line.trim_start().starts_with('#') && line.contains("filter=lfs");
        let is_used = String::from_utf8_lossy(&attributes).lines().any(is_rule);
        if !is_used || self.inputs.has_lfs_filter && catch_git(self.git(&["lfs", "version"]).await)?.is_ok() {
            return Ok(());
        }
        Err(SandboxError::NoLfs.into())
    }

    async fn fill(&self, Submodule { path, commit, source }: Submodule) -> Result<()> {
        let commit = commit.to_string();
        let git_dir = match source {
            SubmoduleSource::GitDir(git_dir) => git_dir,
            SubmoduleSource::Absent => return Ok(()),
            SubmoduleSource::LacksCommit => return Err(SandboxError::SubmoduleLacksCommit { path, commit }.into()),
        };
        let objects = private::real(&git_dir.join("objects"))?;
        let format = if commit.len() == 64 { "sha256" } else { "sha1" };
        let shallow = std::fs::read_to_string(git_dir.join("shallow")).unwrap_or_default();
        let filled = self.script(FILL_SUBMODULE, &[&path, &commit, &objects.to_string_lossy(), format, &shallow]).await;
        catch_git(filled.map(drop))?
            .map_err(|cause| SandboxError::SubmoduleNotFilled { path, inner: cause.into() }.into())
    }

    async fn edited_submodules(&self) -> Result<BTreeSet<String>> {
        let mut edited = BTreeSet::new();
        for Submodule { path, .. } in &self.inputs.submodules {
            let changes = r#"cd -- "$1" && if test -e .git; then git status --porcelain -uno; else ls -A; fi"#;
            if catch_git(self.script(changes, &[path]).await)?.is_ok_and(|changes| !changes.is_empty()) {
                edited.insert(path.clone());
            }
        }
        Ok(edited)
    }

    async fn git(&self, arguments: &[&str]) -> Result<String> {
        self.text(&[&["git", "-c", NO_HOOKS], arguments].concat()).await
    }

    pub(super) async fn script(&self, script: &str, arguments: &[&str]) -> Result<String> {
        self.text(&[&["sh", "-c", script, "sh"], arguments].concat()).await
    }

    pub(super) async fn text(&self, command: &[&str]) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.capture(command, "").await?).into_owned())
    }

    /// The standard output of a program that must succeed.
    pub(super) async fn capture(&self, command: &[&str], input: impl AsRef<[u8]>) -> Result<Vec<u8>> {
        let (program, input, mut stdout) = (|| Program::new(command, GIT_STALL), input.as_ref(), Vec::new());
        let mut result = self.connection.capture(program(), input, &mut stdout).await?;
        if !result.has_passed() && result.output.contains(".lock'") {
            self.connection.unlock_git().await?;
            stdout.clear();
            result = self.connection.capture(program(), input, &mut stdout).await?;
        }
        require_success(&result).map(|()| stdout)
    }

    /// The same in a file with no name, for output that may be too large to hold.
    pub(super) async fn capture_in_file(&self, command: &[&str], input: &str) -> Result<File> {
        let folder = self.repo.common_dir();
        let mut file = tempfile::tempfile_in(folder).on("write to", folder)?;
        require_success(
            &self.connection.capture(Program::new(command, GIT_STALL), input.as_bytes(), &mut file).await?,
        )?;
        file.rewind().on("read", folder).map(|()| file)
    }
}

fn require_success(result: &CommandOutput) -> Result<()> {
    let failed = || git_failed(Cause::Quoted(text::clip(result.output.trim(), 4000).into()));
    if result.has_passed() { Ok(()) } else { Err(failed()) }
}

/// The path in a record of [`LIST_FILES`], if it is untracked, differs from the index or is unmerged.
fn changed_path(record: &[u8]) -> Option<&[u8]> {
    match record {
        [b'?', b' ', path @ ..] => Some(path),
        [b'C' | b'M', b' ', staged @ ..] => staged.splitn(2, |byte| *byte == b'\t').nth(1),
        _ => None,
    }
}

/// The path in such a record, if it is a repository.
fn nested_repository(record: &str) -> Option<&str> {
    match record.split_once(' ')? {
        ("?", path) => path.strip_suffix('/'),
        (_, staged) => staged.strip_prefix("160000 ")?.split_once('\t').map(|(_, path)| path),
    }
}

pub fn git_failed(cause: Cause) -> Error {
    SandboxError::GitFailed { inner: cause.into() }.into()
}

/// Sets a failure of git, which an agent can bring about, apart from one of the sandbox or the host.
pub fn catch_git<T>(result: Result<T>) -> Result<Result<T, Cause>> {
    result.map(Ok).or_else(|error| match *error.cause {
        Cause::Sandbox(SandboxError::GitFailed { inner }) => Ok(Err(*inner)),
        _ => Err(error),
    })
}
