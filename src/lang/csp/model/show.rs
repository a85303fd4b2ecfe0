//! Events as text, and the place in the source where a state stands.

use super::composition::Label;
use super::events::constant;
use super::state::State;
use super::{Form, Program};
use crate::base::source::Span;
use itertools::Itertools;

pub const FINISH: &str = "✓";

pub fn braced(members: impl IntoIterator<Item = String>) -> String {
    format!("{{{}}}", members.into_iter().join(", "))
}

impl Program {
    /// `None` for a hidden step. A value must be constant to be shown.
    pub fn label_text(&self, label: &Label) -> Option<String> {
        match label {
            Label::Hidden => None,
            Label::Finish => Some(FINISH.into()),
            Label::Event(event) => Some(self.vocabulary.spell(&event.channel, event.value.as_ref().and_then(constant))),
        }
    }

    /// The span to show for a state: a prefix on a wanted channel, or else its first prefix or first part.
    pub fn standing(&self, state: &State, is_wanted: impl Fn(&str) -> bool) -> Option<Span> {
        let mut prefixes = Vec::new();
        for leaf in state.leaves() {
            if let Form::Prefixes(alternatives) = &self.nodes[leaf.node].form {
                prefixes.extend(alternatives);
            }
        }
        match prefixes.iter().find(|prefix| is_wanted(&prefix.channel)).or(prefixes.first()) {
            Some(prefix) => Some(prefix.span),
            None => state.leaves().next().map(|leaf| self.span(leaf.node)),
        }
    }
}
