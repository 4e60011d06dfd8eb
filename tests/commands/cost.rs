//! `cost`.

use insta::assert_snapshot;

use crate::story::Story;

#[test]
fn only_models_with_a_price_count_in_dollars() {
    let story = Story::new();
    assert_snapshot!(story.run("cost"), @r"
    $ rolegate cost
    No model has been called yet.
    ");

    story.edit_settings("[agents.a]", "[agents.a]\nprice = { input = 30, output = 150 }");
    story.world.ready("Add tax", &["echo 'RATE = 0.2' > tax.py"]);
    story.given("say Thanks");
    assert_snapshot!(story.run_each(&["cost", "cost --json"]), @r#"
    $ rolegate cost
    By day        cost            input  cached  output
      YYYY-MM-DD  at least $0.09  4.0k   0       400
    By role       cost            input  cached  output
      developer   $0.09           2.0k   0       200
      pm          price unknown   1.0k   0       100
      reviewer    price unknown   1.0k   0       100
    By model      cost            input  cached  output
      model-a     $0.09           2.0k   0       200
      model-b     price unknown   1.0k   0       100
      model-pm    price unknown   1.0k   0       100
    Total         at least $0.09  4.0k   0       400

    Calls of model-b, model-pm had no price, so only the token limits count them. Set an agent's `price` for its next calls.

    $ rolegate cost --json
    {
      "total": {
        "input_tokens": 4000,
        "output_tokens": 400,
        "cached_tokens": 0,
        "cache_write_tokens": 0,
        "cost_usd": null,
        "known_usd": 0.09,
        "subscription": false
      },
      "by_day": {
        "YYYY-MM-DD": {
          "input_tokens": 4000,
          "output_tokens": 400,
          "cached_tokens": 0,
          "cache_write_tokens": 0,
          "cost_usd": null,
          "known_usd": 0.09,
          "subscription": false
        }
      },
      "by_role": {
        "pm": {
          "input_tokens": 1000,
          "output_tokens": 100,
          "cached_tokens": 0,
          "cache_write_tokens": 0,
          "cost_usd": null,
          "known_usd": 0.0,
          "subscription": false
        },
        "developer": {
          "input_tokens": 2000,
          "output_tokens": 200,
          "cached_tokens": 0,
          "cache_write_tokens": 0,
          "cost_usd": 0.09,
          "known_usd": 0.09,
          "subscription": false
        },
        "reviewer": {
          "input_tokens": 1000,
          "output_tokens": 100,
          "cached_tokens": 0,
          "cache_write_tokens": 0,
          "cost_usd": null,
          "known_usd": 0.0,
          "subscription": false
        }
      },
      "by_model": {
        "model-a": {
          "input_tokens": 2000,
          "output_tokens": 200,
          "cached_tokens": 0,
          "cache_write_tokens": 0,
          "cost_usd": 0.09,
          "known_usd": 0.09,
          "subscription": false
        },
        "model-b": {
          "input_tokens": 1000,
          "output_tokens": 100,
          "cached_tokens": 0,
          "cache_write_tokens": 0,
          "cost_usd": null,
          "known_usd": 0.0,
          "subscription": false
        },
        "model-pm": {
          "input_tokens": 1000,
          "output_tokens": 100,
          "cached_tokens": 0,
          "cache_write_tokens": 0,
          "cost_usd": null,
          "known_usd": 0.0,
          "subscription": false
        }
      }
    }
    "#);
}
