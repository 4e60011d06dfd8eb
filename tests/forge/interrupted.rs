//! A merge that a failed write or a kill cuts short, through the real binary.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use support::World;
use support::github::Github;

use crate::rig::world;

const CHANGE: &str = "echo '# Store' > README.md; mkdir -p new/deep; echo a > new/deep/a; ln -s README.md link
    rm -f tool; mkdir tool; echo b > tool/b; rm -r docs; echo c > docs; chmod +x run.sh";

/// A task that changes files in every way, beside staged, unstaged and untracked work of the user's.
fn ready(world: &World) -> String {
    let task = world.ready("Rearrange", &[CHANGE]);
    world.write("shop.py", "# staged\n");
    world.git(&["add", "shop.py"]);
    world.write("shop.py", "# unstaged\n");
    world.write("scratch.txt", "untracked\n");
    task
}

fn furnished() -> World {
    let world = world();
    world.commit(&[("tool", "old\n"), ("docs/guide", "old\n"), ("run.sh", "true\n")]);
    world
}

/// Puts a git on PATH that runs the shell code of [`fault`] first, in each call that is part of moving the base.
fn plant_git(world: &mut World) {
    plant_git_in(world, r#"*/staging/* | *"rolegate: merge"*"#);
}

fn plant_git_in(world: &mut World, calls: &str) {
    let (real, folder) = (which::which("git").unwrap(), world.root.join("faulty"));
    let script = format!(
        r#"#!/bin/sh
        git() {{ {} "$@"; }}
        case "$*" in *" version") test -z "$CLAIMED_VERSION" || exec echo "git version $CLAIMED_VERSION" ;; esac
        case "$GIT_INDEX_FILE $*" in {calls}) echo >> {1}/calls; call=$(wc -l < {1}/calls); . {1}/fault ;; esac
        exec {0} "$@""#,
        real.display(),
        folder.display()
    );
    fs::create_dir(&folder).unwrap();
    fs::write(folder.join("git"), script).unwrap();
    fs::set_permissions(folder.join("git"), fs::Permissions::from_mode(0o755)).unwrap();
    world.env.insert("PATH".into(), format!("{}:{}", folder.display(), world.env["PATH"]));
    fault(world, "");
}

fn fault(world: &World, code: &str) {
    fs::write(world.root.join("faulty/calls"), "").unwrap();
    fs::write(world.root.join("faulty/fault"), code).unwrap();
}

