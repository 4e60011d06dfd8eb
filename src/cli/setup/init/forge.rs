//! Where pull requests go. Pushing sends code away, so only the user's own answer turns it on.

use super::detect::is_set;
use crate::cli::view;
use crate::config::UserConfig;
use crate::config::edit::SettingsDraft;
use crate::config::forge::ForgeKind;
use crate::error::{Error, Result};
use crate::forge;
use crate::git::Repo;
use crate::supervisor::Project;

pub fn propose(
    draft: &mut SettingsDraft<UserConfig>,
    repo: &Repo,
    chosen: Option<ForgeKind>,
    may_ask: bool,
) -> Result<()> {
    let config = draft.settings()?;
    let Some(host) = forge::unconfigured(repo, &config) else {
        let hosted = forge::origin_repo(repo, &config)?;
        if chosen.is_some_and(|kind| kind != hosted.as_ref().map_or(ForgeKind::Local, |hosted| hosted.settings.kind)) {
            let cause = "--forge can't apply: `origin` is on no server, or the settings already name its host.";
            return Err(Error::wrong(cause, "Check `git remote -v`, or change `kind` under [forges]."));
        }
        view::print(
            &hosted
                .map_or("Forge: local".into(), |hosted| format!("Forge: {} at {}", hosted.settings.kind, hosted.host)),
        );
        return Ok(());
    };
    let is_github = forge::unconfigured_github(repo, &config).is_some();
    let guess = is_github.then_some(ForgeKind::Github).or(is_set("GITEA_TOKEN").then_some(ForgeKind::Gitea));
    let kind = match (chosen, guess) {
        (Some(kind), _) => kind,
        (None, Some(guess)) if may_ask => {
            let question =
                format!("`origin` is on {host}. Push tasks there as to {guess}, for all your repositories on it?");
            if view::confirm(&question)? { guess } else { ForgeKind::Local }
        }
        (None, _) => {
            let kinds = guess.map_or("github|gitea".into(), |kind| kind.to_string());
            view::print(&format!(
                "Forge: local. To open pull requests on {host}, run `rolegate init --forge {kinds}`."
            ));
            return Ok(());
        }
    };
    forge::add_to_settings(draft, &host, kind);
    Ok(())
}

/// Asks once, and only where someone can answer. Until then, nothing leaves the machine.
pub fn offer_github(project: &Project) -> Result<()> {
    let host = forge::unconfigured_github(&project.repo, &project.user_config()?);
    let Some(host) = host.filter(|_| view::is_attended()) else { return Ok(()) };
    let question = format!(
        "`origin` is on {host}. Push tasks there and open real pull requests, for all your repositories on it?"
    );
    let kind = if view::confirm(&question)? { ForgeKind::Github } else { ForgeKind::Local };
    forge::save_choice(&project.folders, &host, kind)?;
    view::print(&format!("Saved under [forges] in {}.", project.folders.config_file().display()));
    Ok(())
}
