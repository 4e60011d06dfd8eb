//! Fetches and pushes.

mod ssh;

use base64::prelude::{BASE64_STANDARD, Engine};
use tokio::sync::Mutex;
use url::Url;

use super::read::optional;
use super::write::RefUpdate;
use super::{GitCommand, GitOutput, Repo, lfs};
use crate::error::{Error, ForgeError, GitError, Result};
use crate::policy::{Permit, act};
use crate::text;
use crate::workflow::Commit;

const FETCH: [&str; 5] = ["--quiet", "--no-tags", "--no-prune", "--no-write-fetch-head", "--no-recurse-submodules"];
const PUSH: [&str; 4] = ["--porcelain", "--no-verify", "--no-follow-tags", "--no-recurse-submodules"];

impl Repo {
    /// Where `origin` is, if that is on a server, after any `insteadOf`. `git@host:path` reads as its `ssh:` address.
    pub fn origin(&self) -> Result<Option<Url>> {
        let objects = self.objects()?;
        let remote = optional(objects.find_remote("origin"))?;
        Ok(remote.and_then(|remote| server_address(&String::from_utf8_lossy(remote.url_bytes()))))
    }
}

fn server_address(address: &str) -> Option<Url> {
    let url = if address.contains("://") {
        Url::parse(address)
    } else {
        let (host, path) = address.split_once(':').filter(|(host, _)| !host.contains('/'))?;
        Url::parse(&format!("ssh://{host}/{}", path.trim_start_matches('/')))
    };
    url.ok().filter(|url| url.has_host())
}

/// A repository to fetch from and push to. Each call takes a token, which is used only over HTTP.
pub struct GitRemote {
    repo: Repo,
    /// What git's command line calls it.
    name: String,
    url: Url,
    /// The refs that follow its branches start with this.
    tracking: String,
    /// Two commands that update one tracking ref would collide on its lock.
    tracking_lock: Mutex<()>,
}

impl GitRemote {
    pub fn origin(repo: &Repo, url: Url) -> Self {
        Self::new(repo, "origin".to_owned(), url, "refs/remotes/origin".to_owned())
    }

    /// One that is not among the repository's configured remotes.
    pub fn at(repo: &Repo, url: Url) -> Self {
        let tracking = format!("refs/rolegate/peers/{}", hex::encode(url.path()));
        Self::new(repo, url.to_string(), url, tracking)
    }

    fn new(repo: &Repo, name: String, mut url: Url, tracking: String) -> Self {
        // It fails only where there is no host, and so no password.
        let _ = url.set_password(None);
        Self { repo: repo.clone(), name, url, tracking, tracking_lock: Mutex::new(()) }
    }

    /// With no password. `None` unless this is `origin`.
    pub fn origin_address(&self) -> Option<&Url> {
        (self.name == "origin").then_some(&self.url)
    }

    /// Where a branch was at the last fetch or push.
    pub fn tracked_tip(&self, branch: &str) -> Result<Option<Commit>> {
        self.repo.resolve(&self.tracking_ref(branch))
    }

    fn tracking_ref(&self, branch: &str) -> String {
        format!("{}/{branch}", self.tracking)
    }

    /// `None` if there is no such branch.
    pub async fn fetch_branch(&self, token: &str, branch: &str) -> Result<Option<Commit>> {
        let tracking = self.tracking_ref(branch);
        let _lock = self.tracking_lock.lock().await;
        let fetch = self.fetch(token, &format!("+refs/heads/{branch}:{tracking}"));
        let finished = self.repo.change_refs(fetch, &[&tracking], RefUpdate::Track).await?;
        if !self.was_found(&finished)? && self.tracked_tip(branch)?.is_some() {
            self.repo.delete_refs(&[(tracking, None)]).await?;
        }
        self.tracked_tip(branch)
    }

    /// Brings the objects of a ref or a commit, and says whether there is one. No ref moves.
    pub async fn fetch_objects(&self, token: &str, source: &str) -> Result<bool> {
        self.was_found(&self.fetch(token, source).finish().await?)
    }

    fn fetch(&self, token: &str, refspec: &str) -> GitCommand {
        self.git("fetch", token).args(FETCH).args(["--", &self.name, refspec])
    }

    fn was_found(&self, finished: &GitOutput) -> Result<bool> {
        let missing = ["couldn't find remote ref", "not our ref"].iter().any(|words| finished.stderr.contains(words));
        if finished.status == Some(0) || missing { Ok(!missing) } else { Err(self.failure("fetch", finished)) }
    }

    /// Never forces. `false` if the branch has commits that `head` lacks.
    pub async fn push(&self, permit: &Permit<act::WriteBranch>, token: &str, head: &Commit) -> Result<bool> {
        self.upload_lfs_files(token, head).await?;
        self.update(self.git("push", token), head.as_str(), &permit.target().0).await
    }

