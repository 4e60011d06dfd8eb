//! Says on a PR why an approver's word there merged nothing.

use super::context::JobContext;
use crate::error::{Kind, Result};
use crate::messages;
use crate::policy::{PrNumber, act};
use crate::workflow::step::answer::{Job, Outcome};

pub(super) async fn answer(cx: &JobContext<'_>, Job { pr, word }: &Job) -> Result<Outcome> {
    let post = async {
        let (permit, key) = (cx.permit::<act::AnswerWord>(PrNumber(*pr))?, format!("answer-{}", word.comment));
        cx.shared.forge().await?.answer(&permit, &key, &messages::forge::answer(word)).await
    };
    match post.await {
        Err(error) if error.kind == Kind::Passing => Err(error),
        posted => Ok(Outcome { comment: word.comment.clone(), fault: posted.err() }),
    }
}
