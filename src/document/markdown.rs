//! Front matter and prose. Prompts are often indented inside code, so only fences make a code block here.

use super::{Fault, Node, Parsed, Syntax, Value};
use crate::files::Place;

pub struct Page {
    pub header: Node,
    /// Why strict YAML rejects the header. Its keys were then read one by one.
    pub fault: Option<Fault>,
    pub body: Place,
}

pub fn page(file: &Place) -> Page {
    let Some((header, body)) = split_front_matter(file) else {
        return Page { header: Node::new(file.point(), Value::Null), fault: None, body: file.clone() };
    };
    match super::parse(&header, Syntax::Yaml) {
        Parsed { root, fault: None } => Page { header: root, fault: None, body },
        Parsed { fault, .. } => Page { header: key_by_key(&header), fault, body },
    }
}

/// The text after the front matter.
pub fn body(file: &Place) -> Place {
    split_front_matter(file).map_or_else(|| file.clone(), |(_, body)| body)
}

fn split_front_matter(file: &Place) -> Option<(Place, Place)> {
    let mut lines = lines(file.text()).skip_while(|(_, line)| line.trim().is_empty());
    let (at, opening) = lines.next().filter(|(_, line)| line.trim_end() == "---")?;
    let (end, closing) = lines.find(|(_, line)| line.trim_end() == "---")?;
    Some((file.part(at + opening.len()..end), file.part(end + closing.len()..file.text().len())))
}

/// Reads each top-level key on its own; a value that YAML rejects is taken as text.
fn key_by_key(header: &Place) -> Node {
    let is_key =
        |line: &str| line.split_once(':').is_some_and(|(key, _)| !key.is_empty() && !key.contains([' ', '#', '<']));
    let mut starts: Vec<usize> = lines(header.text()).filter(|(_, line)| is_key(line)).map(|(at, _)| at).collect();
    starts.push(header.text().len());
    let entry = |block: Place| {
        let parsed = super::parse(&block, Syntax::Yaml);
        let (key, rest) = block.text().split_once(':')?;
        let as_text = Node::new(block.narrow(rest.trim()), Value::Text(rest.trim().to_owned()));
        parsed.root.entries().first().cloned().or_else(|| Some(as_text.keyed(key, &block.narrow(key))))
    };
    Node::map(header.clone(), starts.windows(2).filter_map(|pair| entry(header.part(pair[0]..pair[1]))).collect())
}

/// A paragraph, list item or table row, with the heading or lead-in line that governs it.
pub struct Block<'a> {
    pub start: usize,
    pub text: &'a str,
    pub heading: &'a str,
}

/// Calls `visit` on each block of prose outside fenced code.
pub fn each_block<'a>(text: &'a str, mut visit: impl FnMut(Block<'a>)) {
    let (mut heading, mut lead_in) = ("", None::<(&str, Option<usize>)>);
    let mut fence: Option<&str> = None;
    // The open block: its range, and its indentation if it is a list item.
    let mut open: Option<(usize, usize, Option<usize>)> = None;
    for (at, line) in lines(text).chain([(text.len(), "")]) {
        let content = line.trim();
        let indent = line.len() - line.trim_start().len();
        let mark = content.get(..3).filter(|mark| *mark == "```" || *mark == "~~~");
        if fence.is_some() {
            fence = fence.filter(|_| mark != fence);
            continue;
        }
        let is_heading = content.starts_with('#') && content.trim_start_matches('#').starts_with(' ');
        let is_item = starts_item(content);
        let is_prose = !content.is_empty() && mark.is_none() && !is_heading;
        if let Some((_, end, _)) = open.as_mut().filter(|_| is_prose && !is_item) {
            *end = at + indent + content.len();
            continue;
        }
        if let Some((start, end, depth)) = open.take() {
            // A lead-in governs the list after it, or only the items nested in it.
            lead_in = lead_in.filter(|(_, lead_depth)| depth > *lead_depth);
            let block = &text[start..end];
            visit(Block { start, text: block, heading: lead_in.map_or(heading, |(lead, _)| lead) });
            let is_bold_title = depth.is_none() && block.starts_with("**") && block.ends_with("**") && block.len() < 80;
            if block.trim_end_matches('*').ends_with([':', '：']) || is_bold_title {
                lead_in = Some((block.lines().next_back().unwrap_or_default(), depth));
            }
        }
        if is_heading {
            (heading, lead_in) = (content.trim_start_matches(['#', ' ']), None);
        } else if is_prose {
            open = Some((at + indent, at + indent + content.len(), is_item.then_some(indent)));
        }
        fence = mark.filter(|mark| !content[3..].trim_start_matches('`').contains(mark));
    }
}

fn starts_item(content: &str) -> bool {
    let after_number = content.trim_start_matches(|letter: char| letter.is_ascii_digit());
    let numbered =
        after_number.len() < content.len() && (after_number.starts_with(". ") || after_number.starts_with(") "));
    numbered
        || content.starts_with(['|', '❌', '✅', '🚫', '•'])
        || ["- ", "* ", "+ "].iter().any(|m| content.starts_with(m))
}

/// Each line with its ending, and where it starts.
fn lines(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let ends = memchr::memchr_iter(b'\n', text.as_bytes()).map(|at| at + 1).chain([text.len()]);
    ends.scan(0, |start, end| Some((*start, &text[std::mem::replace(start, end)..end])))
        .filter(|(_, line)| !line.is_empty())
}
