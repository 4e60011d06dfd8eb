//! A server may give a call no id, or one that it gave before.

use std::collections::BTreeSet;

use axum::Router;
use axum::http::{HeaderMap, Uri, header};
use regex::Regex;
use rolegate::agent::{Call, Entry};
use serde_json::json;
use support::{Model, Reply, Server, Vendor};

use crate::rig::{CURRENT, Rig, bash, provider, submit, with_script};

/// Passes on the model's replies with `id` for each call's own.
fn gateway(model: &Model, id: &'static str) -> Server {
    let url = url::Url::parse(&model.url()).unwrap();
    let pass_on = move |uri: Uri, headers: HeaderMap, body: String| async move {
        let client = reqwest::Client::builder().no_proxy().build().unwrap();
        let reply = client.post(url.join(&uri.to_string()).unwrap()).headers(headers).body(body).send().await.unwrap();
        let (status, kind) = (reply.status(), reply.headers()[header::CONTENT_TYPE].clone());
        let ids = Regex::new(r"\b(call|toolu)_[0-9]+").unwrap();
        (status, [(header::CONTENT_TYPE, kind)], ids.replace_all(&reply.text().await.unwrap(), id).into_owned())
    };
    Server::start(Router::new().fallback(pass_on))
}

#[tokio::test]
async fn each_call_is_run_and_stored_under_an_id_of_its_own() {
    for id in ["", "call_0"] {
        for (vendor, kind, api, name) in [
            (Vendor::Anthropic, "anthropic", "", "claude-haiku-4-5"),
            (Vendor::OpenAi, "openai", "api = 'responses'", "gpt-6.2-sol"),
            (Vendor::Gemini, "gemini", "", "gemini-3.8-flash"),
            (Vendor::DeepSeek, "deepseek", "", "deepseek-flash"),
        ] {
            let both = Reply { calls: [bash("one").calls, bash("two").calls].concat(), ..Reply::default() };
            let model = with_script(Model::of(vendor), [both, bash("three"), submit()]);
            let gateway = gateway(&model, id);
            let mut rig = Rig::new(
                &(provider(kind, &(gateway.url() + url::Url::parse(&model.url()).unwrap().path())) + api),
                &format!("model = '{name}'"),
            );
            rig.work().await.unwrap_or_else(|stop| panic!("{name}, {id:?}: {stop}"));

            assert_eq!(rig.tools.ran, ["one", "two", "three"], "{name}, {id:?}");
            assert_eq!(model.refusals(), [""; 0], "{name}, {id:?}");
            let ids = BTreeSet::from_iter(rig.history.iter().filter_map(|entry| match entry {
                Entry::Result { call, .. } if !call.is_empty() => Some(call),
                _ => None,
            }));
            assert_eq!(ids.len(), 4, "{name}, {id:?}");
        }
    }
}

#[tokio::test]
async fn every_vendor_takes_a_conversation_that_was_stored_with_such_ids() {
    for (vendor, name) in CURRENT {
        let (model, mut rig) = Rig::at(vendor, name, "", [submit()]);
        rig.history = vec![Entry::input("The task.")];
        for id in ["", "", "call_0", "call_0"] {
            let call = Call { id: id.into(), name: "bash".into(), arguments: json!({"command": "ls"}) };
            rig.history.push(Entry::Reply { text: String::new(), calls: vec![call], blocks: None });
            rig.history.push(Entry::Result {
                call: id.into(),
                text: "a.txt".into(),
                failed: false,
                images: Vec::new(),
            });
        }
        rig.turn(Some("Go on.")).await.unwrap();
        assert_eq!(model.refusals(), [""; 0], "{name}");
    }
}
