//! The merger: code, and no model. It lands the head that the user's word covers, on the base that it was tested on.

use std::collections::BTreeMap;

use super::desk::Desk;
use super::{news, stacking};
use crate::error::{Error, Result};
use crate::forge::{Ci, Landed, Landing};
use crate::policy::{Grant, Seat, Target, act};
use crate::text;
use crate::workflow::trailers::Claim;
use crate::workflow::{Consent, Effect, FORGE_CI, Footing, News, Outcome, Task};

pub(super) async fn land(desk: &Desk<'_>, task: &Task) -> Result<Outcome> {
    let grant = desk.logged(desk.gate.grant(task))?;
    let developer = desk.in_the_name_of(Seat::Developer(task.id));
    // This also finds a merge that happened just before a crash.
    let news = news::look(&developer, task).await?;
    if news != (News::Open { pushed: None, red_ci: None, comments: Vec::new() }) {
        return Ok(Outcome::News(news));
    }
    let base_tip = desk.workshop.base_tip().await?;
    if let Some(tip) = base_tip.as_ref().filter(|tip| Some(*tip) != task.footing.as_ref().map(|footing| &footing.start))
    {
        let footing =
            Footing { start: tip.clone(), base: tip.clone(), stacked_on: BTreeMap::new(), parents: Vec::new() };
        return stacking::move_onto(&developer, task, footing).await;
    }
    let (forge, Consent { head, strategy, waived, .. }) = (desk.workshop.forge().await?, grant.consent());
    if !waived.iter().any(|check| check == FORGE_CI) && matches!(forge.ci(head).await?, Ci::Pending | Ci::Failed(_)) {
        return Ok(Outcome::Waiting { on: FORGE_CI.into() });
    }

    let permit = desk.permit::<act::Merge>(Target::Granted(&grant))?;
    let (pr, base, message) = (news::pr_number(task)?, &desk.workshop.base, message(task, &grant)?);
    desk.intend(Effect::Merge)?;
    let landing = Landing { pr, head, base, base_tip: base_tip.as_ref(), strategy: *strategy, message: &message };
    Ok(match forge.merge(&permit, &landing).await? {
        Landed::Merged(commit) => Outcome::Merged { commit },
        Landed::Queued => Outcome::Waiting { on: "the forge's merge queue".into() },
        // The next look finds out what happened.
        Landed::HeadMoved | Landed::BaseMoved => Outcome::Waiting { on: "the branches to stop moving".into() },
    })
}

/// The trailers come last, where the developer's words can't stand in for them.
fn message(task: &Task, grant: &Grant) -> Result<String> {
    let title = &task.pr.as_ref().ok_or_else(|| Error::bug("A task is merging without a PR."))?.title;
    let summary = text::for_terminal(task.description.summary.trim());
    let paragraphs = [title.clone(), summary, Claim::of(task, grant.consent()).to_string()];
    Ok(paragraphs.into_iter().filter(|paragraph| !paragraph.is_empty()).collect::<Vec<_>>().join("\n\n"))
}
