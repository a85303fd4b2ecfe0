//! Computes each process's alphabet and free variables, and rejects processes that have no meaning.
//!
//! Both are least fixed points over recursive definitions, found with a worklist. For
//! `P = (a -> Q)` and `Q = (b -> P)`, the alphabets start empty and grow until both are {a, b}.

use super::{
    Alphabet, Assertion, EventSet, Exchange, Form, Junction, Node, NodeId, Prefix, Program, Renaming, Values,
    Vocabulary,
};
use crate::base::diagnostic::{Code, Diagnostic, listing};
use crate::base::limits::{ALPHABET_SIZE, CHANNEL_NAME_BYTES, Exceeded, STARTED_PARTS};
use crate::base::source::Span;
use crate::engine::graph::{cycles, reverse_postorder};
use crate::engine::logic::{Term, Variable};
use crate::syntax::elaborate::Elaborated;
use itertools::Itertools;
use std::collections::BTreeSet;
use std::rc::Rc;

pub const PIPE_IN: &str = "left";
pub const PIPE_OUT: &str = "right";

/// What a renaming makes of one event, or of all a channel's integers and strings.
struct Image {
    original: String,
    channel: Rc<str>,
    values: Values,
}

impl Form {
    /// The parts that start at once, and those that start only after some step.
    pub fn parts(&self) -> (Vec<NodeId>, Vec<NodeId>) {
        match *self {
            Form::Constant(..) => (vec![], vec![]),
            Form::Prefixes(ref prefixes) => (vec![], prefixes.iter().map(|prefix| prefix.next).collect()),
            Form::Head { body: inner, .. }
            | Form::Call { head: inner, .. }
            | Form::Hide(inner, _)
            | Form::Rename(inner, _) => (vec![inner], vec![]),
            Form::Joined(Junction::Sequence, first, then) => (vec![first], vec![then]),
            Form::Joined(_, left, right) | Form::If(_, left, right) => (vec![left, right], vec![]),
        }
    }

    /// The process whose alphabet this names, as in `STOP alpha P`.
    fn alphabet_named(&self) -> Option<NodeId> {
        match self {
            Form::Constant(_, EventSet::Of(head))
            | Form::Hide(_, EventSet::Of(head))
            | Form::Head { declared: Some((_, EventSet::Of(head))), .. } => Some(*head),
            _ => None,
        }
    }
}

impl Program {
    pub fn new(
        nodes: Vec<Node>,
        main: Option<NodeId>,
        assertions: Vec<Assertion>,
        vocabulary: Vocabulary,
    ) -> Result<Program, Vec<Diagnostic>> {
        let mut program = Program { nodes, main, assertions, vocabulary, warnings: Vec::new(), keeps_calls: false };
        program.delay_conditional_recursion();
        let mut faults = program.unguarded_recursions();
        match program.check_width().and_then(|()| program.solve_alphabets()) {
            Ok(()) => faults.extend(program.nodes.iter().filter_map(|node| program.alphabet_error(node))),
            Err(limit) => faults.push(*limit),
        }
        if faults.is_empty() { Ok(program) } else { Err(faults) }
    }

    fn delay_conditional_recursion(&mut self) {
        for member in cycles(self.nodes.len(), |node| self.nodes[node].form.parts().0.into_iter()).concat() {
            self.nodes[member].is_delayed = matches!(self.nodes[member].form, Form::Call { .. });
        }
    }

    /// Refuses a process that starts too many parts at once, as `P1 = P2 || P2`, `P2 = P3 || P3` and so on do.
    fn check_width(&self) -> Result<(), Box<Diagnostic>> {
        let started_parts = |id: NodeId| {
            let node = &self.nodes[id];
            let waits = node.is_delayed || matches!(node.form, Form::Joined(Junction::Internal, ..));
            if waits { Vec::new().into_iter() } else { node.form.parts().0.into_iter() }
        };
        let count = self.nodes.len();
        let mut widths = vec![1; count];
        for id in reverse_postorder(count, 0..count, started_parts).into_iter().rev() {
            let part_widths = started_parts(id).map(|part| widths[part]);
            widths[id] = match self.nodes[id].form {
                Form::If(..) => part_widths.max().unwrap_or(1),
                _ => part_widths.sum::<usize>().max(1),
            };
            Exceeded::unless_within(widths[id], STARTED_PARTS, "parts that start at once")
                .map_err(|exceeded| exceeded.at(self.span(id)))?;
        }
        Ok(())
    }

