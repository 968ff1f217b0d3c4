//! What must hold for any text. The seeded tests and the fuzzer both run these.

mod project;

use agent_audit::document::{self, Node, Syntax};
use agent_audit::files::{Place, Source};
use agent_audit::knowledge::guards::Patterns;
use agent_audit::knowledge::{classifier, commands, dates, policies, programs, secrets};
use agent_audit::matching::shell::{self, Script};
use agent_audit::matching::{glob, paths, url};
use agent_audit::model::{Call, Instructions, Signature};
use agent_audit::report::safe::Redactor;

pub type Invariant = fn(&str);

pub const TARGETS: [(&str, Invariant); 9] = [
    ("shell", shell),
    ("patterns", patterns),
    ("trees", trees),
    ("env", env),
    ("starlark", starlark),
    ("markdown", markdown),
    ("prose", prose),
    ("secrets", secrets),
    ("project", project::audit),
];

pub fn file(text: &str) -> Place {
    Source::new(&"test".into(), "file", text.to_owned()).whole()
}

fn assert_inside(text: &str, place: &Place) {
    assert!(text.contains(place.text()) && place.column() > 0);
    assert!(place.comments().iter().all(|comment| text.contains(comment.text())));
}

fn assert_tree_inside(text: &str, root: &Node) {
    let places = root.descendants().flat_map(|node| [node.place.clone(), node.key_place(), node.head()]);
    places.for_each(|place| assert_inside(text, &place));
}

fn shell(text: &str) {
    let script = Script::parse(text);
    assert!(script.commands.len() <= text.len());
    assert!(commands::routes_taken(&script).is_empty() || !script.commands.is_empty());
    let words = shell::arguments(text);
    let words: Vec<&str> = words.iter().map(String::as_str).collect();
    assert!(words.ends_with(programs::unwrapped(&words)));
    assert!(programs::launch(&words).names.is_empty() || !words.is_empty());
}

/// The first line is a pattern, and the rest is what it is tried on.
fn patterns(input: &str) {
    let (pattern, text) = input.split_once('\n').unwrap_or((input, input));
    assert!(!glob::star(pattern, text) || glob::wildcard(pattern, text));
    assert!(!glob::wildcard(pattern, text) || glob::wildcard_any_case(pattern, text) && glob::command(pattern, text));
    assert!(!glob::path(pattern, text) || glob::covers(pattern, text));
    assert!(pattern.contains('{') || glob::path_with_braces(pattern, text) == glob::path(pattern, text));
    assert!(!glob::gitignore(pattern, text) || glob::gitignore(pattern, &format!("{text}/below")));
    assert!(!url::domain_matches(pattern, &url::host_of(text)) || url::domain_matches("*", &url::host_of(text)));
    assert!(url::Url::parse(text).is_none_or(|url| !url.host.contains('/')));
    assert!(!paths::join("/x/y", text).split('/').any(|part| part == ".."));
    assert!(!Patterns::of(pattern).check(&Call::shell(text)) || !text.is_empty());
}

fn trees(text: &str) {
    for syntax in [Syntax::Json, Syntax::Jsonc, Syntax::Yaml, Syntax::Toml] {
        let parsed = document::parse(&file(text), syntax);
        assert_tree_inside(text, &parsed.root);
        parsed.fault.iter().for_each(|fault| assert_inside(text, &fault.place));
    }
}

fn env(text: &str) {
    assert_tree_inside(text, &document::env::parse(&file(text)));
}

fn starlark(text: &str) {
    match document::starlark::parse(&file(text)) {
        Ok(program) => program.calls.iter().for_each(|call| assert_tree_inside(text, call)),
        Err(fault) => assert_inside(text, &fault.place),
    }
}

fn markdown(text: &str) {
    assert_tree_inside(text, &document::markdown::page(&file(text)).header);
    document::markdown::each_block(text, |block| assert!(text[block.start..].starts_with(block.text)));
}

fn prose(text: &str) {
    policies::of(&Instructions::new(file(text), false)).iter().for_each(|policy| assert_inside(text, &policy.place));
    assert!(dates::lifetime(text).is_none() || text.contains(char::is_alphabetic));
    let (name, description) = text.split_once('\n').unwrap_or((text, ""));
    let signature = Signature { description: description.to_owned(), ..Signature::named(name) };
    assert!(!classifier::classify(&signature).reason.is_empty());
}

fn secrets(text: &str) {
    let shown = Redactor::default().clean(text);
    assert!(!shown.contains(char::is_control) && !shown.contains("##["));
    for (range, _) in secrets::find_shaped(text) {
        let secret = &text[range];
        assert!(shown.matches(secret).count() < text.matches(secret).count());
    }
}
