//! An agent that is a program of its own. It runs in an empty sandbox, and reaches the repository only by its role's
//! tools, so nothing in the repository can steer it or see its login. `docs/agents.md` has the whole picture.

mod drivers;
mod event;
mod mcp;
mod refusals;
mod relay;
mod request;
mod run;
mod usage;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use tokio::task::JoinSet;

use self::drivers::{Driver, RunSpec, drive};
use self::event::{Event, Events};
use self::refusals::Refusals;
use self::relay::{Relay, SpendLock};
use self::run::{ProgramRun, RunEnd};
use super::provider::Model;
use super::sight::Sight;
use super::turn_state::TurnState;
use super::{Agent, Entry, ModelProfile, Stop, Turn, compact, team};
use crate::config::UserConfig;
use crate::config::models::{AgentKind, AgentSettings};
use crate::digest;
use crate::error::{AgentError, Error, Result, SettingsError};
use crate::git::Repo;
use crate::keys::Keyring;
use crate::policy::Role;
use crate::sandbox::{self, AgentHome, AgentSandbox, Login, RunningAgent};

pub struct External {
    name: String,
    profile: ModelProfile,
    driver: &'static dyn Driver,
    sandbox: Box<dyn AgentSandbox>,
    access: Access,
    keys: Arc<Keyring>,
}

/// How the agent gets to its model.
enum Access {
    /// Through the relay, which holds the key.
    Provider(Arc<Model>),
    Subscription(Login),
}

impl External {
    pub fn new(
        config: &UserConfig,
        name: &str,
        model: Option<Model>,
        keys: Arc<Keyring>,
        repo: Option<&Repo>,
    ) -> Result<Self> {
        let profile = ModelProfile::of(config, name)?;
        let AgentSettings { kind, command, .. } = &profile.settings;
        let driver = drivers::of(*kind).ok_or_else(|| Error::bug("The built-in agent was taken for a program."))?;
        let sandbox = sandbox_for(config, name, *kind, command, repo)?;
        let login = || driver.subscription().map(|subscription| sandbox.login(subscription)).filter(Login::exists);
        let access = model.map(|model| Access::Provider(model.into())).or_else(|| login().map(Access::Subscription));
        let access = access.ok_or_else(|| SettingsError::NoProviderOrLogin { agent: name.into() })?;
        Ok(Self { name: name.to_owned(), profile, driver, sandbox, access, keys })
    }

    /// Runs the program until the turn is over, and returns its last words.
    async fn run_until_done(
        &self,
        state: &mut TurnState<'_, '_>,
        home: &mut AgentHome,
        refusals: &mut Refusals,
    ) -> Result<String, Stop> {
        loop {
            match self.launch(state, home, refusals).await? {
                RunEnd::EndingCall(words) => return Ok(words),
                RunEnd::Replied(words) => {
                    let step = state.after_talk(words.trim().is_empty()).await;
                    if state.is_over_after(step)? {
                        return Ok(words);
                    }
                }
                RunEnd::OutputRejected(why) => {
                    state.push(Entry::input(format!("What you printed was not accepted. {why}"))).await;
                }
                RunEnd::ResumeFailed => *home = self.sandbox.home(None).await?,
            }
        }
    }

    /// Runs the program once, until it has nothing more to say.
    async fn launch(
        &self,
        state: &mut TurnState<'_, '_>,
        home: &mut AgentHome,
        refusals: &mut Refusals,
    ) -> Result<RunEnd, Stop> {
        let (run, observer) = (self.run_spec(state, home), state.turn.observer);
        let login_lock = match &self.access {
            Access::Subscription(login) => Some(login.lock(|cause| observer.retrying(cause, Duration::ZERO)).await?),
            Access::Provider(_) => None,
        };
        observer.may_spend().await?;
        let mut launch = self.driver.launch(&run);
        launch.env.extend(self.profile.settings.env.clone());
        let may_edit = ["bash", "write", "edit"].iter().all(|tool| state.check(tool).is_ok());
        let edits_by_itself = may_edit && self.profile.settings.kind == AgentKind::Command;
        let worktree = if edits_by_itself { state.turn.tools.worktree().await? } else { None };
        refusals.is_in_worktree = worktree.is_some();
        let RunningAgent { process, stderr, tools, model, close } = match worktree {
            Some(worktree) => worktree.start_agent(&self.profile.settings.command, launch)?,
            None => self.sandbox.start(launch, home, login_lock.as_ref())?,
        };

        let ((events, received), mut tasks, spend_lock) = (Events::channel(), JoinSet::new(), SpendLock::default());
        tasks.spawn(mcp::serve(tools, state.offered.clone(), events.clone()));
        if let Access::Provider(provider) = &self.access {
            let relay = Relay { model: provider.clone(), spend_lock: spend_lock.clone(), events: events.clone() };
            tasks.spawn(relay.serve(model));
        }
        let driver = self.driver;
        tasks.spawn(async move { events.send(Event::Finished(drive(driver, run, process, stderr, &events).await)) });
        let program = ProgramRun::new(state, &mut home.session, refusals, received, login_lock.is_some());
        let finish = program.finish(tasks, &spend_lock).await;
        refusals.hosts.extend(close());
        finish
    }

