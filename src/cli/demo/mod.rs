mod script;

use std::fs;
use std::path::Path;
use std::process::ExitCode;

use super::client::Client;
use super::{chat, view};
use crate::config::{Folders, RepoConfig};
use crate::error::{IoContext, Result};
use crate::git::Repo;
use crate::supervisor::Project;

const REQUEST: &str = "Add a discount function to the shop.";
const FILES: [(&str, &str); 3] = [
    ("shop.sh", "# Prices are in cents.\ntotal() { echo $(($1 + $2)); }\n"),
    ("test.sh", "set -e\n. ./shop.sh\ntest \"$(total 200 300)\" = 500\n"),
    (RepoConfig::PATH, "checks = [\"sh test.sh\"]\n"),
];

pub async fn run() -> Result<ExitCode> {
    let folder = tempfile::Builder::new().prefix("rolegate-demo-").tempdir().on("create", std::env::temp_dir())?;
    let root = folder.path().canonicalize().on("find", folder.path())?;
    let project = create_project(&root, &script::serve().await?).await?;
    view::print("The models in this demo are scripts. The sandbox, git, the checks and the gate are real.");
    view::print(&format!("It all happens in {}, which is deleted afterwards.", project.repo.root().display()));
    Client::with(project, play).await
}

async fn play(client: &mut Client) -> Result<ExitCode> {
    let status = chat::converse(client, Some(REQUEST)).await?;
    let project = client.session.project();
    if client.is_merged(chat::DEMO_TASK) {
        let commit = project.repo.git("log").args(["-1", "--stat", "--no-color", "--format=%B"]).text().await?;
        view::print(&format!(
            "\nThe base now has:\n{}\n\nTo work in your own repository, run `rolegate init` there.",
            view::quoted(&commit)
        ));
    } else {
        view::print("\nYou did not say `merge`, so nothing was merged.");
    }
    Ok(status)
}

/// A repository and settings that owe nothing to the user's own.
async fn create_project(root: &Path, url: &str) -> Result<Project> {
    let [shop, home, config, state, cache] = ["shop", "home", "config", "state", "cache"].map(|name| root.join(name));
    let folders = Folders { home, config, state, cache };
    let agents = ["pm", "developer", "reviewer"]
        .map(|name| format!("[agents.{name}]\nprovider = 'script'\nmodel = 'scripted-{name}'\n"));
    let roles = "[roles]\npm = 'pm'\ndevelopers = ['developer']\nreviewers = ['reviewer']\n";
    let provider = format!("[providers.script]\nkind = 'openai'\nbase_url = '{url}'\n");
    save(&folders.config_file(), &(provider + &agents.concat() + roles))?;
    FILES.iter().try_for_each(|(name, content)| save(&shop.join(name), content))?;

    let repo = Repo::create(&shop)?;
    repo.write_settings(&[
        ("user.name", "Demo"),
        ("user.email", "demo@example.org"),
        ("commit.gpgsign", "false"),
        ("core.hooksPath", "/dev/null"),
    ])?;
    repo.git("add").args(["--force", "."]).bytes().await?;
    repo.git("commit").args(["--quiet", "--message", "Open the shop"]).bytes().await?;
    Ok(Project { repo, folders })
}

fn save(path: &Path, content: &str) -> Result<()> {
    path.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::write(path, content)).on("write", path)
}