    /// An error for each recursion that passes neither an event nor an `if`.
    fn unguarded_recursions(&self) -> Vec<Diagnostic> {
        let report = |members: Vec<NodeId>| {
            let calls = members.into_iter().filter(|&member| matches!(self.nodes[member].form, Form::Call { .. }));
            let last_call = calls.map(|call| self.span(call)).max()?;
            let diagnostic =
                Diagnostic::error(Code::UnguardedRecursion, last_call, "this recursion is not guarded by any event")
                    .here("the process can get here again having done nothing")
                    .help("put an event before it, as in `(a -> P)`");
            Some(diagnostic)
        };
        let at_once = |node: NodeId| match &self.nodes[node].form {
            Form::If(..) => Vec::new().into_iter(),
            form => form.parts().0.into_iter(),
        };
        cycles(self.nodes.len(), at_once).into_iter().filter_map(report).collect()
    }

    pub fn given<'a>(&'a self, given: &'a EventSet) -> &'a Alphabet {
        match given {
            EventSet::Listed(alphabet) => alphabet,
            EventSet::Of(head) => &self.nodes[*head].alphabet,
        }
    }

    /// Grows alphabets and sets of free variables until nothing changes.
    fn solve_alphabets(&mut self) -> Result<(), Box<Diagnostic>> {
        let dependencies = |node: NodeId| {
            let form = &self.nodes[node].form;
            let (first, later) = form.parts();
            first.into_iter().chain(later).chain(form.alphabet_named())
        };
        // Parts are visited before the whole, so a node outside any recursion is computed once.
        let count = self.nodes.len();
        let order = reverse_postorder(count, 0..count, dependencies);
        let mut dependent_ranks = vec![Vec::new(); count];
        for (rank, &node) in order.iter().enumerate() {
            for part in dependencies(node) {
                dependent_ranks[part].push(rank);
            }
        }
        let mut pending: BTreeSet<usize> = (0..count).collect();
        let mut changes = vec![0; count];
        while let Some(id) = pending.pop_last().map(|rank| order[rank]) {
            let node = &self.nodes[id];
            let alphabet = self.alphabet_of(node);
            let free = self.free_in(node);
            if *alphabet == *node.alphabet && free == node.free {
                continue;
            }
            // There may be no fixed point: `P = (a -> m:P)` has the events a, m.a, m.m.a and so on.
            changes[id] += 1;
            let longest = alphabet.0.keys().map(|channel| channel.len()).max().unwrap_or(0);
            let most_changes = count + CHANNEL_NAME_BYTES;
            Exceeded::unless_within(longest, CHANNEL_NAME_BYTES, "bytes in the name of an event")
                .and(Exceeded::unless_within(alphabet.0.len(), ALPHABET_SIZE, "channels and events in one alphabet"))
                .and(Exceeded::unless_within(
                    changes[id],
                    most_changes,
                    "changes to an alphabet that depends on itself",
                ))
                .map_err(|exceeded| exceeded.at(node.span))?;
            self.nodes[id].alphabet = alphabet;
            self.nodes[id].free = free;
            pending.extend(&dependent_ranks[id]);
        }
        Ok(())
    }

