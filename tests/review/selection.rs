//! Every file is reviewed, skipped for a reason, or failed.

use std::os::unix::fs::symlink;

use super::*;

fn commit_all(world: &World) {
    world.git(&["add", "-A"]);
    world.commit(&[]);
}

#[test]
fn only_the_base_says_what_is_skipped() {
    let base = [
        (".pm/config.toml", "skip = ['vendor/**', '*.min.js']"),
        ("api/.gitattributes", "*.pb.go linguist-generated\nkept.pb.go -linguist-generated\n"),
    ];
    let world = changed(
        &base,
        &[
            (".pm/config.toml", "skip = ['**']"),
            (".gitattributes", "hidden.py -diff linguist-generated\n"),
            ("hidden.py", "# Generated. Do not edit.\nmarker_hidden = 1\n"),
            ("api/a.pb.go", "package a\n"),
            ("api/kept.pb.go", "package kept\n"),
            ("vendor/lib/x.py", "x = 1\n"),
            ("web/app.min.js", "a()\n"),
            ("web/yarn.lock", "lock\n"),
        ],
    );
    let coverage = &verdict(&world, 0)["coverage"];
    assert_eq!(coverage["reviewed"], json!([".gitattributes", ".pm/config.toml", "api/kept.pb.go", "hidden.py"]));
    let reasons = ["generated, by the base's attributes", "on the skip list", "on the skip list", "lock file"];
    assert_eq!(column(&coverage["skipped"], "reason"), json!(reasons));
    assert!(shown(&world, "marker_hidden"));
}

#[test]
fn code_that_moves_out_of_a_skipped_folder_is_read_whole() {
    let world = changed(&[], &[(".pm/config.toml", "skip = ['vendor/']"), ("vendor/x.py", "marker_moved = 1\n")]);
    world.git(&["mv", "vendor/x.py", "x.py"]);
    world.commit(&[]);
    verdict(&world, 0);
    assert!(shown(&world, "+marker_moved = 1"));
}

#[test]
fn a_nul_byte_does_not_hide_code() {
    let (script, page) =
        ("// \0\nmarker_script(); // runs all the same\n", "<!-- \0 --><script>marker_page()</script>\n");
    let world = changed(
        &[],
        &[("a.js", script), ("a.html", page), ("padded.js", "/*\0\0\0\0*/x()"), ("a.png", "PNG\0\0\0\x01")],
    );
    let coverage = &verdict(&world, 1)["coverage"];
    assert!(shown(&world, "marker_script") && shown(&world, "marker_page"));
    assert_eq!(column(&coverage["failed"], "path"), json!(["padded.js"]));
    assert_eq!(coverage["skipped"], json!([{"path": "a.png", "reason": "binary"}]));
}

#[test]
fn a_file_reads_the_same_however_it_was_saved() {
    let world = world();
    let source = "$name = 'é'\r\nRemove-Item $name\r\n";
    world.write("marked.ps1", format!("\u{feff}{source}"));
    world.write("wide.ps1", format!("\u{feff}{source}").encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>());
    commit_all(&world);
    finds(&world, |_| {
        ["marked.ps1", "wide.ps1"].map(|path| finding(path, "Remove-Item $name", "P1", "Deletes")).into()
    });
    assert_eq!(column(&verdict(&world, 1)["blockers"], "line"), json!([2, 2]));
    assert!(shown(&world, "## marked.ps1 (new file)\n@@ -1 +1 @@\n+$name = 'é'\n+Remove-Item $name\n"));
    assert!(shown(&world, "## wide.ps1 (new file)\n@@ -1 +1 @@\n+$name = 'é'\n+Remove-Item $name\n"));
}

#[test]
fn changes_that_no_line_shows_are_still_put_to_the_reviewer() {
    let world = changed(&[], &[("run.sh", "echo a\n"), ("ends.sh", "echo b\n"), ("old.py", BILLING)]);
    world.git(&["mv", "old.py", "new.py"]);
    world.write("ends.sh", "echo b\r\n");
    symlink("../outside", world.repo.join("link")).unwrap();
    world.git(&["add", "-A"]);
    world.git(&["update-index", "--chmod=+x", "run.sh"]);
    world.git(&["update-index", "--add", "--cacheinfo", &format!("160000,{},library", "1".repeat(40))]);
    world.commit(&[]);
    assert_eq!(verdict(&world, 0)["coverage"]["reviewed"], json!(["ends.sh", "library", "link", "new.py", "run.sh"]));
    for note in
        ["renamed from old.py", "from LF to CRLF", "new symbolic link", "becomes executable", "Subproject commit 111"]
    {
        assert!(shown(&world, note), "{note}");
    }
}

#[test]
fn names_that_read_alike_do_not_hide_each_other() {
    use std::os::unix::ffi::OsStrExt;
    let world = world();
    for (name, content) in [(b"a\xfe.py", "marker_one = 1\n"), (b"a\xff.py", "marker_two = 1\n")] {
        std::fs::write(world.repo.join(std::ffi::OsStr::from_bytes(name)), content).unwrap();
    }
    world.rolegate(&["review"]).exits(0);
    assert!(shown(&world, "marker_one") && shown(&world, "marker_two"));
}

