//! A command that does not end gives the turn back.

use super::*;

#[test]
fn a_server_in_the_foreground_and_a_silent_command_cost_neither_the_conversation_nor_a_try() {
    let world = world();
    world.configure("[limits]\nstall = '3s'");
    let server = json!({"command": "while :; do echo listening; sleep 0.2; done", "timeout": 1});
    let task = run(&world, "Serve", [Reply::call("bash", server), bash("sleep 600"), bash("touch a"), submit()]);
    world.expect(&task, "ready");
    let results = results(&world);
    assert!(results[0].contains("listening") && results[0].contains("its limit of 1s"), "{results:?}");
    assert!(results[1].contains("the limit `stall`"), "{results:?}");
    assert!(results[..2].iter().all(|result| result.contains("in the background")), "{results:?}");
    assert_eq!((count(&world, "handed_out"), count(&world, "sent_back")), (1, 0));
}

#[test]
fn workdir_decides_which_folder_is_removed() {
    let world = world();
    world.commit(&[("web/out/old.js", "x"), ("out/keep.csv", "x")]);
    let task = run(&world, "Clear", [Reply::call("bash", json!({"command": "rm -r out", "workdir": "web"})), submit()]);
    let head = world.expect(&task, "ready")["head"].as_str().unwrap().to_owned();
    assert_eq!(world.git(&["diff", "--name-only", "main", &head]), "web/out/old.js");
}
