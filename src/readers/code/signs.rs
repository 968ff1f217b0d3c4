//! What a source file's bytes show, before it is parsed.

use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, MatchKind};

use crate::rules::FRAMEWORKS;

pub struct Signs {
    /// None if it imports no framework; otherwise whether it may build an agent.
    pub builds: Option<bool>,
    /// It may start an agent's CLI.
    pub starts_cli: bool,
    /// It offers tools of its own to a model over plain HTTP.
    pub loops: bool,
}

impl Signs {
    pub fn of(text: &[u8]) -> Self {
        let has = |word: &str| memchr::memmem::find(text, word.as_bytes()).is_some();
        let has_tools = has("ool");
        let builds = (has_tools || has("gent")).then(|| sift(text)).flatten();
        let marks = ["/chat/completions", "tool_calls", "properties", "description"];
        let loops = has_tools && builds.is_none() && marks.into_iter().all(has);
        Self { builds, starts_cli: has("--dangerously-"), loops }
    }
}

fn sift(text: &[u8]) -> Option<bool> {
    static SIGNS: LazyLock<[Option<AhoCorasick>; 2]> = LazyLock::new(|| {
        let methods = || FRAMEWORKS.iter().flat_map(|framework| framework.methods.iter());
        let packages = FRAMEWORKS
            .iter()
            .flat_map(|framework| framework.packages.iter())
            .chain(methods().filter(|method| method.starts_with("bind")));
        let constructors = FRAMEWORKS
            .iter()
            .flat_map(|framework| framework.agents.iter())
            .chain(methods())
            .flat_map(|name| ["(", "[", "<"].map(|opening| format!("{name}{opening}")));
        [
            AhoCorasick::builder()
                .match_kind(MatchKind::LeftmostLongest)
                .build(
                    packages.map(|package| if package == "ai" { "from 'ai'" } else { package }).chain(["from \"ai\""]),
                )
                .ok(),
            AhoCorasick::new(constructors).ok(),
        ]
    });
    let is_import = |at: usize| {
        let line = &text[memchr::memrchr(b'\n', &text[at.saturating_sub(200)..at])
            .map_or(at.saturating_sub(200), |end| at.saturating_sub(200) + end + 1)..at];
        let before = line.trim_ascii();
        text[at..].starts_with(b"from ")
            || text[at..].starts_with(b"bind")
            || before == b"from"
            || before == b"import"
            || before == b"from google import"
            || [&b"from '"[..], b"from \"", b"require('", b"require(\""].iter().any(|opening| line.ends_with(opening))
    };
    let [Some(packages), Some(constructors)] = &*SIGNS else { return None };
    packages.find_iter(text).any(|found| is_import(found.start())).then(|| constructors.is_match(text))
}
