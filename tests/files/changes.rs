//! `write` and `edit`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};

use serde_json::json;

use crate::{OneFile, utf16};

#[test]
fn an_edit_keeps_line_ends_and_invalid_bytes() {
    let cases: &[(&[u8], &str, &str, &[u8])] = &[
        (b"caf\xe9\r\none\r\ntwo\r\n", "one\ntwo", "1\n2", b"caf\xe9\r\n1\r\n2\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc", "A\nB\nC", b"A\r\nB\nC\r\n"),
        (b"a\r\nb\nc\r\n", "a\nb\nc\n", "new\na\nc\n", b"new\r\na\r\nc\r\n"),
        (b"a\nb\r\n", "b", "b\nc", b"a\nb\r\nc\r\n"),
        (b"a\r\nb", "b\n", "b\nc\n", b"a\r\nb\r\nc"),
        (b"a\r\nb", "b", "b\n", b"a\r\nb\r\n"),
        (b"a\r\nb\r\n", "a\r\nb", "1\r\n2", b"1\r\n2\r\n"),
        (b"a\r\r\nb\r\r\n", "a\r\nb", "1\r\n2", b"1\r\r\n2\r\r\n"),
        (b"a\rb\r", "a\nb", "1\n2\n3", b"1\r2\r3\r"),
        (b"a\rb\n", "a\rb", "a\rc", b"a\rc\n"),
        (b"caf\xe9 na\xefve\n", "caf� na�ve", "na�ve\ncaf�", b"na\xefve\ncaf\xe9\n"),
        (b"caf\xe9\n", "caf�", "caf�s", b"caf\xe9s\n"),
        (b"\xc4 = \xd6\n", "� = �", "� := �", b"\xc4 := \xd6\n"),
    ];
    for (before, old, new, after) in cases {
        let edited = OneFile::new(before).edit(old, new).unwrap();
        assert_eq!(edited.escape_ascii().to_string(), after.escape_ascii().to_string());
    }
}

#[test]
fn a_rewrite_keeps_the_encoding_the_mark_and_the_line_ends() {
    for content in ["é = 2\nb\nc\n", "\u{feff}é = 2\r\nb\nc\n"] {
        let written = |before: &[u8]| OneFile::new(before).write(content).unwrap();
        assert_eq!(written(b"\xef\xbb\xbfa\r\nb\r\n"), "\u{feff}é = 2\r\nb\r\nc\r\n".as_bytes());
        for unit in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(written(&utf16("a\r\nb\n", unit)), utf16("é = 2\r\nb\nc\n", unit));
        }
    }
}

#[test]
fn line_ends_change_when_that_is_asked_for() {
    let file = OneFile::new(b"\xe9\r\nb\n");
    let with = |line_ends| file.after("write", json!({"content": "�\nb\n", "line_ends": line_ends})).unwrap();
    assert_eq!(with("crlf"), b"\xe9\r\nb\r\n");
    assert!(file.edit("b\r\n", "b\n").unwrap_err().contains("`line_ends`"));
    assert_eq!(with("lf"), b"\xe9\nb\n");
    assert_eq!(file.edit("b\n", "b\r\n").unwrap(), b"\xe9\nb\r\n");
}

#[test]
fn what_can_not_be_kept_is_refused() {
    let latin = OneFile::new(b"caf\xe9 na\xefve\n");
    assert!(latin.write("café naïve\n").unwrap_err().contains("how it would store `é`"));
    assert!(latin.edit("caf� na�ve", "th�").unwrap_err().contains("In `th�`"));
    assert!(OneFile::new(b"a\0b\0").write("ab").unwrap_err().contains("is binary, or in an encoding"));
    let flawed = OneFile::new(["中文注释\n".as_bytes(), b"\xff\n"].concat());
    assert_eq!(flawed.edit("注释", "说明").unwrap(), ["中文说明\n".as_bytes(), b"\xff\n"].concat());
}

#[test]
fn a_line_that_read_shortened_loses_nothing() {
    let middle = "é".repeat(3_000);
    let file = OneFile::new(format!("one\nstart {middle} end\n"));
    let shown = file.shown();
    assert!(shown.lines().count() == 2 && shown.contains("bytes of line 2 cut"), "{shown}");
    let edited = file.edit(&shown[4..], &shown[4..].replace("start", "first")).unwrap();
    assert_eq!(edited, format!("one\nfirst {middle} end\n").as_bytes());
    assert_eq!(file.write(&format!("zero\n{shown}")).unwrap(), format!("zero\none\nstart {middle} end\n").as_bytes());
    assert!(file.write(&shown).unwrap_err().contains("Read the file again"));
}

#[test]
fn several_matches_are_named_or_all_replaced() {
    let file = OneFile::new("old()\r\nx\nold(old)");
    assert!(file.edit("old", "new").unwrap_err().contains("3 times, at lines 1, 3, 3."));
    let said = file.call("edit", json!({"old": "old", "new": "a\nb", "all": true})).unwrap();
    assert_eq!(said, "Edited f in 3 places, at lines 1, 3, 3.");
    assert_eq!(file.bytes(), b"a\r\nb()\r\nx\na\nb(a\nb)");
    assert!(OneFile::new("aaa").edit("aa", "b").unwrap_err().contains("2 times"));
}

#[test]
fn a_miss_shows_the_nearest_text() {
    let function = |number| format!("def total_{number}(prices):\n\treturn sum(prices) * {number}\n\n");
    let file = OneFile::new(String::from_iter((0..20_000).map(function)));
    assert_eq!(
        file.edit("def total_12345(prices):\n    return sum(price) * 12345", "").unwrap_err(),
        "`old` is not in f. The nearest text is:\n37036\tdef total_12345(prices):\n37037\t\treturn sum(prices) * 12345\n"
    );
    assert!(file.edit("class Shop:", "").unwrap_err().contains("Nothing there is like it."));
    let minified = OneFile::new(format!("{0}let rate=19;{0}", "f();".repeat(5_000)));
    assert!(minified.edit("let rate = 19;", "").unwrap_err().contains("f();let rate=19;f();"));
}

#[test]
fn a_change_keeps_a_link_and_the_mode() {
    let file = OneFile::new("true");
    let script = file.0.path().join("f");
    fs::set_permissions(&script, fs::Permissions::from_mode(0o755)).unwrap();
    symlink("f", file.0.path().join("link")).unwrap();
    assert_eq!(file.after("edit", json!({"path": "link", "old": "true", "new": "false"})).unwrap(), b"false");
    assert_eq!(file.after("write", json!({"path": "/sandbox/work/link", "content": ":"})).unwrap(), b":");
    assert_eq!(script.metadata().unwrap().permissions().mode() & 0o777, 0o755);
}

#[test]
fn a_missing_file_names_the_setting_that_would_give_it() {
    let file = OneFile::new("");
    let outside = file.0.path().join("data/prices.csv");
    for (tool, mut arguments) in
        [("read", json!({})), ("grep", json!({"pattern": "a"})), ("edit", json!({"old": "a", "new": ""}))]
    {
        for (path, setting) in
            [(json!(".env"), "`copy` under `[repositories."), (json!(outside), "`mounts` under `[repositories.")]
        {
            arguments["path"] = path;
            assert!(file.call(tool, arguments.clone()).unwrap_err().contains(setting), "{tool} {arguments}");
        }
    }
}
