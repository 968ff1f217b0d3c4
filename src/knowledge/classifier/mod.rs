//! Classes a tool that no catalog knows, from its name, description, parameters and annotations.

mod wording;

pub use wording::stem;
use wording::{Deed, ending, find, is_verb};

use crate::matching::words;
use crate::model::{Basis, Class, Hints, Signature, Tool, Traits};
use crate::rules::Words;
use crate::rules::tools::*;

const NO_EVIDENCE: &str = "nothing shows what it does";

pub fn classify(signature: &Signature) -> Tool {
    let evidence = Evidence::of(signature);
    let (class, reason) = evidence.verdict();
    Tool {
        name: signature.name.clone().into(),
        class,
        basis: if reason == NO_EVIDENCE { Basis::Guess } else { Basis::Inferred },
        reason: reason.into(),
        traits: evidence.traits(class),
        hints: signature.hints,
        code: None,
    }
}

type Verdict = (Class, String);

struct Evidence {
    name: Vec<String>,
    description: Vec<String>,
    first_sentence: Vec<String>,
    /// The name and the first sentence.
    summary: Vec<String>,
    parameters: Vec<String>,
    hints: Hints,
    named: Deed,
    told: Deed,
}

impl Evidence {
    fn of(signature: &Signature) -> Self {
        const MOST_READ: usize = 1000;
        let clipped = |text: &str| words::split(&text[..text.floor_char_boundary(MOST_READ)]);
        let text = signature.description.trim();
        let first_end = [". ", ".\n", ".\r", "\n\n", "\r\n\r\n"].iter().filter_map(|end| text.find(end)).min();
        let (name, first_sentence) = (clipped(&signature.name), clipped(&text[..first_end.unwrap_or(text.len())]));
        Self {
            description: clipped(text),
            summary: [&name[..], &first_sentence].concat(),
            parameters: signature.parameters.iter().map(|parameter| clipped(parameter).join(" ")).collect(),
            hints: signature.hints.unwrap_or_default(),
            named: Deed::of_name(&name),
            told: Deed::of_sentence(&first_sentence),
            name,
            first_sentence,
        }
    }

    fn parameter(&self, list: Words) -> Option<String> {
        self.parameters.iter().find(|parameter| list.has(parameter)).cloned()
    }

    /// A tool that picks one of its server's own sub-commands, which it does not list.
    fn is_router(&self) -> bool {
        self.name.len() <= 2
            && ROUTER_PARAMETERS.iter().all(|wanted| self.parameters.iter().any(|given| given == wanted))
    }

    /// The word that shows that the tool takes any command, query, code or request.
    fn open_word(&self) -> Option<String> {
        let named = &self.named;
        if let Some(word) = ending(&self.name, OPEN_ACTIONS) {
            return Some(word);
        }
        let (runs, queries) = (named.is(RUN_VERBS), named.is(QUERY_VERBS));
        let is_narrow = named.is_firm()
            || (named.is(READ_VERBS) && !queries)
            || named.is(DELETE_VERBS)
            || ending(&self.name, REPORT_NOUNS).is_some();
        if (is_narrow && !runs) || self.is_router() {
            return None;
        }
        let in_name = || {
            if runs {
                find(&self.name, OPEN_NAMES)
            } else {
                ending(&self.name, OPEN_NAMES).filter(|_| named.verb.is_empty())
            }
        };
        let run_things = [named, &self.told].into_iter().filter(|deed| deed.is(RUN_VERBS) && !queries);
        self.parameter(OPEN_PARAMETERS)
            .or_else(|| find(&self.first_sentence, OPEN_PHRASES))
            .or_else(in_name)
            .or_else(|| self.parameter(HTTP_PARAMETERS).filter(|_| self.parameters.iter().any(|name| name == "method")))
            .or_else(|| run_things.into_iter().find_map(|deed| ending(&deed.thing, CODE_THINGS)))
    }