    fn run_spec(&self, state: &TurnState<'_, '_>, home: &AgentHome) -> RunSpec {
        let window = state.window();
        let told = window.iter().rev().map_while(compact::input).count();
        let (earlier, inputs) = window.split_at(window.len() - told);
        let images = inputs.iter().flat_map(Entry::images).cloned().collect();
        let inputs: Vec<_> = inputs.iter().filter_map(compact::input).collect();
        let mut prompt = if inputs.is_empty() { "You were interrupted. Go on.".into() } else { inputs.join("\n\n") };
        if home.session.is_none() && !earlier.is_empty() {
            let record = compact::as_text(earlier, state.context_size().saturating_mul(2));
            prompt = format!("# Your conversation so far\n\n{record}# Now\n\n{prompt}");
        }
        let (prompt, images) = Sight::of(&self.profile).message(prompt, images);
        RunSpec {
            profile: self.profile.clone(),
            effort: self.profile.effort(state.turn.gate.role()),
            api: match &self.access {
                Access::Provider(model) => Some(model.endpoint.api),
                Access::Subscription(_) => None,
            },
            system: state.system.to_string(),
            prompt,
            images,
            session: home.session.clone(),
            ending: state.turn.ending,
            tools: state.offered.clone(),
        }
    }

    /// A digest of this conversation, so that the program's own copy is resumed only if it is up to date.
    fn session_key(&self, state: &TurnState<'_, '_>) -> Result<String> {
        let AgentSettings { kind, command, provider, model, .. } = &self.profile.settings;
        let facts = (kind.to_string(), command, provider, model, &state.system, state.window());
        Ok(digest::of(serde_json::to_vec(&facts).map_err(Error::bug)?))
    }
}

#[async_trait]
impl Agent for External {
    fn profile(&self) -> &ModelProfile {
        &self.profile
    }

    fn keys(&self) -> &Keyring {
        &self.keys
    }

    async fn run_unmasked(&self, history: &mut Vec<Entry>, turn: Turn<'_>) -> Result<String, Stop> {
        let mut state = TurnState::new(self, history, turn).await;
        let mut home = self.sandbox.home(Some(&self.session_key(&state)?)).await?;
        if let Some(words) = state.begin().await? {
            return Ok(words);
        }
        let mut refusals = Refusals::default();
        let words = match self.run_until_done(&mut state, &mut home, &mut refusals).await {
            Ok(words) => words,
            Err(stop) => return Err(refusals.explain(stop, &self.name, &mut state).await),
        };
        // A reviewer starts each round anew.
        if state.turn.gate.role() != Role::Reviewer {
            // If this fails, the next turn is only told its conversation in words.
            let _ = home.keep(&self.session_key(&state)?);
        }
        Ok(words)
    }

    /// These agents compact their conversations by themselves.
    async fn compact(&self, _: &mut Vec<Entry>, _: Turn<'_>) -> Result<(), Stop> {
        Ok(())
    }
}

/// Runs an agent's own sign-in on this process's terminal. `name` is an agent of the settings, or a kind.
pub async fn log_in(config: &UserConfig, name: &str, waiting: impl FnOnce(&str)) -> Result<()> {
    let (kind, command) = match name.parse() {
        Ok(kind) if !config.agents.contains_key(name) => (kind, &[][..]),
        _ => team::settings(config, name).map(|agent| (agent.kind, &agent.command[..]))?,
    };
    let Some((driver, subscription)) = drivers::of(kind).and_then(|it| Some((it, it.subscription()?))) else {
        return Err(SettingsError::LoginUnsupported { agent: name.into() }.into());
    };
    let sandbox = sandbox_for(config, name, kind, command, None)?;
    let (login, launch) = (sandbox.login(subscription), driver.sign_in());
    let status = sandbox.sign_in(launch, &login.lock_alone(waiting).await?).await?;
    if status == ExitCode::SUCCESS && login.exists() {
        return Ok(());
    }
    Err(AgentError::SignInFailed { agent: name.into() }.into())
}

/// With no `repo`, the one at hand is that around the current directory.
fn sandbox_for(
    config: &UserConfig,
    name: &str,
    kind: AgentKind,
    command: &[String],
    repo: Option<&Repo>,
) -> Result<Box<dyn AgentSandbox>> {
    let missing = || SettingsError::KindWithoutCommand { agent: name.into(), agent_kind: kind.to_string() };
    let command = if command.is_empty() { &[kind.usual_program().ok_or_else(missing)?.into()] } else { command };
    let mut settings = config.sandbox.clone();
    settings.hosts = config.agents.get(name).map(|agent| agent.hosts.clone()).unwrap_or_default();
    if kind != AgentKind::Command {
        // These are meant for the project's tests. A key among them would take the place of a login.
        (settings.env, settings.pass_env) = Default::default();
    }
    let repo = repo.cloned().or_else(|| Repo::discover(&std::env::current_dir().ok()?).ok());
    sandbox::for_agent(settings, command, repo.as_ref())
}
