//! `rolegate init`

mod detect;
mod forge;
mod repository;
mod roles;

use std::collections::BTreeMap;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use serde::de::DeserializeOwned;

pub use self::forge::offer_github;
use crate::agent::team;
use crate::cli::view;
use crate::config::edit::SettingsDraft;
use crate::config::forge::ForgeKind;
use crate::config::{Folders, UserConfig, UserFile};
use crate::error::{Error, Result};
use crate::supervisor::Project;

const HEADING: &str = "Your settings for rolegate, in all repositories. `rolegate manual settings` lists every key.\n\
    This file holds the names of variables, never keys.";

/// Find your keys, agents, forge and checks, and write the settings
///
/// It only adds to what you have written, and calls no model. Outside a repository it writes your own file alone.
#[derive(clap::Args, Default)]
pub struct Args {
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
    /// What the host of `origin` is. With --yes and without this, no task is pushed there
    #[arg(long, value_name = "KIND")]
    #[arg(value_parser = PossibleValuesParser::new(<ForgeKind as strum::VariantNames>::VARIANTS).try_map(|name| name.parse::<ForgeKind>()))]
    forge: Option<ForgeKind>,
}

impl Args {
    pub async fn run(self) -> Result<()> {
        let project = Project::here()
            .inspect_err(|error| view::print(&format!("{} Only your own settings are written.", error.cause)));
        let folders = Folders::locate()?;
        self.propose_and_save(&folders, project.ok().as_ref()).await?;
        let logins = logins(UserFile::load(&folders)?.general());
        view::print(&format!("\n{logins}`rolegate doctor` tries it all. `rolegate` starts the chat."));
        Ok(())
    }

    async fn propose_and_save(&self, folders: &Folders, project: Option<&Project>) -> Result<()> {
        let mut own = SettingsDraft::<UserConfig>::open(&folders.config_file(), HEADING)?;
        roles::propose(&mut own, detect::report_candidates().await)?;
        team::validate(&own.settings()?)?;
        let shared =
            project.map(|project| repository::propose(project, !self.yes && view::is_attended())).transpose()?;
        if let Some(project) = project {
            forge::propose(&mut own, &project.repo, self.forge, !self.yes)?;
        }

        let additions: Vec<_> = additions(&own).into_iter().chain(shared.iter().flat_map(additions)).collect();
        if additions.is_empty() {
            view::print("\nThere is nothing to add to the settings.");
            return Ok(());
        }
        view::print(&additions.join("\n"));
        own.check_writable()?;
        shared.iter().try_for_each(SettingsDraft::check_writable)?;
        if !self.yes && !view::confirm("\nWrite this?")? {
            return Err(Error::refused("Nothing was written.", "`rolegate init --yes` writes it without asking."));
        }
        save(&own)?;
        shared.iter().try_for_each(save)
    }
}

/// For the chat. It asks only where someone can answer, and only until the settings name a role.
pub async fn offer_init(project: &Project) -> Result<()> {
    let roles = project.user_config()?.roles;
    let has_roles = roles.pm.is_some() || !roles.developers.is_empty() || !roles.reviewers.is_empty();
    if has_roles || !view::is_attended() {
        return Ok(());
    }
    view::print("The settings name no models yet, so here is what `rolegate init` proposes.\n");
    // The chat is of use without models too, and says so again when it needs one.
    if let Err(error) = Args::default().propose_and_save(&project.folders, Some(project)).await {
        view::print(&error.to_string());
    }
    Ok(())
}

/// A sentence for each subscription, which the agents of one kind share.
fn logins(config: &UserConfig) -> String {
    let subscribers = config.agents.iter().filter(|(_, agent)| agent.kind.has_login() && agent.provider.is_none());
    let by_kind: BTreeMap<_, _> = subscribers.map(|(name, agent)| (agent.kind.to_string(), name)).collect();
    by_kind.iter().map(|(kind, name)| format!("`rolegate login {name}` signs in to {kind}. ")).collect()
}

fn additions<T: DeserializeOwned>(draft: &SettingsDraft<T>) -> Option<String> {
    draft.is_changed().then(|| format!("\nFor {}:\n\n{}", draft.path.display(), view::indented(&draft.additions())))
}

fn save<T: DeserializeOwned>(draft: &SettingsDraft<T>) -> Result<()> {
    if draft.is_changed() {
        draft.save()?;
        view::print(&format!("Wrote {}.", draft.path.display()));
    }
    Ok(())
}
