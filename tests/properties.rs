//! Seeded properties of the parsers and matchers. `fuzz/run.sh` searches for longer.

mod invariants;

use agent_audit::document::{self, Node, Syntax, Value};
use agent_audit::knowledge::commands;
use agent_audit::matching::prefixes::{FixedStart, Prefixed};
use agent_audit::matching::regex::LazyRegex;
use agent_audit::matching::shell::Script;
use agent_audit::matching::{glob, paths};
use invariants::file;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

fn seeded() -> ProptestConfig {
    let config = ProptestConfig { failure_persistence: None, ..Default::default() };
    if config.rng_seed == RngSeed::Random { ProptestConfig { rng_seed: RngSeed::Fixed(7), ..config } } else { config }
}

/// Text made of the pieces that mean something to some parser.
fn awkward() -> impl Strategy<Value = String> {
    let marks = r#"[ \n\t"'`$(){}\[\]<>|&;*?\\/=:,#!~.@%^+-]"#;
    let words = "(<<|<<-|EOF|\\$\\(|\\*\\*|&&|---\n|\r\n|é|İ|😀|a|b|1|git push|rm -rf|never |do not |unless |remove after |2027-|june |ghp_|https://|for |do |done|if |key: |- |&a |\\*a|prefix_rule\\(|pattern=)";
    prop::collection::vec(prop_oneof![marks, words], 0..40).prop_map(|parts| parts.concat())
}

fn json() -> impl Strategy<Value = serde_json::Value> {
    "[ -~é😀]{0,8}".prop_map(serde_json::Value::from).prop_recursive(4, 32, 4, |inner| {
        prop_oneof![
            prop::collection::vec(inner.clone(), 0..4).prop_map(serde_json::Value::from),
            prop::collection::btree_map("[a-z]{1,4}", inner, 0..4).prop_map(serde_json::Value::from_iter),
        ]
    })
}

fn plain(node: &Node) -> serde_json::Value {
    match &node.value {
        Value::Map(_) => node.entries().iter().map(|entry| (entry.key.to_string(), plain(entry))).collect(),
        Value::List(_) => node.items().iter().map(plain).collect(),
        _ => node.scalar().into(),
    }
}

#[derive(PartialEq)]
struct Start(String);

impl FixedStart for Start {
    fn fixed_start(&self) -> &str {
        &self.0
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn the_invariants_hold_for_awkward_text(text in awkward()) {
        invariants::TARGETS.iter().for_each(|(_, holds)| holds(&text));
    }

    #[test]
    fn json_reads_the_same_as_json_and_as_yaml(value in json()) {
        for syntax in [Syntax::Json, Syntax::Yaml] {
            prop_assert_eq!(&plain(&document::parse(&file(&format!("{value:#}")), syntax).root), &value);
        }
    }

    #[test]
    fn quoted_words_come_back_whole(words in prop::collection::vec("[ -~é]{0,8}", 1..5)) {
        let quoted: Vec<String> = words.iter().map(|word| format!("'{}'", word.replace('\'', r"'\''"))).collect();
        let script = Script::parse(&format!("echo {} && ls", quoted.join(" ")));
        prop_assert_eq!(script.commands.len(), 2);
        prop_assert_eq!(&script.commands[0].argv()[1..], &words[..]);
    }

    #[test]
    fn stars_agree_with_a_regular_expression(pattern in "[abé*]{0,8}", text in "[abé]{0,10}") {
        let expression = regex::Regex::new(&format!("^{}$", pattern.replace('*', ".*"))).unwrap();
        prop_assert_eq!(glob::star(&pattern, &text), expression.is_match(&text));
    }

    #[test]
    fn a_path_pattern_matches_its_own_example(pattern in r"((\*\*|[a-c]{1,2}|[a-c]?\*(\.rs)?)/){0,3}[a-c]?\*") {
        prop_assert!(glob::path(&pattern, &glob::example(&pattern)));
    }

    #[test]
    fn a_literal_matches_itself_after_any_other_pattern(pattern in awkward(), text in awkward(), literal in "[a-z]{1,6}") {
        for matcher in [glob::wildcard, glob::command, glob::path, glob::path_with_braces, glob::gitignore, glob::covers] {
            matcher(&pattern, &text);
            prop_assert!(matcher(&literal, &literal));
        }
    }

    #[test]
    fn the_index_finds_what_trying_every_rule_finds(starts in prop::collection::vec("[abé]{0,4}", 0..30), text in "[abé]{0,6}") {
        let rules: Prefixed<Start> = starts.into_iter().map(Start).collect::<Vec<_>>().into();
        prop_assert!(rules.fitting(&[&text]).eq(rules.iter().filter(|rule| text.starts_with(&rule.0))));
    }

    #[test]
    fn joining_a_path_twice_changes_nothing(path in "([a-b]|\\.|\\.\\.)(/([a-b]|\\.|\\.\\.)){0,6}") {
        let once = paths::join("/x/y", &path);
        prop_assert_eq!(paths::join("/", &once), once);
    }
}

#[test]
fn every_example_in_the_rules_takes_its_own_route() {
    assert!(commands::routes().len() > 150);
    for route in commands::routes() {
        for example in route.command.examples.iter() {
            let taken = commands::routes_taken(&Script::parse(example));
            assert!(taken.iter().any(|own| own.action.id == route.action.id), "{example}");
        }
    }
}

#[test]
fn a_reference_to_an_absurd_group_is_an_invalid_pattern() {
    for form in [r"\N", r"\gN", r"\g<N>", r"\k<N>", r"\k'N'", r"(?P=N)", r"(?(N)a|b)", r"(?P>N)"] {
        assert_eq!(LazyRegex::new(form.replace('N', &"9".repeat(17))).test("a"), None, "{form}");
    }
    assert_eq!(LazyRegex::new(r"\b(123456789012)\b").test("account 123456789012"), Some(true));
}

#[test]
fn a_pattern_that_calls_its_own_groups_is_invalid() {
    assert_eq!(LazyRegex::new(r"a\g0.|b\g0.|c\g0.|d\g0").test("a"), None);
    assert_eq!(LazyRegex::new(r"C:\\git").test(r"C:\git"), Some(true));
}
