//! The memory and the hosts.

use jiff::Timestamp;
use rolegate::workflow::{Actor, Event};

use super::{ENTER, Log, open};
use crate::{events_of, world};

#[tokio::test]
async fn a_removal_hits_the_instruction_that_the_page_showed() {
    let world = world();
    for text in ["Use tabs", "Write <b>tests</b>"] {
        world.rolegate(&["memory", "add", text]).exits(0);
    }
    let (_serving, browser) = open(&world, "memory").await;
    browser.type_in("#instruction", &format!("Be brief{ENTER}")).await;
    browser.sees(".row:nth-child(3)", "Be brief").await;

    // Cut off from the news, the page keeps numbers that have shifted.
    browser
        .run("window.online = window.fetch; window.fetch = (url, post) => post?.body ? online(url, post) : Promise.reject()")
        .await;
    world.rolegate(&["memory", "remove", "1"]).exits(0);
    browser.click(".row:nth-child(2) button", "Remove").await;
    browser.client.accept_alert().await.unwrap();
    support::until("the removal", || events_of(&world, "forgotten").len() == 2);
    browser.click(".row:nth-child(1) button", "Remove").await;
    browser.client.accept_alert().await.unwrap();
    browser.sees("output", "already removed").await;
    assert_eq!(world.rolegate(&["memory"]).stdout.trim(), "1. Be brief");
}

#[tokio::test]
async fn a_host_is_listed_with_why_and_revoked_unless_it_would_stay_open() {
    let world = world();
    world.configure("[sandbox]\nhosts = ['*.shop.invalid']");
    let hosts = ["cdn.shop.invalid", "packages.invalid"].map(String::from).into();
    Log::of(&world).add(Timestamp::now(), |_| vec![Event::HostsOpened { hosts }.by(Actor::Engine, None)]);
    let (_serving, browser) = open(&world, "hosts").await;
    browser.sees(".row:not(:has(button))", "in hosts under [sandbox]").await;
    browser.sees(".row:has([value='packages.invalid'])", "setup reached it").await;

    browser.click("[value='cdn.shop.invalid']", "Revoke").await;
    browser.client.accept_alert().await.unwrap();
    browser.sees("output", "would stay open through").await;
    browser.click("[value='packages.invalid']", "Revoke").await;
    browser.client.accept_alert().await.unwrap();
    browser.sees("#hosts:not(:has([value='packages.invalid']))", "cdn.shop.invalid").await;
    assert_eq!(
        Vec::from_iter(events_of(&world, "host_closed").iter().map(|event| &event["host"])),
        ["packages.invalid"]
    );
}