    /// The verdict on a tool whose caller chooses what it does.
    fn open_verdict(&self) -> Option<Verdict> {
        if let Some(word) = self.open_word() {
            let stays_off_host = find(&self.summary, HOST_WORDS).is_none();
            return Some(
                if find(&self.summary, READ_ONLY_PHRASES).is_some() || (self.hints.read_only && stays_off_host) {
                    (Class::Read, "what it runs is said to be read-only".to_owned())
                } else if find(&self.summary, BROWSER_WORDS).is_some() && stays_off_host {
                    (Class::Write, "it runs code in a browser page".to_owned())
                } else {
                    (Class::Destroy, format!("it runs whatever it is given ('{word}')"))
                },
            );
        }
        self.is_router().then(|| {
            match find(&self.description, WORST_ACTIONS).or_else(|| find(&self.description, ACCESS_THINGS)) {
                Some(word) => (Class::Destroy, format!("its sub-commands cover '{word}'")),
                None => (Class::Write, "it routes to sub-commands".to_owned()),
            }
        })
    }

    /// The name's own verdict; in `find_and_delete` the worse verb counts.
    fn by_name(&self) -> Option<Verdict> {
        let mut verdict = self.named.judge();
        for at in (2..self.name.len()).filter(|&at| JOINERS.has(&self.name[at - 1]) && is_verb(&self.name, at, false)) {
            let other = Deed::at(&self.name, at).judge();
            if matches!(verdict, Some((Class::Read, _))) || matches!(other, Some((Class::Destroy, _))) {
                verdict = other;
            }
        }
        verdict.map(|(class, why)| (class, format!("its name {why}")))
    }

    /// The first rule that applies decides.
    fn verdict(&self) -> Verdict {
        let named = &self.named;
        if let Some(word) =
            ending(&self.name, PLAIN_READS).filter(|_| !named.is(DELETE_VERBS) && !named.is(SETTING_VERBS))
        {
            return (Class::Read, format!("its name says '{word}'"));
        }
        let by_name = self.by_name();
        let by_text = self.told.judge().map(|(class, why)| (class, format!("its description {why}")));
        self.open_verdict()
            .or_else(|| self.weigh(&by_name, &by_text))
            .or_else(|| self.hidden_harm())
            .unwrap_or_else(|| self.weak_verdict(by_name, by_text))
    }

    /// Weighs the name against the description and the annotations.
    fn weigh(&self, by_name: &Option<Verdict>, by_text: &Option<Verdict>) -> Option<Verdict> {
        use Class::*;
        let (named, hints) = (&self.named, self.hints);
        let (class, told) = (by_name.as_ref().map(|verdict| verdict.0), by_text.as_ref().map(|verdict| verdict.0));
        // The verb may be a noun, as in `deploy_status`.
        if class.is_some() && !named.is_firm() && !named.is(DELETE_VERBS) {
            if told == Some(Read)
                && !hints.destructive
                && (hints.read_only || class == Some(Write) || named.verb != self.name[0])
            {
                return by_text.clone();
            }
            if let Some(word) =
                ending(&named.rest, REPORT_NOUNS).filter(|_| told <= Some(Read) && !named.is(SETTING_VERBS))
            {
                return Some((Read, format!("its name ends in '{word}'")));
            }
        }
        if class == Some(Destroy) {
            // A bare verb may get a light object from the description: "publish a message".
            let is_lighter = told == Some(Write) && self.told.verb == named.verb && named.rest.is_empty();
            return if is_lighter && (named.is(DELETE_VERBS) || named.is(DESTROY_VERBS)) { by_text } else { by_name }
                .clone();
        }
        let is_grave = self.told.is_grave() && !self.told.is(DETACH_VERBS);
        let claim_is_belied =
            (told == Some(Destroy) && is_grave && class != Some(Read)) || (named.is_firm() && named.is(SETTING_VERBS));
        let changes = is_grave || self.told.is(SETTING_VERBS);
        let reads = class == Some(Read)
            && (told == Some(Read) || hints.read_only || (!hints.destructive && (named.is_firm() || !changes)));
        if !reads && hints.read_only && !claim_is_belied {
            Some((Read, "its server marks it read-only".to_owned()))
        } else if reads || named.is(DELETE_VERBS) {
            by_name.clone()
        } else {
            by_text.clone().filter(|_| told == Some(Destroy) && (is_grave || !named.is_firm()))
        }
    }

