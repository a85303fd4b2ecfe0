//! Edits that mend a fault.

use super::{Label, listing};
use crate::source::{Sources, Span};

/// One replacement in the checked file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    /// What goes; empty for an insertion.
    pub span: Span,
    /// What comes in its place.
    pub text: String,
}

/// Edits that together mend a fault.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Repair {
    /// What to do and where, in words.
    pub steps: Vec<Label>,
    /// They do not overlap.
    pub edits: Vec<Edit>,
    /// Whether the repaired protocol forbids values that the original allowed.
    pub narrows: bool,
}

impl Repair {
    /// The text of the checked file with the edits made.
    pub fn apply(&self, text: &str) -> String {
        apply(text, &self.edits)
    }

    /// The steps as a sentence.
    pub fn describe(&self, sources: &Sources) -> String {
        listing(self.steps.iter().map(|step| format!("{} on line {}", step.text, sources.start(step.span).line)), "and")
    }
}

/// The text with the edits made. Edits that start at one place keep their order.
pub fn apply(text: &str, edits: &[Edit]) -> String {
    let mut ordered: Vec<&Edit> = edits.iter().collect();
    ordered.sort_by_key(|edit| edit.span.start);
    let (mut result, mut copied) = (String::new(), 0);
    for edit in ordered {
        let range = edit.span.range();
        result.push_str(&text[copied..range.start.max(copied)]);
        result.push_str(&edit.text);
        copied = range.end.max(copied);
    }
    result + &text[copied..]
}

/// Where a byte of the edited text stood before the edits. New text maps to the edit's start.
pub fn original_offset(edits: &[Edit], offset: u32) -> u32 {
    let mut ordered: Vec<&Edit> = edits.iter().collect();
    ordered.sort_by_key(|edit| edit.span.start);
    let mut growth = 0i64;
    for edit in ordered {
        let start = i64::from(edit.span.start) + growth;
        if i64::from(offset) < start {
            break;
        }
        if i64::from(offset) < start + edit.text.len() as i64 {
            return edit.span.start;
        }
        growth += edit.text.len() as i64 - edit.span.range().len() as i64;
    }
    (i64::from(offset) - growth) as u32
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::source::FileId;

    #[test]
    fn offsets_map_back_through_edits() {
        let edit = |start, end, text: &str| Edit { span: Span::new(FileId::MAIN, start, end), text: text.into() };
        let edits = [edit(4, 5, ""), edit(1, 1, "XY")];
        assert_eq!(apply("abcdef", &edits), "aXYbcdf");
        let mapped: Vec<u32> = (0..7).map(|offset| original_offset(&edits, offset)).collect();
        assert_eq!(mapped, [0, 1, 1, 1, 2, 3, 5]);
    }
}