fn at_the_ref(code: &str) -> String {
    format!(r#"case "$*" in *update-ref*) {code} ;; esac"#)
}

/// The branch, the index, and each file and folder.
fn state(world: &World) -> [String; 4] {
    let listing = "find . -name .git -prune -o -name .pm -prune -o -printf '%p %y %m\\n' | sort; find .git/*.lock .git/refs -name '*.lock'";
    let listing = world.command("sh").args(["-c", listing]).output().unwrap().stdout;
    [world.tip("main"), world.git(&["ls-files", "-s"]), world.git(&["diff"]), String::from_utf8(listing).unwrap()]
}

#[track_caller]
fn assert_merged(world: &World, task: &str, base: &str) {
    assert_eq!(world.expect(task, "merged")["merge_commit"], world.tip("main"));
    assert_eq!(world.tip("main^"), base);
    assert_eq!(world.git(&["status", "--porcelain"]), "MM shop.py\n?? scratch.txt");
    assert_eq!([world.git(&["show", ":shop.py"]), world.read("shop.py")], ["# staged", "# unstaged\n"]);
    assert_eq!([world.read("link"), world.read("tool/b"), world.read("docs")], ["# Store\n", "b\n", "c\n"]);
    assert!(!state(world)[3].contains(".lock"));
    assert_eq!(fs::read_dir(world.repo.join(".git/rolegate/staging")).unwrap().count(), 0);
}

#[test]
fn a_git_that_fails_from_any_call_on_changes_nothing() {
    let mut world = furnished();
    let task = ready(&world);
    plant_git(&mut world);
    let before = state(&world);
    for nth in 1.. {
        fault(&world, &format!("test $call -lt {nth} || {{ echo 'No space left on device' >&2; exit 128; }}"));
        let outcome = world.rolegate(&["merge", &task]);
        if outcome.status == Some(0) {
            assert!(nth > 5, "only {nth} calls were seen");
            break;
        }
        outcome.exits(1).says("No space left on device");
        assert_eq!(state(&world), before, "call {nth}");
    }
    assert_merged(&world, &task, &before[0]);
}

#[test]
fn a_file_that_does_not_fit_changes_nothing() {
    let mut world = furnished();
    let task = world.ready("Add a model", &["echo '# Store' > README.md; head -c 600000 /dev/zero > model.bin"]);
    plant_git(&mut world);
    let before = state(&world);
    fault(&world, "trap '' XFSZ; ulimit -f 300");
    world.rolegate(&["merge", &task]).exits(1).says("model.bin");
    assert_eq!(state(&world), before);
    fault(&world, "");
    world.rolegate(&["merge", &task]).exits(0);
}

#[test]
fn a_kill_at_any_call_is_put_right_by_the_next_run() {
    for nth in 1.. {
        let mut world = furnished();
        let (task, base) = (ready(&world), world.tip("main"));
        plant_git(&mut world);
        fault(&world, &format!("test $call != {nth} || {{ kill -9 $PPID; exit 1; }}"));
        let was_killed = world.rolegate(&["merge", &task]).status.is_none();
        world.rolegate(&["run"]).exits(0);
        assert_merged(&world, &task, &base);
        if !was_killed {
            return assert!(nth > 6, "only {nth} calls were seen");
        }
    }
}

#[test]
fn the_locks_of_a_killed_git_are_cleared_and_no_others() {
    let mut world = furnished();
    let task = ready(&world);
    plant_git(&mut world);
    let before = state(&world);
    let leave_locks = "touch .git/HEAD.lock .git/refs/heads/main.lock";
    fault(&world, &at_the_ref(&format!("{leave_locks}; kill -9 $$")));
    world.rolegate(&["merge", &task]).exits(1);
    assert_eq!(state(&world), before);

    fault(&world, "");
    for lock in [".git/index.lock", ".git/refs/heads/main.lock"] {
        world.write(lock, "");
        world.rolegate(&["merge", &task]).exits(1).says(lock);
        fs::remove_file(world.repo.join(lock)).unwrap();
        assert_eq!(state(&world), before);
    }

    fault(&world, &at_the_ref(&format!("{leave_locks}; kill -9 $PPID $$")));
    assert_eq!(world.rolegate(&["merge", &task]).status, None);
    fault(&world, "");
    world.rolegate(&["run"]).exits(0);
    assert_merged(&world, &task, &before[0]);
}

#[test]
fn a_rename_that_never_began_removes_no_other_name_of_the_file() {
    let world = furnished();
    let task = world.ready("Rename", &["mv tool Tool"]);
    // As on a file system that ignores case, both names lead to one file.
    fs::hard_link(world.repo.join("tool"), world.repo.join("Tool")).unwrap();
    world.write(".git/index.lock", "");
    world.rolegate(&["merge", &task]).exits(1).says("index.lock");
    assert_eq!([world.read("tool"), world.read("Tool")], ["old\n"; 2]);
}

#[test]
fn what_the_user_does_after_a_kill_survives() {
    let mut world = furnished();
    let task = ready(&world);
    plant_git(&mut world);
    fault(&world, &at_the_ref("kill -9 $PPID; exit 1"));
    assert_eq!(world.rolegate(&["merge", &task]).status, None);
    fault(&world, "");
    fs::remove_file(world.repo.join(".git/index.lock")).unwrap();
    world.git(&["add", "scratch.txt"]);
    world.write("README.md", "# Mine\n");
    world.rolegate(&["run"]).exits(0);
    world.expect(&task, "merged");
    assert_eq!(world.git(&["status", "--porcelain"]), " M README.md\nA  scratch.txt\nMM shop.py");
    assert_eq!([world.read("README.md"), world.read("docs")], ["# Mine\n", "c\n"]);
}

#[test]
fn what_the_user_does_during_a_merge_survives() {
    let mut world = furnished();
    let (task, base) = (ready(&world), world.tip("main"));
    plant_git(&mut world);
    fault(&world, r#"case "$*" in *checkout-index*) echo mine > tool ;; esac"#);
    world.rolegate(&["merge", &task]).exits(1).says("not committed: tool");
    assert_eq!(world.git(&["status", "--porcelain"]), "MM shop.py\n M tool\n?? scratch.txt");
    world.git(&["checkout", "tool"]);
    world.git(&["add", "scratch.txt"]);
    fault(
        &world,
        r#"case "$call $*" in 4*checkout-index*) (unset GIT_INDEX_FILE; git rm -q --cached scratch.txt) ;; esac"#,
    );
    world.rolegate(&["merge", &task]).exits(0);
    assert_merged(&world, &task, &base);
}

#[test]
fn a_kill_while_the_checkout_follows_a_remote_merge_is_put_right() {
    let mut world = furnished();
    let _github = Github::host(&mut world);
    let (task, base) = (ready(&world), world.tip("main"));
    plant_git(&mut world);
    fault(&world, &at_the_ref("kill -9 $PPID; exit 1"));
    assert_eq!(world.rolegate(&["merge", &task]).status, None);
    fault(&world, "");
    world.rolegate(&["run"]).exits(0);
    assert_merged(&world, &task, &base);
}

#[test]
fn the_lock_of_a_killed_fetch_or_push_is_cleared() {
    for (verb, branch) in [("fetch", "main"), ("push", "pm/task-001-note")] {
        let mut world = world();
        let _github = Github::host(&mut world);
        let (task, lock) = (world.add("Note", &["echo a > a.txt"]), format!(".git/refs/remotes/origin/{branch}.lock"));
        plant_git_in(&mut world, &format!(r#"*" {verb} "*"#));
        fault(&world, &format!("mkdir -p $(dirname {lock}); git rev-parse HEAD > {lock}; kill -9 $PPID $$"));
        assert_eq!(world.rolegate(&["run"]).status, None);
        assert!(world.repo.join(&lock).exists());
        fault(&world, "");
        world.rolegate(&["run"]).exits(0);
        world.expect(&task, "ready");
        assert!(!world.repo.join(lock).exists(), "{verb}");
    }
}

#[test]
fn an_older_git_writes_files_under_the_new_attributes_too() {
    let mut world = world();
    world.commit(&[(".gitattributes", "*.md text\n")]);
    let task = world.ready("Add a script", &["echo '*.bat eol=crlf' >> .gitattributes; echo x > a.bat"]);
    plant_git(&mut world);
    world.env.insert("CLAIMED_VERSION".into(), "2.39.5".into());
    fault(&world, "unset GIT_ATTR_SOURCE");
    world.rolegate(&["merge", &task]).exits(0);
    assert_eq!(world.read("a.bat"), "x\r\n");
}
