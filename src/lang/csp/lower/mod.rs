//! Resolves names, and builds the processes that the checks work on.

mod declarations;
mod expressions;

use super::model::{
    Alphabet, Assertion, Claim, Event, EventSet, Exchange, Form, Model, Node, NodeId, Prefix, Program, Renaming,
    Values, Vocabulary,
};
use super::syntax;
use super::syntax::{Action, Item, Written};
use crate::base::diagnostic::{Code, Diagnostic, counted};
use crate::base::source::{Sources, Span};
use crate::engine::logic::{Sort, Term, Variable};
use crate::syntax::elaborate::Elaborated;
use crate::syntax::names::{Binding, Kind, Record};
use itertools::Itertools;
use rustc_hash::FxHashMap;
use std::rc::Rc;

/// The definition that a channel's alphabet is for, where it is declared, and its values.
type Declared = (Option<usize>, Span, Rc<Values>);

struct Definition {
    head: NodeId,
    parameters: Vec<Variable>,
}

/// One member of the set in `P \ {a, b}`.
struct Hidden {
    span: Span,
    events: Alphabet,
    process: NodeId,
}

impl Hidden {
    /// The warning, if the process has none of these events. Alphabets are known only once the program is whole.
    fn absence(&self, sources: &Sources, program: &Program) -> Option<Diagnostic> {
        let alphabet = Some(program.alphabet(self.process)).filter(|alphabet| !self.events.overlaps(alphabet))?;
        let name = sources.text(self.span);
        let members = program.vocabulary.members(alphabet);
        let known = members.iter().map(String::as_str).chain(alphabet.0.keys().map(|channel| &**channel));
        let warning = Diagnostic::warning(Code::LikelyTypo, self.span, format!("this process has no event `{name}`"));
        Some(warning.here("so hiding it does nothing").suggest(name, known))
    }
}

