//! `worker` and `doctor`.

use std::net::TcpListener;

use support::{Relay, tool};

use super::*;

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().to_string()
}

#[test]
fn one_command_starts_a_first_try_and_even_its_death_takes_the_server_along() {
    let (mut world, address) = (World::new(PROGRAM), free_address());
    world.env.insert("TEMPORAL_ADDRESS".into(), address.clone());
    world.rolegate(&["worker"]).exits(2).says("has no [workers] table");
    let path = world.env.insert("PATH".into(), world.home.display().to_string()).unwrap();
    world.rolegate(&["worker", "--dev"]).exits(2).says("Install it from");

    world.env.insert("PATH".into(), format!("{}:{path}", tool("temporal").parent().unwrap().display()));
    let worker = world.start(&["worker", "--dev"]);
    until("the worker", || world.background_output().contains("on the queue"));
    let printed = world.background_output();
    world.configure(printed.split("\n\n").find(|part| part.starts_with("[workers]")).unwrap());
    world.ready("Work", &["touch a"]);
    assert_eq!(events(&world, "placed").len(), 2);
    world.rolegate(&["worker"]).exits(2).says("is already running here");

    drop(worker);
    until("the server's end", || std::net::TcpStream::connect(&address).is_err());
}

#[test]
fn doctor_tries_the_whole_path_and_names_each_part_that_fails() {
    let (mut world, fleet) = world();
    world.commit(&[(".pm/config.toml", "checks = ['test $ON = the-worker']")]);
    world.rolegate(&["doctor"]).says("ok      temporal").says("ok      store").says("No worker is free");
    let _worker = fleet.worker_with("one", 1, "[sandbox]\nenv.ON = 'the-worker'");
    world.rolegate(&["doctor"]).says("ok      worker: one, on ").says("ok      checks: they pass");

    world.env.insert("TEMPORAL_NAMESPACE".into(), "absent".into());
    world.rolegate(&["doctor"]).exits(1).says("FAILED  temporal").says("absent").says("untried checks");
    world.configure(&format!(
        "[workers]\ntemporal = '{}'\nstore = 'file://{}/not/mounted'",
        free_address(),
        world.root.display()
    ));
    world.rolegate(&["doctor"]).exits(1).says("Start it, or correct `temporal`").says("Start or mount it");
}

#[test]
fn tls_and_the_namespace_come_from_temporals_own_profile() {
    let temporal = Temporal::shared();
    let (mut world, relay) = (World::new(PROGRAM), Relay::with_tls(&temporal.address));
    temporal.cli(&["operator", "namespace", "create", "--namespace", "team"]).unwrap();
    until("the namespace", || temporal.cli(&["activity", "count", "--namespace", "team"]).is_some());
    let profile = format!(
        "[profile.default]\naddress = '{}'\nnamespace = 'team'\napi_key = 'dummy'\n\
         [profile.default.tls]\nserver_ca_cert_data = \'\'\'\n{}\'\'\'",
        relay.address(),
        relay.certificate
    );
    world.write("../temporal.toml", profile);
    world.env.insert("TEMPORAL_CONFIG_FILE".into(), world.root.join("temporal.toml").display().to_string());
    let mut fleet = Fleet::new(&world, temporal);
    fleet.table = fleet.table.replace(&format!("temporal = '{}'\n", temporal.address), "");
    world.configure(&fleet.table);
    let _worker = fleet.worker("one", 1);
    world.ready("Work", &["touch a"]);
    until("the activities", || temporal.cli(&["activity", "list", "--namespace", "team"]).unwrap().contains("lease"));

    world.write("../temporal.toml", format!("[profile.default]\naddress = '{}'\napi_key = 'dummy'", relay.address()));
    world.rolegate(&["doctor"]).exits(1).says("certificate");
}