    /// The alphabet of a node, from the present alphabets of its parts.
    fn alphabet_of(&self, node: &Node) -> Rc<Alphabet> {
        let of = |part: NodeId| &self.nodes[part].alphabet;
        let lacking = |part: NodeId, channel: &str| {
            let mut rest = Alphabet::clone(of(part));
            rest.0.remove(channel);
            rest
        };
        let mut all = Alphabet::default();
        match &node.form {
            Form::Constant(_, EventSet::Of(inner))
            | Form::Head { body: inner, declared: None }
            | Form::Call { head: inner, .. } => return of(*inner).clone(),
            Form::Constant(_, given) | Form::Head { declared: Some((_, given)), .. } => all.include(self.given(given)),
            Form::Prefixes(prefixes) => {
                // Within a loop the prefixes usually add nothing, and sharing the alphabet saves copying it.
                let adds_nothing = |alphabet: &Rc<Alphabet>, prefix: &Prefix| {
                    Rc::ptr_eq(of(prefix.next), alphabet) && alphabet.0.get(&prefix.channel) == Some(&*prefix.values)
                };
                if let Some(shared) = prefixes.first().map(|prefix| of(prefix.next))
                    && prefixes.iter().all(|prefix| adds_nothing(shared, prefix))
                {
                    return shared.clone();
                }
                for next in prefixes.iter().map(|prefix| of(prefix.next)).unique_by(|alphabet| Rc::as_ptr(alphabet)) {
                    all.include(next);
                }
                for prefix in prefixes {
                    all.add(&prefix.channel, &prefix.values);
                }
            }
            Form::Joined(Junction::Pipe, left, right) => {
                all.include(&lacking(*left, PIPE_OUT));
                all.include(&lacking(*right, PIPE_IN));
            }
            Form::Joined(Junction::Subordinate, servant, master) => all = of(*master).without(of(*servant)),
            Form::Joined(_, left, right) | Form::If(_, left, right) => {
                all.include(of(*left));
                all.include(of(*right));
            }
            Form::Hide(inner, hidden) => all = of(*inner).without(self.given(hidden)),
            Form::Rename(inner, renaming) => {
                for image in self.images(renaming, of(*inner)) {
                    all.add(&image.channel, &image.values);
                }
            }
        }
        Rc::new(all)
    }

    fn images(&self, renaming: &Renaming, alphabet: &Alphabet) -> Vec<Image> {
        let mut images = Vec::new();
        for (channel, values) in &alphabet.0 {
            let mut singled = Values { has_bare: values.has_bare, listed: values.listed.clone(), ..Values::default() };
            singled.listed.extend(renaming.singled_out(channel).filter(|value| values.has(value)).cloned());
            for value in singled.finite() {
                let original = self.vocabulary.spell(channel, value.as_ref());
                let event = self.renamed(renaming, channel, value.as_ref());
                images.push(Image { original, channel: event.channel, values: Values::only(event.value) });
            }
            if values.is_infinite() {
                let renamed = self.renamed_channel(renaming, channel);
                images.push(Image {
                    original: channel.to_string(),
                    channel: renamed,
                    values: values.without(&singled),
                });
            }
        }
        images
    }

    /// The free variables of a node, from the present ones of its parts.
    fn free_in(&self, node: &Node) -> Vec<Variable> {
        let of = |part: NodeId| self.nodes[part].free.iter().copied();
        let read = |expression: &Elaborated<Term>| {
            let terms = expression.faults.iter().map(|fault| &fault.when).chain([&expression.value]);
            terms.flat_map(Term::variables).collect_vec()
        };
        let mut free = BTreeSet::new();
        match &node.form {
            Form::Prefixes(prefixes) => {
                for prefix in prefixes {
                    let input = if let Exchange::Input(variable) = prefix.exchange { Some(variable) } else { None };
                    let asserted = prefix.assertion.iter().flat_map(|(_, condition)| read(condition));
                    free.extend(of(prefix.next).chain(asserted).filter(|&variable| Some(variable) != input));
                    if let Exchange::Output(value) = &prefix.exchange {
                        free.extend(read(value));
                    }
                }
            }
            Form::Call { head, bindings } => {
                free.extend(of(*head).filter(|variable| bindings.iter().all(|(parameter, _)| parameter != variable)));
                // An argument that is never used and has no fault is dropped, so it tells no states apart.
                for (parameter, argument) in bindings {
                    if !argument.faults.is_empty() || of(*head).contains(parameter) {
                        free.extend(read(argument));
                    }
                }
            }
            form => {
                let (first, later) = form.parts();
                free.extend(first.into_iter().chain(later).flat_map(of));
                if let Form::If(condition, ..) = form {
                    free.extend(read(condition));
                }
            }
        }
        free.into_iter().collect()
    }