struct Resolver<'a> {
    sources: &'a Sources,
    record: &'a Record,
    diagnostics: Vec<Diagnostic>,
    vocabulary: Vocabulary,
    channels: FxHashMap<String, Vec<Declared>>,
    /// All that any channel carries.
    declared_values: Values,
    functions: FxHashMap<&'a str, Vec<(Span, Event, Event)>>,
    /// The number of the definition being read.
    current: Option<usize>,
    /// The variables in scope, innermost last.
    variables: Vec<(&'a str, Variable)>,
    /// The names that `mu` has bound, innermost last.
    recursions: Vec<(&'a str, NodeId)>,
    names: FxHashMap<&'a str, usize>,
    definitions: Vec<Definition>,
    nodes: Vec<Node>,
    hidden: Vec<Hidden>,
    assertions: Vec<Assertion>,
    /// The file's first process, when it has no name.
    unnamed: Option<NodeId>,
}

pub(super) fn resolve(sources: &Sources, items: &[Item]) -> Result<Program, Vec<Diagnostic>> {
    let record = Record::default();
    let mut resolver = Resolver::run(sources, items, &record, Vocabulary::default());
    // A late `RUN integer` changes what an earlier event `3` is.
    if resolver.vocabulary.has_plain_values {
        let mut vocabulary = Vocabulary::default();
        vocabulary.has_plain_values = true;
        resolver = Resolver::run(sources, items, &record, vocabulary);
    }
    let Resolver { diagnostics, vocabulary, definitions, nodes, hidden, assertions, unnamed, .. } = resolver;
    if !diagnostics.is_empty() {
        return Err(diagnostics);
    }
    let first_without_parameters = definitions.iter().find(|definition| definition.parameters.is_empty());
    let main = unnamed.or(first_without_parameters.map(|definition| definition.head));
    let mut program = Program::new(nodes, main, assertions, vocabulary)?;
    program.warnings = hidden.iter().filter_map(|member| member.absence(sources, &program)).collect();
    Ok(program)
}

/// Resolves the names only to record them.
pub(super) fn record_names(sources: &Sources, items: &[Item], record: &Record) {
    Resolver::run(sources, items, record, Vocabulary::default());
}

impl<'a> Resolver<'a> {
    fn run(sources: &'a Sources, items: &'a [Item], record: &'a Record, vocabulary: Vocabulary) -> Resolver<'a> {
        let mut resolver = Resolver {
            sources,
            record,
            diagnostics: Vec::new(),
            vocabulary,
            channels: FxHashMap::default(),
            declared_values: Values::default(),
            functions: FxHashMap::default(),
            current: None,
            variables: Vec::new(),
            recursions: Vec::new(),
            names: FxHashMap::default(),
            definitions: Vec::new(),
            nodes: Vec::new(),
            hidden: Vec::new(),
            assertions: Vec::new(),
            unnamed: None,
        };
        // Definitions may come in any order, so all are declared before any is read.
        resolver.declare_processes(items);
        resolver.declare_channels(items);
        resolver.declare_functions(items);
        let mut number = 0;
        for item in items {
            resolver.current = None;
            match item {
                Item::Main(process) => resolver.unnamed = Some(resolver.process(process)),
                Item::Process { parameters, alphabet, body, .. } => {
                    resolver.define(number, parameters, alphabet.as_ref(), body);
                    number += 1;
                }
                Item::Assertion { span, claim } => {
                    let assertion = resolver.assertion(*span, claim);
                    resolver.assertions.extend(assertion);
                }
                Item::Mapping { .. } | Item::Channels { .. } => {}
            }
        }
        resolver
    }

    fn text(&self, span: Span) -> &'a str {
        self.sources.text(span)
    }

    fn bound_variable(&self, name: &str) -> Option<Variable> {
        self.variables.iter().rfind(|(bound, _)| *bound == name).map(|(_, variable)| *variable)
    }

    fn add(&mut self, span: Span, form: Form) -> NodeId {
        self.nodes.push(Node::new(span, form));
        self.nodes.len() - 1
    }

    fn variable(&mut self, name: Span) -> Variable {
        self.record.declare(name, Kind::Variable, Binding::Local);
        Variable::fresh(Sort::Int)
    }

    /// A head whose body is filled in later, so that the body can refer to it.
    fn head(&mut self, name: Span) -> NodeId {
        self.add(name, Form::Head { body: self.nodes.len(), declared: None })
    }

    fn declare_processes(&mut self, items: &'a [Item]) {
        for item in items {
            let Item::Process { name, parameters, .. } = item else { continue };
            self.record.declare(*name, Kind::Process, Binding::Global);
            let number = self.definitions.len();
            let head = self.head(*name);
            let variables = parameters.iter().map(|&name| self.variable(name)).collect();
            self.definitions.push(Definition { head, parameters: variables });
            let first = *self.names.entry(self.sources.text(*name)).or_insert(number);
            let earlier = (first != number).then(|| (self.nodes[self.definitions[first].head].span, *name));
            let repeated = parameters
                .iter()
                .copied()
                .array_combinations()
                .map(|[one, other]| (one, other))
                .find(|&(one, other)| self.text(one) == self.text(other));
            for (first, again) in earlier.into_iter().chain(repeated) {
                let diagnostic =
                    Diagnostic::error(Code::DuplicateName, again, format!("`{}` is defined twice", self.text(again)));
                self.diagnostics.push(diagnostic.label(first, "first here").here("again here"));
            }
        }
    }

    fn definition(&mut self, name: Span) -> Option<usize> {
        self.record.mention(name, Kind::Process, Binding::Global);
        let text = self.text(name);
        let found = self.names.get(text).copied();
        if found.is_none() {
            let recursions = self.recursions.iter().map(|(name, _)| *name);
            let known = self.names.keys().copied().chain(recursions).chain(["STOP", "SKIP", "RUN", "CHAOS"]);
            self.diagnostics.push(
                Diagnostic::error(Code::UnknownProcess, name, format!("unknown process `{text}`"))
                    .here("not defined")
                    .suggest(text, known),
            );
        }
        found
    }

    fn define(
        &mut self,
        number: usize,
        parameters: &[Span],
        alphabet: Option<&syntax::Alphabet>,
        body: &syntax::Process,
    ) {
        self.current = Some(number);
        self.variables =
            parameters.iter().map(|&name| self.text(name)).zip(self.definitions[number].parameters.clone()).collect();
        self.fill(self.definitions[number].head, alphabet, body);
        self.variables.clear();
    }

    fn fill(&mut self, head: NodeId, alphabet: Option<&syntax::Alphabet>, body: &syntax::Process) {
        let declared = alphabet.map(|alphabet| (alphabet.span(), self.given(alphabet)));
        self.nodes[head].form = Form::Head { body: self.process(body), declared };
    }

    fn recursion(&self, name: Span) -> Option<NodeId> {
        let &(_, head) = self.recursions.iter().rfind(|(bound, _)| *bound == self.text(name))?;
        self.record.mention(name, Kind::Process, Binding::Local);
        Some(head)
    }

    fn given(&mut self, alphabet: &syntax::Alphabet) -> EventSet {
        let listed = match *alphabet {
            syntax::Alphabet::Listed(_, ref members) => self.events(members),
            syntax::Alphabet::Of(name) => {
                let head =
                    self.recursion(name).or_else(|| self.definition(name).map(|number| self.definitions[number].head));
                return head.map_or(EventSet::Listed(Alphabet::default()), EventSet::Of);
            }
            syntax::Alphabet::Integer(_) | syntax::Alphabet::Text(_) => {
                self.vocabulary.has_plain_values = true;
                let has_integers = matches!(alphabet, syntax::Alphabet::Integer(_));
                Alphabet([("".into(), Values { has_integers, has_strings: !has_integers, ..Values::default() })].into())
            }
        };
        EventSet::Listed(listed)
    }

    fn process(&mut self, process: &syntax::Process) -> NodeId {
        let form = match &*process.form {
            syntax::Form::Constant(constant, alphabet) => Form::Constant(*constant, self.given(alphabet)),
            syntax::Form::Prefixes(prefixes) => {
                Form::Prefixes(prefixes.iter().map(|prefix| self.prefix(prefix)).collect())
            }
            syntax::Form::Call(name, arguments) => self.call(process.span, *name, arguments),
            syntax::Form::If(condition, yes, no) => {
                Form::If(self.condition(condition), self.process(yes), self.process(no))
            }
            syntax::Form::Joined(junction, left, right) => {
                Form::Joined(*junction, self.process(left), self.process(right))
            }
            syntax::Form::Hide(inner, syntax::Alphabet::Listed(_, members)) => {
                let process = self.process(inner);
                let mut all = Alphabet::default();
                for &span in members {
                    let events = self.hidden_events(span);
                    all.include(&events);
                    self.hidden.push(Hidden { span, events, process });
                }
                Form::Hide(process, EventSet::Listed(all))
            }
            syntax::Form::Hide(inner, alphabet) => Form::Hide(self.process(inner), self.given(alphabet)),
            syntax::Form::Label(label, inner) => {
                self.record_event(*label, false);
                let name = self.identifier(*label);
                self.refuse_variables(*label, &name);
                Form::Rename(self.process(inner), Renaming::Label(name))
            }
            syntax::Form::Apply(function, inner) => {
                let renaming = self.function(*function);
                Form::Rename(self.process(inner), renaming)
            }
            syntax::Form::Recursion(name, alphabet, body) => {
                self.record.declare(*name, Kind::Process, Binding::Local);
                let head = self.head(*name);
                self.recursions.push((self.text(*name), head));
                self.fill(head, alphabet.as_ref(), body);
                self.recursions.pop();
                Form::Call { head, bindings: Vec::new() }
            }
        };
        self.add(process.span, form)
    }

    fn function(&mut self, span: Span) -> Renaming {
        self.record_event(span, false);
        let name = self.text(span);
        if !self.functions.contains_key(name) {
            let error = Diagnostic::error(Code::UnknownProcess, span, format!("unknown function `{name}`"))
                .here("not defined")
                .help(format!("define it by equations such as `{name}(a) = b`"));
            self.diagnostics.push(error.suggest(name, self.functions.keys().copied()));
        }
        Renaming::Function(name.into(), self.functions.get(name).cloned().unwrap_or_default())
    }

    fn call(&mut self, span: Span, name: Span, arguments: &[syntax::Expression]) -> Form {
        let (head, parameters) = match self.recursion(name) {
            Some(head) => (head, Vec::new()),
            None => match self.definition(name) {
                Some(number) => (self.definitions[number].head, self.definitions[number].parameters.clone()),
                None => return Form::Prefixes(Vec::new()),
            },
        };
        if parameters.len() != arguments.len() {
            let wanted = counted(parameters.len(), "argument");
            let given = counted(arguments.len(), "argument");
            let diagnostic =
                Diagnostic::error(Code::WrongArguments, span, format!("`{}` takes {wanted}", self.text(name)));
            self.diagnostics.push(diagnostic.here(given).label(self.nodes[head].span, wanted));
        }
        let bindings =
            parameters.into_iter().zip(arguments).map(|(parameter, argument)| (parameter, self.value(argument)));
        Form::Call { head, bindings: bindings.collect() }
    }

    fn prefix(&mut self, prefix: &syntax::Prefix) -> Prefix {
        let name = self.identifier(prefix.event);
        let outer = self.variables.len();
        // `c.x` is `c!x` if `x` is a variable.
        let dotted =
            name.rsplit_once('.').and_then(|(channel, last)| Some((channel, self.bound_variable(last)?.term())));
        if self.record.is_on()
            && dotted.is_some()
            && let Some(variable) = self.name_parts(prefix.event).last()
        {
            self.record.mention(variable, Kind::Variable, Binding::Local);
        }
        self.record_event(prefix.event, false);
        let (channel, exchange, values): (Rc<str>, _, _) = match (&prefix.action, dotted) {
            (Action::Input(variable), _) => {
                let made = self.variable(*variable);
                self.variables.push((self.text(*variable), made));
                (name.as_str().into(), Exchange::Input(made), self.channel(prefix.event, &name))
            }
            (Action::Output(value), _) => {
                (name.as_str().into(), Exchange::Output(self.value(value)), self.channel(prefix.event, &name))
            }
            (Action::Bare, Some((channel, value))) => {
                (channel.into(), Exchange::Output(Elaborated::from(value)), self.channel(prefix.event, channel))
            }
            (Action::Bare, None) => self.constant_event(prefix.event, &name),
        };
        if !matches!(exchange, Exchange::Bare) && channel.contains('.') {
            self.refuse_variables(prefix.event, &channel);
        }
        let assertion = prefix.assertion.as_ref().map(|(span, condition)| (*span, self.condition(condition)));
        let next = self.process(&prefix.next);
        self.variables.truncate(outer);
        Prefix { span: prefix.span, channel, exchange, values, assertion, next }
    }

    /// An event such as `a` or `c.3`: its channel, the value that it sends, and the values that the channel carries.
    fn constant_event(&mut self, span: Span, name: &str) -> (Rc<str>, Exchange, Rc<Values>) {
        self.refuse_variables(span, name);
        let Event { channel, value } = self.vocabulary.event(name);
        let declared = self.channel_values(&channel).filter(|_| value.is_some());
        if value.is_none() && self.channels.contains_key(name) {
            let error = Diagnostic::error(Code::Alphabet, span, format!("`{name}` is a channel"));
            let help = format!("write `{name}?x` to take a value, or `{name}!…` to send one");
            self.diagnostics.push(error.here("but this carries no value").help(help));
        }
        let values = declared.unwrap_or_else(|| Rc::new(Values::only(value.clone())));
        let exchange = value.map_or(Exchange::Bare, |value| Exchange::Output(Elaborated::from(Term::integer(value))));
        (channel, exchange, values)
    }

    fn assertion(&mut self, span: Span, written: &Written) -> Option<Assertion> {
        let (claim, specification, process) = match written {
            Written::Refinement(claim, specification, process) => (*claim, Some(self.process(specification)), process),
            Written::Property { process, words, model } => {
                let at = words[0].to(model.unwrap_or(words[words.len() - 1]));
                let phrase = words.iter().map(|&word| self.text(word)).join(" ");
                let model = match model.map(|model| self.text(model)) {
                    None | Some("FD") => Some(Model::Divergences),
                    Some("F") => Some(Model::Failures),
                    Some(_) => None,
                };
                let claim = match (phrase.as_str(), model) {
                    ("deadlock free", Some(model)) => Claim::DeadlockFree(model),
                    ("divergence free" | "livelock free", Some(_)) => Claim::DivergenceFree,
                    ("deterministic", Some(model)) => Claim::Deterministic(model),
                    _ => {
                        let diagnostic = Diagnostic::error(Code::Syntax, at, "unknown property")
                            .here("not a property that can be asserted");
                        self.diagnostics.push(diagnostic.help(
                            "write `deadlock free`, `divergence free` or `deterministic`, then perhaps `[F]` or `[FD]`",
                        ));
                        return None;
                    }
                };
                (claim, None, process)
            }
        };
        Some(Assertion { span, claim, specification, process: self.process(process) })
    }
}
