//! What each conversation is told, and what it may do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use super::*;

/// Each call's lenses, in alphabetical order.
fn calls(world: &World) -> Vec<String> {
    let mut calls: Vec<_> =
        world.model.requests_of(Role::Reviewer).iter().map(|one| lenses_of(one).join("+")).collect();
    calls.sort();
    calls
}

#[test]
fn one_conversation_carries_every_concern_and_the_users_own() {
    let world = changed(&[], &[("a.py", &filler("a", 400))]);
    world.configure("[review.lenses]\nlicences = 'Find copied code.'\ntests = 'marker-own-tests'");
    assert_eq!(verdict(&world, 0)["verdict"], "approve");
    let [request] = &world.model.requests()[..] else { panic!("{:?}", calls(&world)) };
    assert_eq!(lenses_of(request), ["defects", "security", "consistency", "maintainability", "tests", "licences"]);
    assert!(shown(&world, "Find copied code.") && shown(&world, "marker-own-tests") && !shown(&world, "Missing tests"));
    assert_eq!(request.tools(), ["read", "grep", "glob", "diff", "report"]);
    assert!(!request.body.to_string().contains("proof"));
    assert_eq!(request.body.get("temperature"), None);
}

#[test]
fn a_risky_pack_gets_a_pass_for_security_that_differs_only_in_its_last_message_and_waits() {
    for (path, line) in [("login.py", ""), ("a.py", "os.system(line)\n")] {
        let world = changed(&[], &[(path, &(filler("a", 40) + line))]);
        let answered = Arc::new(AtomicBool::new(false));
        world.model.script(move |request| {
            if lenses_of(request)[0] == "defects" {
                // Long enough for a pass that did not wait to arrive first.
                std::thread::sleep(std::time::Duration::from_millis(200));
                answered.store(true, Ordering::SeqCst);
            }
            (!answered.load(Ordering::SeqCst)).then(|| Reply::fault(400, "too early"))
        });
        verdict(&world, 0);
        assert_eq!(calls(&world), ["defects+consistency+maintainability+tests", "security"]);
        let prefix =
            |request: &Request| (request.body["tools"].clone(), request.messages().split_last().unwrap().1.to_vec());
        let requests = world.model.requests();
        assert_eq!(prefix(&requests[0]), prefix(&requests[1]));
        assert!(prefix(&requests[0]).1[1].to_string().contains("a_39"));
    }
}

#[test]
fn a_tiny_change_takes_one_call_however_risky() {
    let world = changed(&[], &[("login.py", BILLING)]);
    verdict(&world, 0);
    assert_eq!(calls(&world), ["defects+security+consistency+maintainability+tests"]);
}

#[test]
fn a_light_review_has_two_lenses_and_no_suggestions() {
    let world = changed(&[], &[("a.py", &filler("a", 40))]);
    world.configure("[review]\ndepth = 'light'");
    finds(&world, |_| vec![finding("a.py", "a_1 =", "P2", "A trifle")]);
    assert_eq!(verdict(&world, 0)["suggestions"], json!([]));
    assert_eq!((calls(&world), world.model.requests().len()), (vec!["defects+security".into()], 1));
}

#[test]
fn documents_and_tests_skip_the_security_lens() {
    let world = changed(&[], &[("docs/guide.md", &filler("a", 20)), ("tests/test_a.py", &filler("b", 20))]);
    verdict(&world, 0);
    assert_eq!(calls(&world), ["defects+consistency+maintainability+tests"]);
}

#[test]
fn consistency_sees_all_the_packs_and_the_risky_one_goes_first() {
    let files = [("a/plain.py", &*filler("plain", 2_000)), ("z/ledger.py", &filler("ledger", 1_500))];
    let world = changed(&[], &files);
    world.configure("[review]\nparallel = 1\nrisky = ['Ledger']");
    review(&world, &[]).exits(0).says("Read 2 of 3 packs.");
    let requests = world.model.requests();
    let sees = |request: &Request| ["+plain_9 ", "+ledger_9 "].map(|line| request.text().contains(line));
    assert_eq!(Vec::from_iter(requests.iter().map(sees)), [[false, true], [false, true], [true, false], [true, true]]);
    assert!(requests[0].text().contains("a/plain.py +2000 -0"));
    assert_eq!(lenses_of(&requests[3]), ["consistency"]);
}