#[test]
fn a_change_of_skipped_files_calls_no_model_and_is_not_approved() {
    let world = changed(&[("a.c", "f(){\ng();\n}\n")], &[("Cargo.lock", "x\n"), ("a.c", "f() {\n\tg();\n}\n")]);
    let verdict = verdict(&world, 0);
    assert_eq!(verdict["verdict"], "comment");
    assert_eq!(column(&verdict["coverage"]["skipped"], "reason"), json!(["lock file", "only spacing changed"]));
    assert!(world.model.requests().is_empty());
}

#[test]
fn a_text_file_past_the_limit_fails_with_the_way_out() {
    let world = changed(&[], &[("dump.sql", &"a line\n".repeat(2_400_000))]);
    review(&world, &[]).exits(1).says("Failed dump.sql: over the limit of 16 MiB");
}

#[test]
fn a_file_fails_if_a_conversation_fails_on_any_part_of_it() {
    let world = changed(&[], &[("a/big.py", &filler("big", 6_000)), ("b/other.py", &filler("other", 2_000))]);
    world.model.script(|request| {
        let is_hit = request.role() == Role::Reviewer && request.text().contains("+big_3000 =");
        is_hit.then(|| Reply::fault(400, "marker-refusal"))
    });
    finds_only_where_shown(&world);
    let verdict = verdict(&world, 1);
    assert_eq!(
        (&verdict["verdict"], &verdict["coverage"]["reviewed"]),
        (&json!("request_changes"), &json!(["b/other.py"]))
    );
    assert!(verdict["coverage"]["failed"][0]["reason"].as_str().unwrap().contains("marker-refusal"));
    assert_eq!(column(&verdict["blockers"], "line"), json!([6_000]));
}

fn finds_only_where_shown(world: &World) {
    let last = "big_5999 = compute(5999)";
    world.model.script(move |request| {
        let is_hit = request.role() == Role::Reviewer && request.text().contains(last);
        is_hit.then(|| report(vec![finding("a/big.py", last, "P1", "Wrong")]))
    });
}

#[test]
fn a_broken_report_is_asked_for_again_and_never_approves() {
    let cut_off =
        Reply { calls: vec![("report".into(), r#"{"summary": "Fine", "findings": ["#.into())], ..Reply::default() };
    let ungraded = report(vec![finding("a.py", "a = 1", "none", "Bad")]);
    for broken in [cut_off, ungraded, Reply::call("report", json!({"summary": "Fine"})), Reply::text("Looks good.")] {
        let world = changed(&[], &[("a.py", "a = 1\n")]);
        world.model.script(move |_| Some(broken.clone()));
        let verdict = verdict(&world, 1);
        assert_eq!(
            (&verdict["verdict"], column(&verdict["coverage"]["failed"], "path")),
            (&json!("comment"), json!(["a.py"]))
        );
        assert!(world.model.requests().len() > 1);
    }
}

#[test]
fn padding_with_nul_bytes_hides_neither_a_build_file_nor_what_was_text() {
    let padded = format!("#{}\nrm -r data\n", "\0".repeat(50));
    let world = changed(&[("run", "echo a\n")], &[("run", &padded), ("Makefile", &padded), ("a.html", &padded)]);
    assert_eq!(column(&verdict(&world, 1)["coverage"]["failed"], "path"), json!(["Makefile", "a.html", "run"]));
}

#[test]
fn findings_outside_the_one_list_of_one_report_are_asked_for_again() {
    let bad = finding("a.py", "a = 1", "P0", "Bad");
    let stray = Reply::call("report", json!({"summary": "", "findings": [], "blockers": [bad]}));
    let twice = Reply { calls: [report(vec![]).calls, report(vec![bad.clone()]).calls].concat(), ..Reply::default() };
    for odd in [stray, twice] {
        let world = changed(&[], &[("a.py", "a = 1\n")]);
        world.model.queue(Role::Reviewer, [odd.clone(), report(vec![bad.clone()])]);
        assert_eq!(verdict(&world, 1)["verdict"], "request_changes");
        world.model.script(move |_| Some(odd.clone()));
        assert_eq!(column(&verdict(&world, 1)["coverage"]["failed"], "path"), json!(["a.py"]));
    }
}

#[test]
fn renames_are_found_among_more_than_a_thousand_files() {
    let body = |file: usize| format!("import old\n{}", filler(&format!("kept_{file}"), 8));
    let world = world();
    for file in 0..1_100 {
        world.write(&format!("old/d{}/f{}.py", file / 50, file % 50), body(file));
    }
    world.write("old/z/a.py", body(2_000));
    world.write("old/z/same_name.py", "marker_gone = 1\n");
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", "A package"]);
    world.git(&["rm", "-qr", "old"]);
    for file in 0..1_100 {
        let import = if file % 2 == 0 { "import new" } else { "import old" };
        world.write(&format!("new/d{}/f{}.py", file / 50, file % 50), body(file).replace("import old", import));
    }
    world.write("new/b[1].py", body(2_000) + "one_more = 1\n");
    world.write("new/same_name.py", "marker_other = 2\n");
    world.git(&["add", "-A"]);
    world.git(&["commit", "-qm", "Rename it"]);
    assert_eq!(verdict(&world, 0)["coverage"]["reviewed"].as_array().unwrap().len(), 1_103);
    for title in ["d21/f48.py (renamed from old/d21/f48.py", "b[1].py (renamed from old/z/a.py", "same_name.py (new"] {
        assert!(shown(&world, title), "{title}");
    }
    assert!(!shown(&world, "+kept_") && !shown(&world, "-kept_"));
}
