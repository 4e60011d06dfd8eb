//! A commit's `.gitattributes` mean what git says, whatever the checkout holds.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rolegate::git::Repo;
use rolegate::git::change::Attributes;

use super::*;

#[test]
fn a_change_can_not_hide_itself_by_a_macro() {
    let hiding = [(".gitattributes", "[attr]text linguist-generated\n*.py text\n"), ("a.py", "a = 1\n")];
    let world = changed(&[(".gitattributes", "*.py text\n")], &hiding);
    assert_eq!(verdict(&world, 0)["coverage"]["reviewed"], json!([".gitattributes", "a.py"]));
}

const LINE: &str =
    "(#|\\*|\\*\\.go|/a\\.go|api/\\*|api/\\*\\*|\\*\\*/b\\.py)[ \t]{1,2}(made|-made|!made|made=true|made=false|text)";

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 16, max_shrink_iters: 0, ..ProptestConfig::default() })]

    #[test]
    fn attributes_are_read_as_git_reads_them(
        [root, nested] in prop::array::uniform2(prop::collection::vec(LINE, 1..5)),
        line_end in "\r?\n",
    ) {
        let world = world();
        let commit = world.commit(&[(".gitattributes", &root.join(&line_end)), ("api/.gitattributes", &nested.join(&line_end))]);
        let paths = ["a.go", "b.py", "api/a.go", "api/deep/b.py", "web/a.go"];
        let said = world.git(&[&["check-attr", "made", "--"], &paths[..]].concat());
        let expected: Vec<_> = said.lines().map(|line| line.ends_with(": set") || line.ends_with(": true")).collect();

        world.write(".gitattributes", "[attr]text made\n* made\n");
        let attributes = Attributes::at(&Repo::discover(&world.repo).unwrap(), &commit.parse().unwrap()).unwrap();
        prop_assert_eq!(paths.map(|path| attributes.is_set(path, "made").unwrap()).to_vec(), expected);
    }
}
