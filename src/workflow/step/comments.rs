//! What follows from people's comments on a task's PR: a revision, the word, or the end of one.

use jiff::Timestamp;

use super::Rules;
use crate::workflow::consent::Word;
use crate::workflow::task::ends_merge;
use crate::workflow::{
    Actor, Channel, Consent, Event, Fact, Feedback, Order, Person, Refusal, Selection, State, Status, Task,
};

/// What a person wrote on a PR.
#[derive(Clone, Debug, PartialEq)]
pub struct PrComment {
    /// Unique within the PR.
    pub id: String,
    pub author: String,
    /// Whether the user's settings list the author.
    pub by_approver: bool,
    /// Anyone with write access may have done that. Each edit of an approver's comment gives it a new id.
    pub is_edited: bool,
    pub requests_changes: bool,
    /// When it was written or last edited, by this machine's clock.
    pub at: Timestamp,
    pub text: String,
}

/// An order counts only as the approvers' last comment, and only if there is no other news, which they had not seen.
/// `news` is what the same look has found.
pub(super) fn take(
    state: &State,
    task: &Task,
    mut comments: Vec<PrComment>,
    news: &[Event],
    rules: Rules,
) -> Vec<Fact> {
    comments.retain(|comment| task.tracked_pr().is_some_and(|pr| !pr.handled_comments.contains(&comment.id)));
    let logged = |PrComment { id, author, text, .. }| Event::Commented { id, author, text }.by(Actor::Engine, task.id);
    let mut facts: Vec<_> = comments.iter().cloned().map(logged).collect();
    comments.retain(|comment| comment.by_approver);
    let Some(last) = comments.last() else { return facts };

    let requests: Vec<_> = comments.iter().filter(|comment| comment.requests_changes).collect();
    // The PR shows these itself.
    let is_shown = |event: &Event| matches!(event, Event::RequirementsSeen { .. } | Event::OptionalChecksFailed { .. });
    let is_quiet = requests.is_empty() && news.iter().all(is_shown);
    let word_survives = task.consent().is_some() && requests.is_empty() && !news.iter().any(ends_merge);
    let is_last_an_order = order_in(task, last).is_some_and(|order| order.is_ok());
    let later = || Refusal::LaterComment { author: last.author.clone() };
    let mut events = Vec::new();
    if word_survives && !is_last_an_order && follows_word(task, last) {
        events.push(Event::MergeRefused { error: later() });
    }
    events.extend(requests.iter().flat_map(|request| Feedback::Revision { text: request.text.clone() }.resume()));
    for comment in &comments {
        let consent = match order_in(task, comment) {
            None => continue,
            Some(Err(refusal)) => Err(refusal),
            Some(Ok(_)) if !is_last_an_order => Err(later()),
            // A word that is only repeated shares the fate of the one that counts.
            Some(Ok(_)) if comment.id != last.id || word_survives => continue,
            Some(Ok(_)) if !is_quiet => Err(Refusal::WordWithNews),
            Some(Ok(order)) => consent_in(state, task, comment, &order, rules),
        };
        events.push(match consent {
            Ok(consent) => Event::Consented { consent },
            Err(error) => Event::WordRefused { comment: comment.id.clone(), author: comment.author.clone(), error },
        });
    }
    facts.extend(events.into_iter().map(|event| event.by(Actor::User, task.id)));
    facts
}

/// `None` if it does not read as an order. One covers this PR alone.
fn order_in(task: &Task, comment: &PrComment) -> Option<Result<Order, Refusal>> {
    let order = Order::parse(&comment.text).filter(|_| !comment.requests_changes)?;
    Some(match &order.selection {
        _ if comment.is_edited => Err(Refusal::EditedWord),
        Selection::Named(tasks) if !tasks.contains(&task.id) => Err(Refusal::WordForOtherTask(task.id)),
        _ => Ok(order),
    })
}

/// A new comment is later than a word on the PR. A word from elsewhere may be later than a comment that no poll had read.
fn follows_word(task: &Task, comment: &PrComment) -> bool {
    task.merge().is_some_and(|merge| merge.consent.approver.channel == Channel::Forge || comment.at >= merge.given)
}

/// The head must have been waiting already when the comment was written.
fn consent_in(
    state: &State,
    task: &Task,
    comment: &PrComment,
    order: &Order,
    rules: Rules,
) -> Result<Consent, Refusal> {
    let approver = &Person { name: comment.author.clone(), channel: Channel::Forge };
    let is_published = task.head().is_some_and(|head| head.is_published);
    if !is_published && task.status() == Status::Blocked {
        return Err(Refusal::NotReady { id: task.id, status: Status::Blocked });
    }
    if comment.at < task.since || !is_published {
        return Err(Refusal::EarlyWord { id: task.id, author: comment.author.clone() });
    }
    let word = Word { order, approver, words: &comment.text, usual_strategy: rules.usual_strategy };
    // The PR is the offer, and shows its checks itself.
    Ok(Consent { needs_no_card: true, comment: Some(comment.id.clone()), ..state.consent_for(task, &word, &[])? })
}
