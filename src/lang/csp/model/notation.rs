//! A state in Hoare's notation, laid out as the manual of Borchert's `trace` shows it.

use super::show::braced;
use super::state::State;
use super::{Constant, EventSet, Exchange, Form, Junction, NodeId, Prefix, Program, Renaming};
use crate::base::limits::deeper;
use crate::base::source::{Sources, Span};
use itertools::Itertools;

struct Printer<'a> {
    program: &'a Program,
    sources: &'a Sources,
}

fn symbol(junction: Junction) -> &'static str {
    match junction {
        Junction::Sequence => ";",
        Junction::Parallel => " ||",
        Junction::Interleave => " |||",
        Junction::External => " []",
        Junction::Internal => " |~|",
        Junction::Pipe => " >>",
        Junction::Subordinate => " //",
    }
}

impl Program {
    /// `P = (a -> P)` for a named process, and otherwise just the process.
    pub fn definition_text(&self, sources: &Sources, process: NodeId) -> String {
        Printer { program: self, sources }.definition(process)
    }

    /// The states, as an internal choice if there are several. One that is just a name comes with its definition.
    pub fn states_text(&self, sources: &Sources, states: &[&State]) -> String {
        let printer = Printer { program: self, sources };
        if let [State::At(closure)] = states
            && let Form::Call { head, bindings } = &self.nodes[closure.node].form
            && bindings.is_empty()
            && printer.binder(*head).is_none()
        {
            return printer.definition(*head);
        }
        states.iter().map(|state| printer.state(state)).unique().join(" |~| ")
    }
}

impl Printer<'_> {
    fn form(&self, node: NodeId) -> &Form {
        &self.program.nodes[node].form
    }

    fn written(&self, span: Span) -> String {
        self.sources.text(span).split_whitespace().join(" ")
    }

    fn events(&self, set: &EventSet) -> String {
        braced(self.program.vocabulary.members(self.program.given(set)))
    }

    /// The `mu` that binds the head's name, if one does.
    fn binder(&self, head: NodeId) -> Option<NodeId> {
        (head..self.program.nodes.len()).find(|&node| self.binds(node, head))
    }

    fn binds(&self, node: NodeId, head: NodeId) -> bool {
        matches!(self.form(node), Form::Call { .. }) && self.program.span(node).contains(self.program.span(head))
    }

    fn definition(&self, process: NodeId) -> String {
        match self.form(process) {
            Form::Head { body, .. } => {
                format!("{} = {}", self.written(self.program.span(process)), self.process(*body))
            }
            _ => self.process(process),
        }
    }

    fn process(&self, node: NodeId) -> String {
        deeper(|| match self.form(node) {
            Form::Constant(constant, set) => {
                let name = match constant {
                    Constant::Stop => "STOP",
                    Constant::Skip => "SKIP",
                    Constant::Run => "RUN",
                    Constant::Chaos => "CHAOS",
                };
                format!("{name} {}", self.events(set))
            }
            Form::Prefixes(prefixes) => format!("({})", prefixes.iter().map(|prefix| self.prefix(prefix)).join(" | ")),
            &Form::Call { head, .. }
                if self.binds(node, head)
                    && let Form::Head { body, declared } = self.form(head) =>
            {
                let alphabet = declared.as_ref().map(|(_, set)| format!(":{}", self.events(set))).unwrap_or_default();
                format!("mu {}{alphabet}.{}", self.written(self.program.span(head)), self.operand(*body))
            }
            Form::Call { .. } | Form::Head { .. } | Form::If(..) => self.written(self.program.span(node)),
            &Form::Joined(junction, left, right) => {
                let is_chain = matches!(*self.form(left), Form::Joined(inner, ..) if inner == junction);
                let left = if is_chain { self.process(left) } else { self.operand(left) };
                format!("{left}{} {}", symbol(junction), self.operand(right))
            }
            &Form::Hide(inner, _) | &Form::Rename(inner, _) => {
                self.under(node, self.process(inner), self.is_loose(inner))
            }
        })
    }

    /// Whether it needs brackets as an operand.
    fn is_loose(&self, node: NodeId) -> bool {
        matches!(self.form(node), Form::Joined(..) | Form::If(..) | Form::Hide(..))
    }

    fn operand(&self, node: NodeId) -> String {
        bracketed_if(self.is_loose(node), self.process(node))
    }

    fn prefix(&self, prefix: &Prefix) -> String {
        let assertion = prefix.assertion.as_ref().map(|(span, _)| self.written(*span) + " ").unwrap_or_default();
        let next = match self.form(prefix.next) {
            Form::Prefixes(only) if let [next @ Prefix { exchange: Exchange::Bare, .. }] = &only[..] => {
                deeper(|| self.prefix(next))
            }
            _ => self.operand(prefix.next),
        };
        format!("{assertion}{} -> {next}", self.written(prefix.span))
    }

    /// The hiding or renaming at a node, around the text of its operand.
    fn under(&self, node: NodeId, inner: String, is_loose: bool) -> String {
        match self.form(node) {
            Form::Rename(_, Renaming::Function(name, _)) => format!("{name}({inner})"),
            Form::Rename(_, Renaming::Label(label)) => format!("{label}:{}", bracketed_if(is_loose, inner)),
            Form::Hide(_, hidden) => format!("{} \\ {}", bracketed_if(is_loose, inner), self.events(hidden)),
            _ => inner,
        }
    }

    fn is_loose_state(&self, state: &State) -> bool {
        match state {
            State::Pair(..) | State::Before(..) => true,
            State::At(closure) => self.is_loose(closure.node),
            State::Under(node, _) => self.is_loose(*node),
            _ => false,
        }
    }

    fn state(&self, state: &State) -> String {
        let operand = |part: &State| bracketed_if(self.is_loose_state(part), self.state(part));
        deeper(|| match state {
            // The manual spells out a `mu` where it recurs, unless its alphabet is infinite.
            State::At(closure) => match *self.form(closure.node) {
                Form::Call { head, .. }
                    if !self.program.alphabet(head).0.values().any(|values| values.is_infinite()) =>
                {
                    self.process(self.binder(head).unwrap_or(closure.node))
                }
                _ => self.process(closure.node),
            },
            State::Refusing(_) | State::Broken(_) => "STOP".into(),
            State::Finished => "SKIP".into(),
            State::Subnetwork(_) => "…".into(),
            State::Before(first, then) => format!("{}; {}", operand(first), self.operand(then.node)),
            State::Pair(node, sides) => {
                let Form::Joined(junction, ..) = *self.form(*node) else { unreachable!("a pair is at an operator") };
                let is_chain = matches!(sides.0, State::Pair(inner, _)
                    if matches!(*self.form(inner), Form::Joined(other, ..) if other == junction));
                let left = if is_chain { self.state(&sides.0) } else { operand(&sides.0) };
                format!("{left}{} {}", symbol(junction), operand(&sides.1))
            }
            // It also writes a labelled output with no brackets: `lp:h!s -> X`.
            State::Under(node, inner)
                if let (Form::Rename(_, Renaming::Label(_)), State::At(closure)) = (self.form(*node), &**inner)
                    && let Form::Prefixes(only) = self.form(closure.node)
                    && let [output @ Prefix { exchange: Exchange::Output(_), .. }] = &only[..] =>
            {
                self.under(*node, self.prefix(output), false)
            }
            State::Under(node, inner) => self.under(*node, self.state(inner), self.is_loose_state(inner)),
        })
    }
}

fn bracketed_if(is_needed: bool, text: String) -> String {
    if is_needed { format!("({text})") } else { text }
}
