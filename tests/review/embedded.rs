//! Data that is not worth a model's reading.

use base64::prelude::{BASE64_STANDARD, Engine};
use sha2::{Digest, Sha384};

use super::*;

#[test]
fn a_notebook_is_read_without_its_outputs_which_are_still_searched_for_secrets() {
    let token = format!("ghp_{}", "wWPw5k4aXcaT4fNP0UcnZwJUVFk6LO0pINUx");
    let notebook = |source: &str, printed: &str| {
        let cell = json!({"outputs": [{"text": [printed]}], "source": [source]});
        serde_json::to_string_pretty(&json!({"cells": [cell]})).unwrap()
    };
    let (old, new) = (notebook("plot(sales)", "marker-old"), notebook("plot(profit)", &format!("marker-new {token}")));
    let world = changed(&[("a.ipynb", &old)], &[("a.ipynb", &new)]);
    let verdict = verdict(&world, 1);
    assert!(shown(&world, "plot(profit)") && shown(&world, "left out notebook outputs") && !shown(&world, "marker-"));
    assert_eq!(verdict["coverage"]["abridged"], json!([{"path": "a.ipynb", "reason": "notebook outputs"}]));
    assert_eq!(column(&verdict["blockers"], "lenses"), json!([["secret-scanner"]]));
}

#[test]
fn a_finding_that_quotes_a_marker_lands_on_its_line() {
    let data = String::from_iter((0..3_000_u32).map(|part| BASE64_STANDARD.encode(Sha384::digest(part.to_be_bytes()))));
    let world = changed(&[], &[("a.py", &format!("import os\nexec(decode('{data}'))\n"))]);
    finds(&world, |request| {
        let text = request.text();
        vec![finding("a.py", text.lines().find_map(|line| line.strip_prefix("+exec")).unwrap(), "P0", "Runs a blob")]
    });
    review(&world, &[]).exits(1).says("a.py:2").says("Left out of a.py: base64 data");
    assert!(world.model.requests().iter().all(|request| request.text().len() < 20_000));
}
