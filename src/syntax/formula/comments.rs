//! Finds the properties in a file's marked comments, such as `//@ invariant x > 0`.

use super::lexer::{Lexeme, lex, opener};
use super::parse::{parse_items, unknown_opener};
use super::syntax::Item;
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::source::{FileId, Sources, Span};
use crate::syntax::parser::span_of;
use logos::Logos;

struct MarkedComment {
    /// The offset of its marker.
    start: usize,
    /// The text after the marker.
    content: Span,
    is_in_braces: bool,
}

/// The items in the main file's comments that start with the marker, each with whether it is within braces.
/// An item continues in the marked comments on the next lines. `Host` is the token type of the file's language.
pub fn comments<Host: for<'text> Logos<'text, Source = str, Extras: Default>>(
    sources: &Sources,
    marker: &str,
    faults: &mut Vec<Diagnostic>,
) -> Vec<(Item, bool)> {
    let file = sources.expanded(FileId::MAIN);
    let source = sources.file(file);
    let mut groups: Vec<Vec<Lexeme>> = Vec::new();
    let mut starts_in_braces = Vec::new();
    // The line of the previous marked comment, if that was part of an item.
    let mut item_line = None;
    for comment in marked_comments::<Host>(file, &source.text, marker) {
        let lexemes = lex(sources, comment.content);
        let line = source.position(comment.start as u32).line;
        let continues_item = item_line.take().is_some_and(|previous| previous + 1 == line)
            && source.text[source.line_range(line).start..comment.start].trim().is_empty();
        match lexemes.first().map(|&first| span_of(file, first)) {
            Some(first) if opener(sources.text(first), false).is_some() => {
                starts_in_braces.extend(comment.is_in_braces.then_some(first.start));
                groups.push(lexemes);
            }
            _ if continues_item => groups.last_mut().expect("an item came before").extend(lexemes),
            // `//@ invarient …` is a typo, but `//@author` with no space is some other tool's comment.
            Some(first) if first.start > comment.content.start => {
                let warning = Diagnostic::warning(Code::LikelyTypo, first, "this comment is not read as a property");
                let help = unknown_opener(sources, first, false).help;
                faults.push(Diagnostic { help, ..warning.here("not a keyword") });
                continue;
            }
            _ => continue,
        }
        item_line = Some(line);
    }
    let with_nesting = |item: Item| {
        let is_in_braces = starts_in_braces.contains(&item.span.start);
        (item, is_in_braces)
    };
    parse_items(sources, file, groups, false, faults).into_iter().map(with_nesting).collect()
}

/// The text after the marker in each marked comment of a file.
pub fn marked_contents<Host: for<'text> Logos<'text, Source = str, Extras: Default>>(
    sources: &Sources,
    file: FileId,
    marker: &str,
) -> Vec<Span> {
    marked_comments::<Host>(file, &sources.file(file).text, marker).into_iter().map(|comment| comment.content).collect()
}

fn marked_comments<Host: for<'text> Logos<'text, Source = str, Extras: Default>>(
    file: FileId,
    text: &str,
    marker: &str,
) -> Vec<MarkedComment> {
    if !text.contains(marker) {
        return Vec::new();
    }
    // With the markers blanked out, the host's lexer stops at exactly those that are not within another comment.
    let masked = text.replace(marker, &"\0".repeat(marker.len()));
    let plain_opener = &marker[..marker.len() - 1];
    let mut lexer = Host::lexer(&masked);
    let mut depth = 0usize;
    let mut found = Vec::new();
    while lexer.next().is_some() {
        let start = lexer.span().start;
        match lexer.slice() {
            "{" => depth += 1,
            "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if !text[start..].starts_with(marker) {
            continue;
        }
        let line_end = text[start..].find(['\n', '\r']).map_or(text.len(), |length| start + length);
        lexer.bump(line_end - lexer.span().end);
        // An ordinary comment may follow: `//@ invariant x > 0 // the price`.
        let content_start = start + marker.len();
        let line = &text[content_start..line_end];
        let is_outside_strings = |&length: &usize| line[..length].matches('"').count().is_multiple_of(2);
        let comment = line.match_indices(plain_opener).map(|(length, _)| length).find(is_outside_strings);
        let content_end = comment.map_or(line_end, |length| content_start + length);
        let content = Span::new(file, content_start, content_end);
        found.push(MarkedComment { start, content, is_in_braces: depth > 0 });
    }
    found
}
