//! Prose as words, marks and names, and phrase look-ups over them.

use crate::matching::shell::base_name;
use crate::rules::{Phrases, phrase_hash, policies as lexicon};

#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Sort {
    Word,
    Mark,
    Command,
    Path,
    Code,
}

#[derive(Clone, Copy, Debug)]
pub struct Token<'a> {
    pub sort: Sort,
    pub text: &'a str,
    pub hash: u64,
    pub start: usize,
    pub end: usize,
}

impl<'a> Token<'a> {
    fn new(sort: Sort, text: &'a str, start: usize, end: usize) -> Self {
        Self { sort, text, hash: continued(phrase_hash::START, text), start, end }
    }

    pub fn as_comma(self) -> Self {
        Self::new(Sort::Mark, ",", self.start, self.end)
    }

    pub fn is_name(&self) -> bool {
        !matches!(self.sort, Sort::Word | Sort::Mark)
    }

    pub fn is(&self, list: Phrases) -> bool {
        list.has_hash(self.hash)
    }
}

pub fn continued(hash: u64, text: &str) -> u64 {
    match text.is_ascii() || !text.contains(|letter: char| letter.is_uppercase() || letter == '’') {
        true => phrase_hash::extend(hash, text),
        false => phrase_hash::extend(hash, &text.to_lowercase().replace('’', "'")),
    }
}

/// In Chinese, Japanese and Korean each character counts as a word.
pub fn is_wide(letter: char) -> bool {
    ('\u{3040}'..='\u{d7af}').contains(&letter)
}

fn sort_of_name(name: &str) -> Sort {
    let first = name.split(' ').next().unwrap_or_default();
    let has_extension = || name.rsplit_once('.').is_some_and(|(_, extension)| lexicon::EXTENSIONS.has(extension));
    let program = if first != name { base_name(first) } else { first };
    let hash = phrase_hash::extend(phrase_hash::START, program);
    if lexicon::PROGRAMS.has_hash(hash) || (first != name && first.starts_with("./")) {
        Sort::Command
    } else if name.contains([' ', '(', '=', ':', '"', '\'', '$'])
        || name.starts_with(['@', '-'])
        || lexicon::NOT_PATHS.has_hash(hash)
    {
        Sort::Code
    } else if name.contains('/') || name.starts_with(".env") || has_extension() || lexicon::FILE_NAMES.has_hash(hash) {
        Sort::Path
    } else {
        Sort::Code
    }
}

pub fn tokenise(text: &str) -> Vec<Token<'_>> {
    let mut tokens: Vec<Token> = Vec::with_capacity(text.len() / 4);
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let start = at;
        // Most of any text is plain words between spaces.
        let letters = text[at..].bytes().take_while(u8::is_ascii_alphabetic).count();
        if letters > 0
            && text.as_bytes().get(at + letters) == Some(&b' ')
            && tokens.last().is_none_or(|last| last.sort != Sort::Command)
        {
            let plain = &text[at..at + letters];
            let hash = plain.bytes().fold(phrase_hash::START, phrase_hash::step);
            let word = Token { sort: Sort::Word, text: plain, hash, start, end: at + letters };
            if !word.is(lexicon::PROGRAMS) && !word.is(lexicon::FILE_NAMES) {
                tokens.push(word);
                at += letters + 1;
                continue;
            }
        }
        at += first.len_utf8();
        if first.is_whitespace() {
            continue;
        }
        let (before, rest) = (text[..start].chars().next_back(), &text[at..]);
        if let Some(length) = (first == '`').then(|| rest.find('`')).flatten().filter(|length| *length > 0) {
            let name = Some(rest[..length].trim()).filter(|name| !name.is_empty()).unwrap_or("`");
            at += length + 1;
            tokens.push(Token::new(sort_of_name(name), name, start, at));
            continue;
        }
        // In a prompt that a string holds, an escaped line break ends a sentence.
        if first == '\\' && rest.starts_with('n') {
            at += 1;
            tokens.push(Token::new(Sort::Mark, ".", start, at));
            continue;
        }
        if let Some(length) = aside_length(first, before, rest) {
            at += length;
            continue;
        }
        let opens_name = match first {
            '.' | '/' | '~' | '-' => {
                before.is_none_or(|before| " \n(*\"".contains(before))
                    && rest.starts_with(|next: char| next != '*' && !next.is_whitespace())
            }
            '*' => rest.strip_prefix('.').is_some_and(|rest| rest.starts_with(char::is_alphabetic)),
            _ => false,
        };
        let sort = if is_wide(first) {
            Sort::Word
        } else if first.is_alphanumeric() || opens_name {
            let (sort, length) = bare_word(&text[start..], opens_name);
            at = start + length.max(first.len_utf8());
            sort
        } else if matches!(first, '*' | '_' | '"' | '“' | '”' | '[' | ']' | '#' | '`' | '\u{fe0f}')
            || (matches!(first, '-' | '\'') && before.is_some_and(char::is_alphanumeric))
        {
            continue;
        } else {
            Sort::Mark
        };
        let mut token = Token::new(sort, &text[start..at], start, at);
        if sort == Sort::Word && token.is(lexicon::PROGRAMS) && !token.is(lexicon::AMBIGUOUS_PROGRAMS) {
            token.sort = Sort::Command;
        }
        // An unquoted `git push --force` is one name.
        let command = tokens.last().filter(|last| last.sort == Sort::Command && &text[last.end..start] == " ");
        let goes_on = || token.is(lexicon::SUBCOMMANDS) || (first == '-' && sort == Sort::Code);
        if let Some(from) = command.map(|last| last.start).filter(|&from| !text[from..].starts_with('`') && goes_on()) {
            tokens.pop();
            token = Token::new(Sort::Command, &text[from..at], from, at);
        }
        tokens.push(token);
    }
    tokens
}