    /// Whether a push would be let in, and reach the repository `org/name`. Nothing is sent.
    pub async fn try_push(&self, token: &str, repository: &str) -> Result<()> {
        let addresses = self.repo.git("remote").args(["get-url", "--push", "--all", &self.name]).text().await?;
        let ending = format!("/{}", repository.to_lowercase());
        let is_it =
            |url: Url| url.path().trim_end_matches('/').trim_end_matches(".git").to_lowercase().ends_with(&ending);
        if !addresses.lines().filter_map(server_address).any(is_it) {
            return Err(ForgeError::PushGoesElsewhere { repository: repository.into() }.into());
        }
        let push =
            self.git("push", token).args(PUSH).args(["--dry-run", "--", &self.name, ":refs/heads/rolegate-trial"]);
        let finished = push.finish().await?;
        if finished.status == Some(0) { Ok(()) } else { Err(self.failure("push", &finished)) }
    }

    /// A hook does this for the user's own pushes, and rolegate runs none.
    async fn upload_lfs_files(&self, token: &str, head: &Commit) -> Result<()> {
        if !self.repo.common_dir.join(lfs::STORE).is_dir() || !self.repo.has_lfs_filter()? {
            return Ok(());
        }
        let finished = self.git("lfs", token).args(["push", &self.name, head.as_str()]).finish().await?;
        if finished.status == Some(0) { Ok(()) } else { Err(self.failure("lfs", &finished)) }
    }

    /// `false` if the branch is not at `head`, or not there at all.
    pub async fn delete(&self, permit: &Permit<act::Delete>, token: &str, head: &Commit) -> Result<bool> {
        let branch = &permit.target().branch;
        let git = self.git("push", token).arg(format!("--force-with-lease=refs/heads/{branch}:{head}"));
        self.update(git, "", branch).await
    }

    async fn update(&self, push: GitCommand, source: &str, branch: &str) -> Result<bool> {
        let _lock = self.tracking_lock.lock().await;
        let push = push.args(PUSH).args(["--", &self.name, &format!("{source}:refs/heads/{branch}")]);
        let finished = self.repo.change_refs(push, &[&self.tracking_ref(branch)], RefUpdate::Track).await?;
        let report = text::decode(&finished.stdout);
        if finished.status == Some(0) || report.contains("\t[rejected]") {
            return Ok(finished.status == Some(0));
        }
        let Some((_, reason)) = report.lines().find_map(|line| line.split_once("\t[remote rejected] ")) else {
            return Err(self.failure("push", &finished));
        };
        let said = text::clip(finished.stderr.trim(), 2000).into();
        Err(GitError::PushRejected { url: self.url.to_string(), reason: reason.into(), said }.into())
    }

    /// The token goes in the environment, where no other user can read it, and only ever to this address.
    fn git(&self, verb: &str, token: &str) -> GitCommand {
        let git = self.repo.git(verb);
        if !matches!(self.url.scheme(), "http" | "https") {
            return git;
        }
        let login = format!("Authorization: Basic {}", BASE64_STANDARD.encode(format!("x-access-token:{token}")));
        let [header, redirects] = ["extraHeader", "followRedirects"].map(|key| format!("http.{}.{key}", self.url));
        // An empty value drops the earlier ones. git would send the header on to wherever a redirect leads.
        let settings = [("credential.helper", ""), (&header, ""), (&header, &login), (&redirects, "false")];
        git.env("GIT_ASKPASS", "").settings(&settings)
    }

    fn failure(&self, command: &str, finished: &GitOutput) -> Error {
        let (command, url) = (command.to_owned(), self.url.to_string());
        let said = text::clip(finished.stderr.trim(), 2000).into_owned();
        let any = |signs: &[&str]| signs.iter().any(|sign| said.contains(sign));
        if any(&["could not read Username", "could not read Password", "Authentication failed", "error: 403"]) {
            GitError::TokenDenied { command, url }.into()
        } else if any(&["Permission denied", "Host key verification", "not found", "error: 30"]) {
            GitError::RemoteDenied { command, url, said }.into()
        } else {
            GitError::TransferFailed { command, url, said }.into()
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn each_spelling_of_an_address_names_the_same_place(host in "[a-w]{1,9}\\.[a-z]{2,3}", path in "[a-z]{1,9}/[a-z_-]{1,9}") {
            for address in [format!("git@{host}:{path}"), format!("ssh://git@{host}:22/{path}"), format!("https://me:pw@{host}/{path}")] {
                let url = server_address(&address).unwrap();
                prop_assert_eq!((url.host_str(), &url.path()[1..]), (Some(host.as_str()), path.as_str()));
            }
            prop_assert_eq!(server_address(&format!("../{path}:{host}")), None);
        }
    }

    #[test]
    fn each_form_of_address_gives_its_server() {
        let read = |address| server_address(address).map(String::from);
        assert_eq!(read("git@github.com:org/name.git").unwrap(), "ssh://git@github.com/org/name.git");
        assert_eq!(read("ssh://git@host:2222/org/name").unwrap(), "ssh://git@host:2222/org/name");
        assert_eq!(read("https://Host:443/org/name").unwrap(), "https://host/org/name");
        for local in ["/srv/a.git", "../a:b", "file:///srv/a.git"] {
            assert_eq!(read(local), None);
        }
    }
}
