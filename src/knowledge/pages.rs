//! The page of each check, which feeds `explain`, SARIF help and the docs.

use crate::model::Level;

pub struct Page {
    pub id: &'static str,
    /// The level that it most often has.
    pub level: Level,
    pub markdown: &'static str,
}

macro_rules! pages {
    ($($id:literal => $level:ident),+ $(,)?) => {
        pub static PAGES: &[Page] = &[
            $(Page { id: $id, level: Level::$level, markdown: include_str!(concat!("../../rules/checks/", $id, ".md")) }),+
        ];
    };
}

pages! {
    "human-token" => Warning,
    "cross-zone-token" => Error,
    "ungated-destroy" => Error,
    "prompt-only-policy" => Warning,
    "stale-tool" => Warning,
    "gate-bypass" => Warning,
    "exfiltration-path" => Warning,
    "excess-tool" => Warning,
    "excess-reach" => Warning,
    "model-chosen-identity" => Warning,
    "shared-credential" => Warning,
    "ineffective-rule" => Warning,
    "invalid-config" => Warning,
    "exposed-secret" => Error,
    "unpinned-server" => Note,
    "approval-fatigue" => Note,
    "logging-disabled" => Note,
    "unmet-expectation" => Error,
}

pub fn page(id: &str) -> Option<&'static Page> {
    PAGES.iter().find(|page| page.id == id)
}

impl Page {
    /// The heading, without the check's name.
    pub fn title(&self) -> &'static str {
        self.markdown.lines().next().and_then(|heading| heading.split_once(": ")).map_or("", |(_, title)| title)
    }

    /// The first paragraph, on one line.
    pub fn summary(&self) -> String {
        self.markdown.lines().skip(2).take_while(|line| !line.is_empty()).collect::<Vec<_>>().join(" ")
    }
}
