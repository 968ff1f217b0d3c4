//! The shapes of the files in `rules/`. A field has the name of its TOML key.

use super::{Blank, Breadth, Class, Effect, Gate, Harm, Needs, Owner, Phrases, Words, Zone};

type Text = &'static str;
type Many<T> = &'static [T];

impl Blank for Text {
    const BLANK: Self = "";
}

impl Blank for bool {
    const BLANK: Self = false;
}

impl Blank for Words {
    const BLANK: Self = Words::of("");
}

impl Blank for Phrases {
    const BLANK: Self = Phrases { words: Words::BLANK, hashes: &[], mask: &[0; 32] };
}

impl<T> Blank for Many<T> {
    const BLANK: Self = &[];
}

macro_rules! records {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $kind:ty),+ $(,)? })+) => {$(
        $(#[$doc])*
        #[derive(Debug)]
        pub struct $name { $(pub $field: $kind),+ }

        impl Blank for $name {
            const BLANK: Self = Self { $($field: Blank::BLANK),+ };
        }
    )+};
}

records! {
    /// A well-known MCP server.
    Server {
        id: Text, title: Text, source: Text, version: Text, date: Text,
        packages: Words, urls: Words, provider: Text, credentials: Words,
        signs_in: bool, retired: Text, contained: bool, path_arguments: bool,
        read: Words, write: Words, destroy: Words, off_by_default: Words,
        open_ended: Words, untrusted: Words, private: Words, sends: Words, spends: Words,
        annotated: bool, read_only_hint: Words, closed_hint: Words,
        switch: Many<Switch>, selector: Many<Selector>, group: Many<Group>,
    }
    Switch { when: Words, add: Words, keep: Words, drop: Words, as_read: Words, as_destroy: Words, read_only: bool }
    Selector { from: Words, effect: Effect }
    Group { name: Text, tools: Words }

    /// A consequence, with the commands and tools that bring it about.
    Action { id: Text, title: Text, class: Class, harm: Harm, shared: bool, only_speaks: bool, tools: Words, command: Many<Command> }
    Command { pattern: Text, unless: Words, spared_if_scratch: Text, examples: Words, needs: Needs, permission: Text }

    /// An issuer of credentials.
    Provider {
        id: Text, title: Text, words: Words, hosts: Words, instead: Text, model: bool,
        programs: Words, stores: Words, logins: Words,
        shape: Many<Shape>, variable: Many<Variable>, scope: Many<Scope>,
    }
    Shape {
        kind: Text, prefixes: Words, pattern: Text, owner: Owner, breadth: Breadth, zone: Zone,
        public: bool, admin: bool,
    }
    Variable { names: Words, owner: Owner, breadth: Breadth }
    Scope { class: Class, names: Words }

    /// An agent host: the files that show its use, and its built-in tools.
    Host {
        id: Text, assumes: Text,
        markers: Words, hints: Words, signs: Words, instructions: Words, prompts: Words, own_settings: Words,
        shell: Words, read: Words, edit: Words, fetch: Words,
        server_files: Words, server_keys: Words, approve_key: Text,
        fallback: Many<Fallback>,
    }
    /// The gate on some kinds of call where no rule speaks.
    Fallback { calls: Words, gate: Gate, why: Text }

    /// A library for building agents in code.
    Framework {
        id: Text, packages: Words, agents: Words, methods: Words, tools_position: Text, registrars: Words,
        tool_gates: Words, gate_lists: Words, gates_all: Words, free_lists: Words, guards: Words,
        library_tools: Words, asking_tools: Words, consent_switch: Text, implicit_tools: Words, runs_host: Text, advice: Text,
        is_unread: bool,
    }

    /// Everyday words for one target of a policy.
    Topic {
        target: Text, verbs: Phrases, objects: Phrases, nouns: Phrases, with: Phrases, context: Phrases,
        unless: Phrases,
    }
}