#[test]
fn the_tools_see_the_reviewed_commit_and_the_one_before() {
    let kept = filler("kept", 20);
    let world = changed(&[], &[("was.py", &format!("{kept}marker_old = 1\n"))]);
    world.git(&["mv", "was.py", "is.py"]);
    world.commit(&[("is.py", &kept), ("small.py", &filler("small", 49))]);
    world.write("shop.py", "marker_checkout = 1\n");
    let steps = [
        ("read", json!({"path": "shop.py"})),
        ("read", json!({"path": "is.py", "old": true, "offset": 21})),
        ("read", json!({"path": "small.py", "old": true})),
        ("grep", json!({"pattern": "sum|marker"})),
        ("diff", json!({"path": "./small.py"})),
        ("bash", json!({"command": "true"})),
        ("write", json!({"path": "planted.py", "content": "x"})),
    ];
    world.model.queue(Role::Reviewer, steps.map(|(tool, arguments)| Reply::call(tool, arguments)));
    review(&world, &[]).exits(0).says("does not let the reviewer use `write`");
    let last = world.model.requests().last().unwrap().text();
    for part in ["2\t    return sum(prices)", "21\tmarker_old", "small.py is new", "shop.py:2:", "use `bash`"] {
        assert!(last.contains(part), "{part}");
    }
    assert_eq!(last.matches("+small_48 ").count(), 2);
    assert!(!last.contains("marker_checkout") && !world.repo.join("planted.py").exists());
}

#[test]
fn each_file_gets_the_rules_of_the_first_layer_that_matches_it() {
    let rule = |pattern: &str, text: &str| format!("[[rule]]\npaths = ['{pattern}']\ntext = '{text}'\n");
    let base = rule("**/*.py", "repo-python") + &rule("*.java", "repo-java");
    let change = [
        (".pm/rules.toml", &*rule("**", "from-the-change")),
        ("a.py", "a\n"),
        ("pay/b.py", "b\n"),
        ("c.go", "c\n"),
        ("d.rs", "d\n"),
    ];
    let world = changed(&[(".pm/rules.toml", &base)], &change);
    std::fs::write(
        world.config_file().with_file_name("rules.toml"),
        rule("*.py", "user-python") + &rule("*.go", "user-go"),
    )
    .unwrap();
    std::fs::write(world.root.join("flag.toml"), rule("pay/", "flag-pay")).unwrap();
    review(&world, &["--rule", "../flag.toml"]).exits(0);
    for applied in ["For a.py:\nrepo-python", "For pay/b.py:\nflag-pay", "For c.go:\nuser-go", "For d.rs:\n- `unwrap`"]
    {
        assert!(shown(&world, applied), "{applied}");
    }
    assert!(
        [":\nuser-python", ":\nrepo-java", ":\nfrom-the-change", "goroutine"].iter().all(|text| !shown(&world, text))
    );
    review(&world, &["--rule", "missing.toml"]).exits(2).says("There is no rule file missing.toml");
    std::fs::write(world.root.join("flag.toml"), rule("a{b", "x")).unwrap();
    review(&world, &["--rule", "../flag.toml"]).exits(2).says("flag.toml has a wrong path");
}

#[test]
fn the_bases_instructions_and_the_users_background_are_in_the_prompt() {
    let world = world();
    std::os::unix::fs::symlink("docs/../docs/agents.md", world.repo.join("AGENTS.md")).unwrap();
    world.git(&["add", "AGENTS.md"]);
    world.commit(&[("docs/agents.md", "marker-base")]);
    world.commit(&[("docs/agents.md", "marker-change")]);
    review(&world, &["--background", "marker-background"]).exits(0);
    let system = world.model.requests()[0].messages()[0].to_string();
    assert!(system.contains("marker-base") && !system.contains("marker-change") && shown(&world, "marker-background"));
}

#[test]
fn an_excluded_model_never_reviews_even_through_a_router() {
    let world = changed(&[], &[("a.py", "a = 1\n")]);
    let settings = std::fs::read_to_string(world.config_file()).unwrap();
    std::fs::write(world.config_file(), settings.replace("['b']", "['b', 'c']")).unwrap();
    for _ in 0..6 {
        review(&world, &["--exclude-model", "vendor/Model-B"]).exits(0);
    }
    assert!(world.model.requests().iter().all(|request| request.model() == "model-c"));
    review(&world, &["--exclude-model", "model-b", "--exclude-model", "c"]).exits(2).says("leaves no reviewer");
    world.model.script(|_| Some(Reply { model: Some("model-b".into()), ..report(vec![]) }));
    assert_eq!(review(&world, &["--exclude-model", "model-b"]).exits(1).says("void").stdout, "");
}
