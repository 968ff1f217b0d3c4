//! Splits a shell line into its commands. It never runs or expands anything.

const DEEPEST_NESTING: usize = 32;
const KEYWORDS: [&str; 13] =
    ["if", "then", "else", "elif", "fi", "while", "until", "do", "done", "esac", "!", "{", "}"];

/// A shell line or script.
#[derive(Clone, Debug, Default)]
pub struct Script {
    pub text: String,
    /// Every command, those in subshells and substitutions too.
    pub commands: Vec<Command>,
    pub has_subshell: bool,
    pub has_substitution: bool,
    pub has_control_flow: bool,
    pub has_background_job: bool,
    /// A quote or bracket is never closed.
    pub is_broken: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Command {
    /// As written, with its assignments and redirections.
    pub raw: String,
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

#[derive(Clone, Debug, Default)]
pub struct Word {
    /// Without quotes and escapes.
    pub text: String,
    pub raw: String,
    pub has_variable: bool,
    pub has_glob: bool,
}

#[derive(Clone, Debug)]
pub struct Redirect {
    pub kind: Flow,
    pub target: Word,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flow {
    ReadsFile,
    WritesFile,
    /// A here-document, a copied descriptor or the null device.
    NoFile,
}

impl Script {
    pub fn parse(text: &str) -> Self {
        let mut parser = Parser { text, at: 0, script: Self::default(), here_documents: Vec::new() };
        parser.list(None, 0);
        Self { text: text.trim().to_owned(), ..parser.script }
    }

    pub fn has_redirect(&self) -> bool {
        self.commands.iter().any(|command| !command.redirects.is_empty())
    }

    /// Only plain words joined by `&&`, `||`, `;` and `|`.
    pub fn is_plain(&self) -> bool {
        let plain = |command: &Command| {
            command.assignments.is_empty() && !command.words.iter().any(|word| word.has_variable || word.has_glob)
        };
        let is_compound =
            self.has_subshell || self.has_substitution || self.has_control_flow || self.has_background_job;
        !is_compound && !self.is_broken && !self.has_redirect() && self.commands.iter().all(plain)
    }
}

impl Command {
    pub fn argv(&self) -> Vec<&str> {
        self.words.iter().map(|word| word.text.as_str()).collect()
    }

    pub fn program(&self) -> &str {
        self.words.first().map_or("", |word| base_name(&word.text))
    }
}

/// A program without its folder or Windows ending.
pub fn base_name(program: &str) -> &str {
    let name = program.rsplit(['/', '\\']).next().unwrap_or_default();
    [".exe", ".cmd", ".bat"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(name)
}

/// The name and value of a word such as `KEY=value`.
pub fn assignment(word: &str) -> Option<(&str, &str)> {
    let is_name = |name: &str| {
        name.starts_with(|first: char| !first.is_ascii_digit())
            && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    word.split_once('=').filter(|(name, _)| is_name(name))
}

/// Whether an argument is the option: `--force` also as `--force=x`, and `-f` also inside `-rf`.
pub fn is_option(argument: &str, option: &str) -> bool {
    let name = argument.split('=').next().unwrap_or_default();
    let in_cluster = || {
        let letters = argument.strip_prefix('-').filter(|rest| rest.bytes().all(|byte| byte.is_ascii_alphabetic()));
        letters.is_some_and(|letters| letters.len() <= 4 && letters.contains(&option[1..]))
    };
    argument.starts_with('-') && (super::glob::wildcard(option, name) || (option.len() == 2 && in_cluster()))
}

/// All the words of a text that holds only arguments, over any number of lines.
pub fn arguments(text: &str) -> Vec<String> {
    let mut parser = Parser { text, at: 0, script: Script::default(), here_documents: Vec::new() };
    let mut words = Vec::new();
    while let Some(next) = parser.peek() {
        match next {
            b'#' => parser.skip_line(),
            b'\\' if parser.rest()[1..].starts_with(['\n', '\r']) => parser.at += 1,
            _ if next.is_ascii_whitespace() => parser.at += 1,
            _ => words.push(parser.word(b"", 0).text),
        }
    }
    words
}

struct Parser<'a> {
    text: &'a str,
    at: usize,
    script: Script,
    /// Delimiters of the here-documents that start on the next line.
    here_documents: Vec<String>,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> Option<u8> {
        self.text.as_bytes().get(self.at).copied()
    }

    fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn eat(&mut self, token: &str) -> bool {
        let found = self.rest().starts_with(token);
        self.at += if found { token.len() } else { 0 };
        found
    }

    fn next_character(&mut self) -> Option<char> {
        let letter = self.rest().chars().next()?;
        self.at += letter.len_utf8();
        Some(letter)
    }

    fn skip_line(&mut self) {
        self.at += self.rest().find('\n').unwrap_or(self.rest().len());
    }

    /// Reads up to and past `closer`, and gives what stood before it.
    fn until(&mut self, closer: &str) -> &'a str {
        let rest = self.rest();
        let length = rest.find(closer);
        self.script.is_broken |= length.is_none();
        self.at += length.map_or(rest.len(), |length| length + closer.len());
        &rest[..length.unwrap_or(rest.len())]
    }

    /// Commands up to `closer`, or to the end.
    fn list(&mut self, closer: Option<u8>, depth: usize) {
        if depth > DEEPEST_NESTING {
            self.script.is_broken = true;
            self.at = self.text.len();
        }
        while let Some(next) = self.peek() {
            match next {
                _ if Some(next) == closer => return self.at += 1,
                b'\n' => {
                    self.at += 1;
                    self.skip_here_documents();
                }
                b'&' if self.eat("&&") => {}
                b'|' if self.eat("|&") => {}
                b'&' if !self.rest().starts_with("&>") => {
                    self.script.has_background_job = true;
                    self.at += 1;
                }
                b'(' => {
                    self.script.has_subshell = true;
                    self.at += 1;
                    self.list(Some(b')'), depth + 1);
                }
                b' ' | b'\t' | b'\r' | b';' | b'|' | b')' => self.at += 1,
                b'#' => self.skip_line(),
                _ => self.command(closer, depth),
            }
        }
        self.script.is_broken |= closer.is_some();
    }

    fn skip_here_documents(&mut self) {
        for delimiter in std::mem::take(&mut self.here_documents) {
            for line in self.rest().split_inclusive('\n') {
                self.at += line.len();
                if line.trim() == delimiter {
                    break;
                }
            }
        }
    }

    fn command(&mut self, closer: Option<u8>, depth: usize) {
        let stops: &[u8] = if closer == Some(b'`') { b";|&()<>`" } else { b";|&()<>" };
        // Its place is kept, so that a command comes before those nested in its words.
        let position = self.script.commands.len();
        let (start, mut end) = (self.at, self.at);
        let mut command = Command::default();
        while let Some(next) = self.peek() {
            if matches!(next, b' ' | b'\t' | b'\r') {
                self.at += 1;
                continue;
            } else if self.eat("\\\n") || self.eat("\\\r\n") {
                continue;
            } else if self.eat("<(") || self.eat(">(") {
                self.script.has_substitution = true;
                self.list(Some(b')'), depth + 1);
            } else if let Some(redirect) = self.redirect(stops, depth) {
                command.redirects.push(redirect);
            } else if next == b'\n' || next == b'#' || stops.contains(&next) {
                break;
            } else {
                let word = self.word(stops, depth);
                let first = command.words.is_empty();
                if first && KEYWORDS.contains(&word.raw.as_str()) {
                    return self.script.has_control_flow = true;
                }
                match first && assignment(&word.raw).is_some() {
                    true => command.assignments.push(word),
                    false => command.words.push(word),
                }
            }
            end = self.at;
        }
        if command.words.first().is_some_and(|word| ["for", "case", "select", "function"].contains(&word.raw.as_str()))
        {
            self.script.has_control_flow = true;
        } else if end > start {
            command.raw = self.text[start..end].trim_start().to_owned();
            self.script.commands.insert(position, command);
        }
    }

    fn redirect(&mut self, stops: &[u8], depth: usize) -> Option<Redirect> {
        const OPERATORS: [&str; 12] = ["<<<", "<<-", "&>>", "<<", ">>", ">&", "<&", "&>", ">|", "<>", ">", "<"];
        let digits = self.rest().bytes().take(2).take_while(u8::is_ascii_digit).count();
        let after = &self.rest()[digits..];
        if !after.starts_with(['<', '>', '&']) {
            return None;
        }
        let operator = OPERATORS.into_iter().find(|operator| after.starts_with(operator))?;
        self.at += digits + operator.len();
        while self.eat(" ") {}
        let target = self.word(stops, depth);
        let kind = match operator {
            "<<" | "<<-" => {
                self.here_documents.push(target.text.clone());
                Flow::NoFile
            }
            "<<<" | "<&" => Flow::NoFile,
            ">&" if target.text.bytes().all(|byte| byte.is_ascii_digit() || byte == b'-') => Flow::NoFile,
            _ if ["/dev/null", "/dev/stdout", "/dev/stderr"].contains(&target.text.as_str()) => Flow::NoFile,
            "<" => Flow::ReadsFile,
            _ => Flow::WritesFile,
        };
        Some(Redirect { kind, target })
    }

    fn word(&mut self, stops: &[u8], depth: usize) -> Word {
        let start = self.at;
        let mut word = Word::default();
        let mut quoted = false;
        while let Some(next) = self.peek() {
            if !quoted && (matches!(next, b' ' | b'\t' | b'\r' | b'\n') || stops.contains(&next)) {
                break;
            }
            let from = self.at;
            // Most of a word means nothing to the shell.
            let is_plain = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'-'..=b':' | b'_' | b'=');
            self.at += self.rest().bytes().take_while(is_plain).count();
            if self.at > from {
                word.text += &self.text[from..self.at];
                continue;
            }
            match self.next_character().unwrap_or_default() {
                '"' => quoted = !quoted,
                '\'' if !quoted => word.text += self.until("'"),
                '\\' => match self.next_character() {
                    Some('\n') | None => {}
                    Some(letter) if !quoted || "\"\\$`".contains(letter) => word.text.push(letter),
                    Some(letter) => word.text.extend(['\\', letter]),
                },
                '`' => {
                    self.script.has_substitution = true;
                    self.list(Some(b'`'), depth + 1);
                    word.text += &self.text[from..self.at];
                }
                '$' => {
                    word.has_variable |= self.expansion(depth);
                    word.text += &self.text[from..self.at];
                }
                letter => {
                    word.has_glob |= !quoted && matches!(letter, '*' | '?' | '[');
                    word.text.push(letter);
                }
            }
        }
        self.script.is_broken |= quoted;
        word.raw = self.text[start..self.at].to_owned();
        word
    }

    /// Reads past the `}` that ends a `${`. Quoted text and inner expansions may hold braces of their own.
    fn skip_braces(&mut self) {
        let (mut open, mut quoted) = (1_usize, false);
        while open > 0 {
            match self.next_character() {
                Some('\\') => drop(self.next_character()),
                Some('"') => quoted = !quoted,
                Some('$') if !quoted && self.eat("{") => open += 1,
                Some('}') if !quoted => open -= 1,
                Some(_) => {}
                None => return self.script.is_broken = true,
            }
        }
    }

    /// Reads what follows a `$`, and says whether it is a variable.
    fn expansion(&mut self, depth: usize) -> bool {
        if self.eat("{{") {
            self.until("}}");
        } else if self.eat("{") {
            self.skip_braces();
        } else if self.eat("((") {
            self.until("))");
        } else if self.eat("(") {
            // The idiom for a long commit message is plain text.
            let is_text = self.rest().starts_with("cat <<'") || self.rest().starts_with("cat <<\"");
            let before = self.script.commands.len();
            self.list(Some(b')'), depth + 1);
            match is_text && self.script.commands.len() == before + 1 {
                true => self.script.commands.truncate(before),
                false => self.script.has_substitution = true,
            }
            return false;
        } else {
            return self.peek().is_some_and(|next| next.is_ascii_alphanumeric() || b"_@*?#!$".contains(&next));
        }
        true
    }
}
