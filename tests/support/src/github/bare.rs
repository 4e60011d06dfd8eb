//! The fake's real repository.

use std::collections::BTreeMap;
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use axum::http::request::Parts;
use axum::response::Response;

use super::rules::Method;

/// Each line of `LOCKS` is a ref, and a line of the reason why it may not be pushed to.
const UPDATE_HOOK: &str = r#"#!/bin/sh
printf '%s\n' "$LOCKS" | while read -r ref words; do [ "$ref" != "$1" ] || echo "$words"; done | grep . && exit 1
exit 0
"#;

#[derive(Default)]
pub struct Bare {
    root: PathBuf,
    program: PathBuf,
}

impl Bare {
    pub fn create(root: &Path) -> Self {
        let bare = Self { root: root.to_owned(), program: which::which("git").unwrap() };
        bare.git(&["init", "-q", "--bare", "-b", "main"]).unwrap();
        let hook = root.join("hooks/update");
        std::fs::create_dir_all(root.join("hooks")).unwrap();
        std::fs::write(&hook, UPDATE_HOOK).unwrap();
        std::fs::set_permissions(hook, PermissionsExt::from_mode(0o755)).unwrap();
        bare
    }

    /// `None` if it fails.
    pub fn git(&self, arguments: &[&str]) -> Option<String> {
        let output = self.command().args(arguments).output().unwrap();
        output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim_end().to_owned())
    }

    pub fn tips(&self) -> BTreeMap<String, String> {
        let listed = self.git(&["for-each-ref", "--format=%(refname:strip=2) %(objectname)", "refs/heads"]).unwrap();
        listed.lines().filter_map(|line| line.split_once(' ')).map(|(name, tip)| (name.into(), tip.into())).collect()
    }

    pub fn set_ref(&self, name: &str, commit: &str) {
        self.git(&["update-ref", name, commit]).unwrap();
    }

    pub fn find_commit(&self, name: &str) -> Option<String> {
        self.git(&["rev-parse", "-q", "--verify", "--end-of-options", &format!("{name}^{{commit}}")])
    }

    /// The commit that would be the base's new tip, or `None` if there is a conflict. No branch moves.
    pub fn merge(&self, base: &str, head: &str, method: Method, message: &str) -> Option<String> {
        let mut tip = base.to_owned();
        if method == Method::Rebase {
            for own in self.git(&["rev-list", "--reverse", "--no-merges", head, "--not", &tip])?.lines() {
                let beside = self.commit(&format!("{tip}^{{tree}}"), &[&format!("{own}^")], "beside")?;
                let tree = self.git(&["merge-tree", "--write-tree", &beside, own])?;
                // That GitHub drops a commit that the base has already, as git does, is inferred.
                if tree == self.git(&["rev-parse", &format!("{tip}^{{tree}}")])? {
                    continue;
                }
                tip = self.commit(&tree, &[&tip], &self.git(&["log", "-1", "--format=%B", own])?)?;
            }
        } else {
            let tree = self.git(&["merge-tree", "--write-tree", &tip, head])?;
            tip = self.commit(&tree, &[&tip, head][..if method == Method::Merge { 2 } else { 1 }], message)?;
        }
        Some(tip)
    }

    fn commit(&self, tree: &str, parents: &[&str], message: &str) -> Option<String> {
        let parents = parents.iter().flat_map(|parent| ["-p", parent]);
        self.git(&["commit-tree", tree, "-m", message].into_iter().chain(parents).collect::<Vec<_>>())
    }

    /// Whether a PR's diff shows that line of the old or the new file.
    pub fn shows(&self, base: &str, head: &str, path: &str, old: bool, line: u64) -> bool {
        let diff = self.git(&["diff", &format!("{base}...{head}"), "--", path]).unwrap_or_default();
        diff.lines().filter_map(|text| text.strip_prefix("@@ ")).any(|header| {
            let range = &header.split(' ').nth(usize::from(!old)).unwrap()[1..];
            let (start, count) = range.split_once(',').unwrap_or((range, "1"));
            line.checked_sub(start.parse().unwrap()).is_some_and(|offset| offset < count.parse().unwrap())
        })
    }

    /// Answers git's own HTTP protocol. `path` is what follows the repository's name, and `locks` are the branches that
    /// take no push, each with the reason.
    pub fn serve(&self, request: &Parts, path: &str, user: &str, locks: &[(String, String)], body: &[u8]) -> Response {
        let mut backend = self.command();
        let lines =
            locks.iter().flat_map(|(branch, why)| why.lines().map(move |line| format!("refs/heads/{branch} {line}\n")));
        backend.env("LOCKS", lines.collect::<String>());
        backend.arg("http-backend").env("GIT_HTTP_EXPORT_ALL", "1").env("GIT_PROJECT_ROOT", &self.root);
        backend.env("PATH_INFO", path).env("REMOTE_USER", user).env("REQUEST_METHOD", request.method.as_str());
        backend.env("QUERY_STRING", request.uri.query().unwrap_or_default());
        for (header, variable) in [
            ("content-type", "CONTENT_TYPE"),
            ("content-encoding", "HTTP_CONTENT_ENCODING"),
            ("git-protocol", "GIT_PROTOCOL"),
        ] {
            backend.envs(request.headers.get(header).map(|value| (variable, value.to_str().unwrap())));
        }
        let mut child = backend.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).spawn().unwrap();
        child.stdin.take().unwrap().write_all(body).unwrap();
        let output = child.wait_with_output().unwrap().stdout;
        let end = output.windows(4).position(|bytes| bytes == b"\r\n\r\n").unwrap();
        let mut response = Response::builder();
        for (name, value) in str::from_utf8(&output[..end]).unwrap().lines().filter_map(|line| line.split_once(": ")) {
            response = if name == "Status" { response.status(&value[..3]) } else { response.header(name, value) };
        }
        response.body(output[end + 4..].to_vec().into()).unwrap()
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.current_dir(&self.root).env_clear().env("PATH", "/usr/bin:/bin").env("GIT_CONFIG_NOSYSTEM", "1");
        command.args(["-c", "user.name=GitHub", "-c", "user.email=github@example.test"]);
        command
    }
}