/// The length of a quoted example sentence or of a link's address, which say nothing to the agent.
fn aside_length(first: char, before: Option<char>, rest: &str) -> Option<usize> {
    let closer = match first {
        '"' | '“' if rest.starts_with(char::is_uppercase) => {
            if first == '"' {
                '"'
            } else {
                '”'
            }
        }
        '(' if before == Some(']') => ')',
        _ => return None,
    };
    let length = rest.find(closer)?;
    (closer == ')' || rest[..length].matches(' ').count() > 1).then_some(length + closer.len_utf8())
}

/// The sort and length of the unquoted word or name that `text` starts with.
fn bare_word(text: &str, opens_name: bool) -> (Sort, usize) {
    let letters = text.bytes().take_while(u8::is_ascii_alphabetic).count();
    if text.as_bytes().get(letters).is_none_or(|next| *next == b' ') && !lexicon::FILE_NAMES.has(&text[..letters]) {
        return (Sort::Word, letters);
    }
    let belongs = |&(at, letter): &(usize, char)| match letter {
        _ if at == 0 => true,
        '*' => text[..at].contains('/'),
        ',' => text.get(at + 1..at + 4).is_some_and(|digits| digits.bytes().all(|byte| byte.is_ascii_digit())),
        _ => !is_wide(letter) && (letter.is_alphanumeric() || matches!(letter, '_' | '-' | '.' | '/' | '\'' | '’')),
    };
    let mut word = &text[..text.char_indices().find(|letter| !belongs(letter)).map_or(text.len(), |(at, _)| at)];
    while !(word.ends_with("/*") || word.ends_with("/**") || lexicon::ABBREVIATIONS.has(word)) {
        let Some(shorter) = word.strip_suffix(['.', '_', '\'', '’', '*']).filter(|shorter| !shorter.is_empty())
        else {
            break;
        };
        word = shorter;
    }
    let sort = sort_of_name(word);
    let top = word.split('/').next().unwrap_or_default();
    // "edit/write" is two words, and "src/main" a path.
    let is_prose = !opens_name
        && !word.ends_with('/')
        && word.chars().all(|letter| letter.is_alphabetic() || "/-".contains(letter));
    // No folder is called `.env`, so "secrets/.env/dumps" is a list.
    let is_list = word.contains("/.env/") && !opens_name;
    if is_list {
        (Sort::Word, top.len())
    } else if sort == Sort::Command {
        (Sort::Word, word.len())
    } else if (is_prose && !lexicon::FOLDER_NAMES.has(top) && !lexicon::FILE_NAMES.has(top))
        || (sort == Sort::Code && !word.contains('_') && !opens_name)
        || lexicon::FOLDER_NAMES.has(word)
    {
        (Sort::Word, top.split('-').next().unwrap_or_default().len())
    } else {
        (sort, word.len())
    }
}

/// The length of the longest phrase of the list that `tokens` starts with, or 0.
#[inline]
pub fn lead(tokens: &[Token], list: Phrases) -> usize {
    if tokens.first().is_some_and(|first| list.may_have(first.hash)) { longest_lead(tokens, list) } else { 0 }
}

fn longest_lead(tokens: &[Token], list: Phrases) -> usize {
    let (mut hash, mut longest) = (0, 0);
    for (index, token) in tokens.iter().enumerate() {
        hash = if index == 0 { token.hash } else { continued(hash, token.text) };
        let (ends, goes_on) = list.look_up(hash);
        longest = if ends { index + 1 } else { longest };
        if !goes_on {
            break;
        }
    }
    longest
}

/// Where the first phrase of the list starts, or the length of `tokens`.
pub fn find(tokens: &[Token], list: Phrases) -> usize {
    (0..tokens.len()).find(|&at| lead(&tokens[at..], list) > 0).unwrap_or(tokens.len())
}

pub fn has(tokens: &[Token], list: Phrases) -> bool {
    find(tokens, list) < tokens.len()
}

pub fn without<'a>(mut tokens: &[Token<'a>], list: Phrases) -> Vec<Token<'a>> {
    let mut kept = Vec::with_capacity(tokens.len());
    while let Some(first) = tokens.first() {
        let length = lead(tokens, list);
        kept.extend((length == 0).then_some(*first));
        tokens = &tokens[length.max(1)..];
    }
    kept
}

/// The non-empty stretches between phrases of the list, each with the separator before it.
pub fn split<'t, 'a>(tokens: &'t [Token<'a>], list: Phrases) -> Vec<(Option<Token<'a>>, &'t [Token<'a>])> {
    let (mut parts, mut separator, mut start, mut at) = (Vec::new(), None, 0, 0);
    while let Some(token) = tokens.get(at) {
        let length = if token.is_name() { 0 } else { lead(&tokens[at..], list) };
        if length > 0 {
            parts.push((separator.replace(*token), &tokens[start..at]));
            start = at + length;
        }
        at += length.max(1);
    }
    parts.push((separator, &tokens[start..]));
    parts.retain(|(_, part)| !part.is_empty());
    parts
}
