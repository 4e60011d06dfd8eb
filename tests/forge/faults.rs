//! Each write fails once, before or after the forge has acted, and nothing happens twice.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use axum::body::Bytes;
use axum::http::request::Parts;
use axum::http::{Method, StatusCode};
use axum::response::{IntoResponse, Response};
use rolegate::error::Result;
use rolegate::forge::{Forge, PrContent, PrState, REVIEWED_LABEL};
use rolegate::policy::{Leftovers, PrNumber};
use rolegate::workflow::Strategy;
use rolegate::workflow::verdict::Side;
use support::Server;
use tokio::sync::Notify;

use crate::rig::{Rig, Task, branch_permit, leftovers, merged, permit, plan};

on_forges!(
    [on_gitea: Gitea, on_github: Github],
    [a_lost_request, a_lost_reply, a_crash_before_the_write, a_crash_after_the_write]
);

async fn a_lost_request(rig: Rig) {
    whole_life(rig, Trouble { delivers: false, crashes: false }).await;
}

async fn a_lost_reply(rig: Rig) {
    whole_life(rig, Trouble { delivers: true, crashes: false }).await;
}

async fn a_crash_before_the_write(rig: Rig) {
    whole_life(rig, Trouble { delivers: false, crashes: true }).await;
}

async fn a_crash_after_the_write(rig: Rig) {
    whole_life(rig, Trouble { delivers: true, crashes: true }).await;
}

#[derive(Clone, Copy)]
struct Trouble {
    delivers: bool,
    crashes: bool,
}

/// Stands between rolegate and the forge, and spoils each write the first time that it sees it.
struct Saboteur {
    trouble: Trouble,
    forge: String,
    spoiled: Mutex<HashSet<(String, Bytes)>>,
    crash: Notify,
}

impl Saboteur {
    async fn relay(&self, mut request: Parts, body: Bytes) -> Response {
        let writes = request.method != Method::GET && !request.uri.path().ends_with("git-upload-pack");
        let spoils = writes && self.spoiled.lock().unwrap().insert((request.uri.to_string(), body.clone()));
        let mut response = StatusCode::BAD_GATEWAY.into_response();
        if !spoils || self.trouble.delivers {
            request.headers.remove("transfer-encoding");
            let onward = reqwest::Client::builder().tls_certs_only([]).build().unwrap();
            let onward = onward.request(request.method, format!("http://{}{}", self.forge, request.uri));
            let reply = onward.headers(request.headers).body(body).send().await.unwrap();
            let (status, mut headers) = (reply.status(), reply.headers().clone());
            headers.remove("transfer-encoding");
            let reply = (status, headers, reply.bytes().await.unwrap()).into_response();
            response = if spoils { response } else { reply };
        }
        if spoils && self.trouble.crashes {
            self.crash.notify_one();
        }
        response
    }

    /// A crash drops the act where it stands, and all that rolegate had in memory.
    async fn survive<T>(&self, rig: &Rig, act: impl AsyncFn(Arc<dyn Forge>) -> Result<T>) -> T {
        loop {
            tokio::select! {
                biased;
                () = self.crash.notified() => {}
                done = act(rig.reopened(&rig.settings).await) => return done.unwrap(),
            }
        }
    }
}

fn interpose(rig: &mut Rig, trouble: Trouble) -> (Arc<Saboteur>, Server) {
    let forge = rig.hosted().host.clone();
    let saboteur = Arc::new(Saboteur { trouble, forge, spoiled: Mutex::default(), crash: Notify::new() });
    let shared = saboteur.clone();
    let server =
        Server::start(axum::Router::new().fallback(async move |request, body| shared.relay(request, body).await));
    rig.settings = rig.settings.replace(&saboteur.forge, &server.address.to_string());
    rig.world.git(&["remote", "set-url", "origin", &format!("{}/{}.git", server.url(), rig.hosted().name)]);
    (saboteur, server)
}

async fn whole_life(mut rig: Rig, trouble: Trouble) {
    let (saboteur, _server) = interpose(&mut rig, trouble);
    let (hosted, base, branch) = (rig.hosted(), rig.on_forge("main"), "pm/one");
    let issue = hosted.open_issue("Notes", "We need them.");
    let head = rig.commit(branch, &[("note.txt", "one\n")]);
    let proposal = |title| PrContent { base: "main", title, markdown: "Text.", reply: None };
    let reply = PrContent { reply: Some(("reply 1", "Mended.")), ..proposal("Second") };

    saboteur.survive(&rig, async |forge| forge.push(&branch_permit(branch), &head).await).await;
    saboteur.survive(&rig, async |forge| forge.publish(&branch_permit(branch), &proposal("First")).await).await;
    let pr = saboteur
        .survive(&rig, async |forge| forge.publish(&branch_permit(branch), &proposal("Second")).await)
        .await
        .number;
    let task = Task { branch: branch.to_owned(), head, pr };
    let review = task.review("round 1", &[("note.txt", 1, Side::New)]);
    saboteur.survive(&rig, async |forge| forge.post_review(&permit(PrNumber(pr)), &review).await).await;
    saboteur.survive(&rig, async |forge| forge.publish(&branch_permit(branch), &reply).await).await;
    saboteur.survive(&rig, async |forge| forge.mark_reviewed(&permit(PrNumber(pr)), true).await).await;
    let merge = task.permit();
    let plan = plan(&merge, Some(&base), Strategy::Squash);
    let landed = merged(Ok(saboteur.survive(&rig, async |forge| forge.merge(&plan).await).await));
    saboteur
        .survive(&rig, async |forge| {
            forge.close_issue(&permit(Leftovers { issue: Some(issue), ..leftovers("") })).await
        })
        .await;
    saboteur.survive(&rig, async |forge| forge.delete_branch(&permit(leftovers(branch)), &task.head).await).await;

    assert!(saboteur.spoiled.lock().unwrap().len() >= 9);
    let lists = [hosted.list("pulls?state=all"), hosted.reviews(pr), hosted.line_comments(pr)];
    assert_eq!((lists.each_ref().map(Vec::len), &lists[0][0]["title"]), ([1; 3], &"Second".into()));
    assert_eq!(
        (hosted.list(&format!("issues/{pr}/comments")).len(), hosted.labels(pr)),
        (1, vec![REVIEWED_LABEL.into()])
    );
    assert_eq!(hosted.get(&format!("issues/{issue}"))["state"], "closed");
    assert_eq!(hosted.branches(&rig.world), [("main".to_owned(), landed.to_string())].into());
    assert_eq!([rig.world.tip("main"), rig.world.tip("main^")], [landed.to_string(), base.to_string()]);
    assert_eq!(rig.reopened(&rig.settings).await.pr_status(pr).await.unwrap().state, PrState::Merged(landed));
}