    fn alphabet_error(&self, node: &Node) -> Option<Diagnostic> {
        match &node.form {
            Form::Head { body, declared: Some((span, _)) } => self.undeclared_events(*body, &node.alphabet, *span),
            Form::Joined(Junction::Pipe, left, right) => {
                self.missing_pipe_end(*left, PIPE_OUT).or_else(|| self.missing_pipe_end(*right, PIPE_IN))
            }
            Form::Rename(inner, renaming) => self.name_clash(*inner, renaming, node.span),
            _ => None,
        }
    }

    /// `P {a} = (a -> b -> P)`
    fn undeclared_events(&self, body: NodeId, declared: &Alphabet, span: Span) -> Option<Diagnostic> {
        let extra = self.alphabet(body).without(declared);
        if extra.0.is_empty() {
            return None;
        }
        let events = self.vocabulary.members(&extra);
        let quoted = listing(events.iter().take(6).map(|event| format!("`{event}`")), "and");
        let diagnostic =
            Diagnostic::error(Code::Alphabet, span, format!("this alphabet lacks {quoted}")).here("declared here");
        Some(match self.first_use(&extra, self.span(body)) {
            Some(used) => diagnostic.label(used, "but the process does this"),
            None => diagnostic,
        })
    }

    fn missing_pipe_end(&self, side: NodeId, channel: &str) -> Option<Diagnostic> {
        if self.alphabet(side).0.contains_key(channel) {
            return None;
        }
        let message = format!("this side of `>>` has no channel `{channel}`");
        let label = format!("a pipe joins `{PIPE_OUT}` of its left side to `{PIPE_IN}` of its right");
        Some(Diagnostic::error(Code::Alphabet, self.span(side), message).here(label))
    }

    /// `f(P)` with `f(a) = c` and `f(b) = c`. A label never gives two events one name.
    fn name_clash(&self, process: NodeId, renaming: &Renaming, span: Span) -> Option<Diagnostic> {
        let Renaming::Function(name, equations) = renaming else { return None };
        let mut images = self.images(renaming, self.alphabet(process));
        images.sort_by(|one, other| one.channel.cmp(&other.channel));
        let by_channel = images.chunk_by(|one, other| one.channel == other.channel);
        let mut pairs = by_channel.flat_map(|images| images.iter().array_combinations());
        let [one, other] = pairs.find(|[one, other]| one.values.overlaps(&other.values))?;
        let message = format!("`{name}` gives `{}` and `{}` the same name", one.original, other.original);
        let mut diagnostic = Diagnostic::error(Code::NonInjective, span, message).here("applied here");
        for (equation, ..) in equations.iter().filter(|(.., to)| to.channel == one.channel) {
            diagnostic = diagnostic.label(*equation, format!("this becomes `{}`", one.channel));
        }
        Some(diagnostic)
    }

    /// A span that shows why a channel is in a process's alphabet. For `m.c`, a use of `c` will do.
    pub fn use_of(&self, process: NodeId, channel: &str) -> Span {
        let without_labels = channel.match_indices('.').map(|(dot, _)| &channel[dot + 1..]);
        let first_use =
            |name: &str| self.first_use(&Alphabet([(name.into(), Values::default())].into()), self.span(process));
        [channel].into_iter().chain(without_labels).find_map(first_use).unwrap_or(self.span(process))
    }

    /// The first prefix on a channel of the events, preferring those within a span.
    fn first_use(&self, events: &Alphabet, within: Span) -> Option<Span> {
        let prefixes = self.nodes.iter().flat_map(|node| match &node.form {
            Form::Prefixes(prefixes) => &prefixes[..],
            _ => &[],
        });
        let uses = prefixes.filter(|prefix| events.0.contains_key(&prefix.channel)).map(|prefix| prefix.span);
        uses.min_by_key(|&span| (!within.contains(span), span))
    }
}
