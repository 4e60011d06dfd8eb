//! What of the user's machine a sandbox can see.

use rolegate::files::{Edit, FileTool, Query, Read, Write};

use crate::place::{Place, in_both_places};
use crate::rig::{Rig, commit, save, save_script, sh};

in_both_places!(commands_and_file_tools_stay_inside, the_user_adds_mounts_variables_and_files_and_none_is_committed,);

const SECRET: &str = "canary-41d9";

async fn commands_and_file_tools_stay_inside(place: Place) {
    let mut rig = Rig::at(place);
    rig.world.env.insert("DEPLOY_TOKEN".into(), SECRET.into());
    let (home, repo) = (rig.world.home.display(), rig.world.repo.display());
    save(&rig.world.home.join("secret"), SECRET);
    rig.world.write(".env", SECRET);
    let workspace = rig.worktree().await;
    let look = format!("ln -s {home} door; cat door/secret {repo}/.env; env; echo x > {repo}/outside; true");
    assert!(!sh(&workspace, &look).await.contains(SECRET));
    assert_eq!(sh(&workspace, "grep CapEff /proc/self/status").await, "CapEff:\t0000000000000000");
    for path in [format!("{home}/secret"), "door/secret".into()] {
        let read = FileTool::Query(Query::Read(Read { path, offset: None, limit: None }));
        assert!(workspace.file_tool(read).await.unwrap().is_err());
    }
    let write = |path: &str| {
        workspace.file_tool(FileTool::Write(Write { path: path.into(), content: "one".into(), ..Write::default() }))
    };
    let _ = write(&format!("{home}/outside")).await.unwrap();
    assert!(!rig.world.home.join("outside").exists() && !rig.world.repo.join("outside").exists());
    write("a/b.txt").await.unwrap().unwrap();
    let edit = Edit { path: "a/b.txt".into(), old: "one".into(), new: "two".into(), all: false };
    workspace.file_tool(FileTool::Edit(edit)).await.unwrap().unwrap();
    assert_eq!(sh(&workspace, "cat a/b.txt").await, "two");
}

#[tokio::test]
async fn toolchains_and_mirrors_come_without_their_credentials() {
    let mut rig = Rig::new();
    let home = rig.world.home.clone();
    save_script(&home.join(".cargo/bin/tool"), "cat $RUSTUP_HOME/version");
    save_script(&home.join(".nvm/node/bin/node"), "");
    save(&home.join(".nvm/node/etc/npmrc"), &format!("_auth={SECRET}"));
    save(&home.join(".rustup/version"), "1.2");
    save(&home.join(".cargo/credentials.toml"), SECRET);
    save(&home.join(".npmrc"), &format!("registry=https://mirror.test\n//mirror.test/:_authToken={SECRET}\n"));
    let path = format!("{0}/.cargo/bin:{0}/.nvm/node/bin:{0}:{1}", home.display(), rig.world.env["PATH"]);
    rig.world.env.insert("PATH".into(), path);
    rig.world.env.insert("PIP_INDEX_URL".into(), format!("https://me:{SECRET}@mirror.test"));
    let workspace = rig.worktree().await;
    assert_eq!(sh(&workspace, "node && tool").await, "1.2");
    assert_eq!(
        sh(&workspace, "cat ~/.npmrc; echo $PIP_INDEX_URL").await,
        "registry=https://mirror.test\nhttps://mirror.test"
    );
    sh(&workspace, &format!("! grep -r {SECRET} {} ~ && ! touch $RUSTUP_HOME/new", home.display())).await;
}

async fn the_user_adds_mounts_variables_and_files_and_none_is_committed(place: Place) {
    let mut rig = Rig::at(place);
    save(&rig.world.home.join("data/set"), "rows");
    rig.world.write(".env", SECRET);
    rig.world.env.insert("PASSED".into(), "passed".into());
    // A worker has a home of its own.
    let data = if place == Place::Here { "~/data".into() } else { rig.world.home.join("data").display().to_string() };
    rig.settings = format!("mounts = ['{data}']\nenv.SET = 'set'\npass_env = ['PASSED']\ncopy = ['.env', 'absent']");
    let workspace = rig.worktree().await;
    let look = format!("echo $(cat {}/data/set) $SET $PASSED $(cat .env)", rig.world.home.display());
    assert_eq!(sh(&workspace, &look).await, format!("rows set passed {SECRET}"));
    sh(&workspace, "echo '!.env' > .gitignore; git add -f .env; git commit -qm mine").await;
    assert_eq!(rig.changes(&rig.checkpoint().await), "A .gitignore");
    assert_eq!(rig.changes(&commit(&workspace).await.unwrap()), "A .gitignore");
    rig.settings.clear();
    assert_eq!(rig.changes(&commit(&rig.worktree().await).await.unwrap()), "A .gitignore");
}

#[tokio::test]
async fn a_mount_of_the_whole_home_is_refused() {
    let mut rig = Rig::new();
    rig.settings = format!("mounts = ['{}']", rig.world.home.display());
    assert!(rig.local().self_test().await.unwrap_err().cause.to_string().contains("holds your home"));
}

#[tokio::test]
async fn a_bubblewrap_that_is_missing_broken_or_leaky_is_refused() {
    let mut rig = Rig::new();
    let real = which::which("bwrap").unwrap();
    let (real, home) = (real.display(), rig.world.home.display());
    let leaks_files = format!("exec {real} \"${{@:1:$#-3}}\" --ro-bind {home} {home} \"${{@:$#-2}}\"");
    let leaks_network = format!("exec {real} \"$1\" --share-net \"${{@:2}}\"");
    let path = format!("{}/bin:{}", rig.world.root.display(), rig.world.env["PATH"]);
    rig.world.env.insert("PATH".into(), path);
    for (script, said) in [
        ("echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1", "uid map"),
        ("while test $1 != --; do shift; done; shift; exec \"$@\"", "sandbox stopped"),
        (&leaks_files, "lets the host's files"),
        (&leaks_network, "lets the host's files or network"),
    ] {
        let quoted = shlex::try_quote(script).unwrap();
        save_script(&rig.world.root.join("bin/bwrap"), &format!("exec bash -c {quoted} bash \"$@\""));
        let error = rig.try_worktree(&rig.head()).await.err().unwrap();
        assert!(error.cause.to_string().contains(said) && error.exit_status() == 2, "{error}");
    }
    rig.world.env.insert("PATH".into(), rig.world.home.display().to_string());
    assert!(rig.local().self_test().await.unwrap_err().next().contains("apt install bubblewrap"));
}
