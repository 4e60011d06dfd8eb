//! How the arguments of any tool are read.

use std::collections::BTreeMap;

use rolegate::agent::{self, ToolSpec};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use support::Reply;

use crate::rig::{Rig, bash, scripted, submit};

#[derive(Serialize, Deserialize, JsonSchema)]
struct Plan {
    title: String,
    #[serde(default)]
    urgent: bool,
    #[serde(default)]
    steps: Vec<Step>,
    last: Option<Step>,
    #[serde(default)]
    sizes: BTreeMap<String, f64>,
}

#[derive(Serialize, Deserialize, JsonSchema)]
struct Step {
    after: Option<Vec<usize>>,
}

#[derive(JsonSchema)]
struct Nothing {}

fn read(spec: ToolSpec, given: Value) -> Result<Value, String> {
    agent::arguments::<Plan>(spec.accept(given)?).map(|plan| json!(plan))
}

fn plan(given: Value) -> Result<Value, String> {
    read(ToolSpec::of::<Plan>("plan"), given)
}

#[test]
fn a_value_sent_as_text_gets_its_type_at_any_depth_and_text_stays_text() {
    let steps = json!([{"after": ["1", " 2 ", 3.0]}]);
    let given =
        json!({"title": "12", "urgent": "True", "steps": steps, "last": r#"{"after": "[4]"}"#, "sizes": {"a": "0.5"}});
    let steps = json!([{"after": [1, 2, 3]}]);
    let meant = json!({"title": "12", "urgent": true, "steps": steps, "last": {"after": [4]}, "sizes": {"a": 0.5}});
    assert_eq!(plan(given), Ok(meant));
}

#[test]
fn a_null_or_empty_text_is_an_optional_argument_left_out() {
    assert_eq!(plan(json!({"title": "", "urgent": "", "steps": "", "last": ""})), plan(json!({"title": ""})));
    assert_eq!(plan(json!({"title": "", "urgent": null, "steps": null, "last": null})).unwrap()["urgent"], false);
    assert!(plan(json!({"title": null})).is_err());
}

#[test]
fn what_is_unknown_or_makes_no_sense_is_refused_by_name() {
    for (given, why) in [
        (json!({"name": "", "when": null}), "`plan` has no argument `name`, `when`. It takes `"),
        (json!({"steps": [{}, {"before": 1}]}), "`steps[1]` has no argument `before`. It takes `after`."),
        (json!({"last": {"before": 1}}), "`last` has no argument `before`."),
        (json!({"urgent": "yes"}), "`urgent` must be true or false."),
        (json!({"last": {"after": ["1.5"]}}), "`last.after[0]` must be a whole number."),
    ] {
        let refusal = plan(given).unwrap_err();
        assert!(refusal.contains(why), "{refusal}");
    }
    let refusal = ToolSpec::of::<Nothing>("go").accept(json!({"pr": 1})).unwrap_err();
    assert_eq!(refusal, "This call was not run. `go` has no argument `pr`. It takes none. Send it again.");
}

#[test]
fn a_verdict_is_never_repaired() {
    let verdict = |given| read(ToolSpec::verdict::<Plan>("report"), given);
    assert!(verdict(json!({"title": "", "last": null})).is_ok());
    for (name, value) in [("urgent", json!("true")), ("steps", json!("[]")), ("steps", json!(null)), ("ok", json!(1))] {
        assert!(verdict(json!({"title": "", name: value})).is_err(), "{name}");
    }
}

#[tokio::test]
async fn a_call_with_an_unknown_argument_is_not_run() {
    let model = scripted([Reply::call("bash", json!({"command": "rm -r out", "cwd": "web"})), bash("ls"), submit()]);
    let mut rig = Rig::on(&model);
    rig.work().await.unwrap();
    assert_eq!(rig.tools.ran, ["ls"]);
    assert!(rig.results()[0].contains("`bash` has no argument `cwd`. It takes `command`"));
}
