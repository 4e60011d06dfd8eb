//! `policies/permissions.toml`, as types.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::workflow::Actor;

#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display, strum::EnumIter,
)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Role {
    Developer,
    Reviewer,
    Merger,
    Pm,
    User,
}

impl From<Role> for Actor {
    fn from(role: Role) -> Self {
        match role {
            Role::Developer => Self::Developer,
            Role::Reviewer => Self::Reviewer,
            Role::Merger => Self::Merger,
            Role::Pm => Self::Pm,
            Role::User => Self::User,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Action {
    ReadCode,
    ReadBranches,
    ReadIssues,
    RunCommands,
    WriteBranch,
    PushBase,
    OpenPr,
    PostReview,
    ChangeReview,
    Merge,
    LeaveQueue,
    AnswerWord,
    Delete,
    CreateTask,
    ChooseAgent,
    SteerTask,
    Schedule,
    Remember,
    Allow,
    DecideMerge,
    ProposeMerge,
    ProposeWork,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, strum::Display)]
#[serde(rename_all = "snake_case")]
#[strum(serialize_all = "snake_case")]
pub enum Condition {
    Yes,
    OwnTask,
    ThrowawayCheckout,
    WithGrant,
    AfterEnd,
    UserTurn,
}

/// What a repository takes away from each role. It has no way to say "grant".
pub type Narrowing = BTreeMap<Role, Vec<Action>>;

#[derive(Clone, Debug)]
pub struct Table(BTreeMap<Action, Row>);

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
struct Row {
    about: String,
    #[serde(default)]
    tools: Vec<String>,
    roles: BTreeMap<Role, Condition>,
}

impl Table {
    pub fn builtin() -> Self {
        Self(toml::from_str(include_str!("../../policies/permissions.toml")).expect("the embedded table is valid"))
    }

    /// The user's own rights stay whole: a repository can't lock its owner out.
    pub fn narrowed(mut self, narrowing: &Narrowing) -> Self {
        for (action, row) in &mut self.0 {
            row.roles
                .retain(|role, _| *role == Role::User || !narrowing.get(role).is_some_and(|no| no.contains(action)));
        }
        self
    }

    pub fn condition(&self, role: Role, action: Action) -> Option<Condition> {
        self.0.get(&action)?.roles.get(&role).copied()
    }

    /// Each action, with its description.
    pub fn actions(&self) -> impl Iterator<Item = (Action, &str)> {
        self.0.iter().map(|(action, row)| (*action, row.about.as_str()))
    }

    pub(super) fn action_of(&self, tool: &str) -> Option<Action> {
        self.0.iter().find(|(_, row)| row.tools.iter().any(|name| name == tool)).map(|(action, _)| *action)
    }
}