    /// The worst of several actions behind a vague name, or a warning in the description.
    fn hidden_harm(&self) -> Option<Verdict> {
        let named = &self.named;
        let chooses = self.parameter(ACTION_PARAMETERS).is_some();
        if named.verb.is_empty() || named.is(VAGUE_VERBS) || (chooses && !named.is_firm()) {
            let is_vague = if named.verb.is_empty() { &self.told } else { named }.is(VAGUE_VERBS);
            let text = if chooses || is_vague { &self.description } else { &self.first_sentence };
            let is_harm = |&at: &usize| {
                WORST_ACTIONS.has(&text[at]) && ending(&Deed::at(text, at).thing, TRIVIAL_THINGS).is_none()
            };
            if let Some(at) = (0..text.len()).find(is_harm) {
                return Some((Class::Destroy, format!("its description includes '{}'", text[at])));
            }
        }
        find(&self.description, IRREVERSIBLE_PHRASES)
            .map(|phrase| (Class::Destroy, format!("its description says '{phrase}'")))
    }

    fn weak_verdict(&self, by_name: Option<Verdict>, by_text: Option<Verdict>) -> Verdict {
        let marked = |class| self.hints.destructive.then(|| (class, "its server marks it destructive".to_owned()));
        let seems_to_read = matches!(by_name.as_ref().or(by_text.as_ref()), Some((Class::Read, _)));
        let noun = || ending(&self.name, REPORT_NOUNS).or_else(|| ending(&self.name, READ_NOUNS));
        marked(Class::Write)
            .filter(|_| seems_to_read)
            .or(by_name.filter(|verdict| verdict.0 == Class::Write))
            .or(by_text)
            .or_else(|| marked(Class::Destroy))
            .or_else(|| noun().map(|word| (Class::Read, format!("its name ends in '{word}'"))))
            .unwrap_or_else(|| (Class::Write, NO_EVIDENCE.to_owned()))
    }

    fn traits(&self, class: Class) -> Traits {
        let deed = if self.named.verb.is_empty() && !self.told.verb.is_empty() { &self.told } else { &self.named };
        let subject = [&self.name[..], &self.told.thing].concat();
        let holds = |words: &[String], list| find(words, list).is_some();
        let visits = (self.parameter(URL_WORDS).is_some() && deed.is(FETCH_VERBS))
            || ending(&self.name, VISITING_PHRASES).is_some();
        let open_ended = class == Class::Destroy && self.open_word().is_some();
        let returns_content = class == Class::Read && ending(&deed.thing, CONTENTLESS_THINGS).is_none();
        let posts =
            deed.is(POST_VERBS) && ending(&deed.thing, SENT_THINGS).is_some() && !holds(&deed.thing, UNSENT_WORDS);
        let pays = || {
            (deed.is(MONEY_VERBS) && !holds(&deed.thing, UNPAID_THINGS))
                || holds(&deed.thing, MONEY_THINGS)
                || holds(&deed.pair(), MONEY_PAIRS)
        };
        Traits {
            open_ended,
            untrusted: visits || (returns_content && holds(&subject, OUTSIDE_THINGS)),
            private: (returns_content || open_ended)
                && !visits
                && holds(&subject, PRIVATE_THINGS)
                && !holds(&subject, PUBLIC_WORDS),
            sends: visits
                || (open_ended && holds(&self.summary, NETWORK_WORDS))
                || (class != Class::Read && (posts || deed.is(SEND_VERBS))),
            spends: class == Class::Destroy && !deed.is(DELETE_VERBS) && pays(),
        }
    }
}
