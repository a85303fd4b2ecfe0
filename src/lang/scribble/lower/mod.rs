//! Resolves the names in a protocol and builds its flow.
//!
//! Calls are inlined. A protocol is instantiated once for each list of arguments and each continuation, which is the
//! node that the call returns to. So calls with the same continuation share an instance, and a recursive call in tail
//! position, such as `do P(B, A);` at the end of `P`, closes a loop after finitely many instances.

mod calls;
mod declarations;
mod formulas;
mod jumps;
mod keys;
mod messages;
mod names;
mod printing;
pub mod program;
mod races;
mod refinements;
mod roles;
mod spawns;
mod types;
pub mod typing;
mod typos;
mod variables;
mod wire_names;

use super::MOST_DIAGNOSTICS;
use super::model::declarations::{Globals, top_level_binding};
use super::model::{Action, Branch, Flow, FlowId, Layout, NameId, Protocol, RoleId, Thread, ThreadId};
use super::syntax::{Block, Kind, Path, Statement};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::base::limits::{Exceeded, PROTOCOL_SIZE};
use crate::base::source::Span;
use crate::syntax::names::{Binding, Kind as NameKind, Record};
use indexmap::{IndexMap, IndexSet};
use jumps::Target;
use program::{Definition, Lookup, Program, table};
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cell::RefCell;
use std::rc::Rc;
use types::{Argument, Parameters, Types, named_opaque};

pub struct Lowered {
    /// `None` after a fault that leaves the behaviour unclear.
    pub protocol: Option<Protocol>,
    pub diagnostics: Vec<Diagnostic>,
    /// The definitions that it is made of.
    pub definitions: Vec<usize>,
}

/// A protocol with its arguments and its continuation.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Instance {
    definition: usize,
    roles: Rc<[RoleId]>,
    arguments: Vec<Argument>,
    after: FlowId,
    thread: ThreadId,
    /// Whether it is spawned, or is called by one that is.
    is_in_copy: bool,
}

/// The names in force within one instance.
struct Frame<'a> {
    instance: Instance,
    definition: &'a Definition<'a>,
    roles: FxHashMap<&'a str, (Span, RoleId)>,
    parameters: Parameters<'a>,
    /// `None` while the type of a `let` is being inferred.
    names: RefCell<FxHashMap<&'a str, Option<NameId>>>,
}

/// What surrounds a statement.
#[derive(Clone, Copy)]
struct Context<'a, 'outer> {
    frame: &'outer Frame<'a>,
    loops: Option<&'outer Enclosing<'a, 'outer>>,
    thread: ThreadId,
    /// Whether nothing more happens in this protocol afterwards.
    is_last: bool,
}

struct Enclosing<'a, 'outer> {
    name: &'a str,
    target: Target,
    thread: ThreadId,
    outer: Option<&'outer Enclosing<'a, 'outer>>,
}

struct Lowerer<'a> {
    program: &'a Program<'a>,
    record: &'a Record,
    layout: Layout<'a>,
    follows_calls: bool,
    /// Whether a `spawn` gives all of its callee, and not only the first message.
    builds_copies: bool,
    protocol: Protocol,
    actions: IndexSet<Action, FxBuildHasher>,
    instances: IndexMap<Instance, (Rc<Frame<'a>>, Rc<Target>), FxBuildHasher>,
    /// The definitions that are spawned, which have no entry in `instances`.
    spawned: Vec<usize>,
    /// The variables whose types are at fault. Each use repeats the fault, so as not to report another.
    untyped: FxHashMap<NameId, Diagnostic>,
    diagnostics: Vec<Diagnostic>,
    is_broken: bool,
    /// Whether `crash` is a role's failure, and not an ordinary label.
    allows_crashes: bool,
    /// The `interruptible` blocks, each before those around it.
    interruptible: Vec<races::Interruptible>,
}

/// With no layout, only the protocol's own names and types are checked, and calls are not followed.
pub fn lower(program: &Program, definition: usize, layout: Option<Layout>) -> Lowered {
    lower_recording(program, definition, layout, false, &Record::default())
}

/// The same with the copies that it spawns.
pub fn lower_with_copies(program: &Program, definition: usize, layout: Layout) -> Lowered {
    lower_recording(program, definition, Some(layout), true, &Record::default())
}

/// Resolves the names of each protocol in the main file, only to record them.
pub fn record_names(program: &Program, record: &Record) {
    for (name, _) in program.modules[0].externals.values() {
        record.declare(*name, NameKind::Type, Binding::Global);
    }
    declarations::declare(program, record, &mut Vec::new());
    for (number, _) in program.main_definitions() {
        lower_recording(program, number, None, false, record);
    }
}

fn lower_recording<'a>(
    program: &'a Program<'a>,
    definition: usize,
    layout: Option<Layout>,
    builds_copies: bool,
    record: &'a Record,
) -> Lowered {
    let sources = program.sources;
    let syntax = program.definitions[definition].syntax;
    let roles = syntax.roles.iter().map(|&role| sources.text(role).into()).collect();
    let mut lowerer = Lowerer {
        program,
        record,
        layout: layout.unwrap_or(Layout::InSequenceExcept(&[])),
        follows_calls: layout.is_some(),
        builds_copies,
        protocol: Protocol::new(
            sources.text(syntax.name).into(),
            syntax.name,
            syntax.is_explicit,
            roles,
            program.declarations.clone(),
        ),
        actions: IndexSet::default(),
        instances: IndexMap::default(),
        spawned: Vec::new(),
        untyped: FxHashMap::default(),
        diagnostics: Vec::new(),
        is_broken: false,
        allows_crashes: false,
        interruptible: Vec::new(),
    };
    lowerer.qualify_roles(&program.definitions[definition]);
    let is_own = |role: &String| syntax.local_role.is_some_and(|own| sources.text(own) == role);
    lowerer.protocol.local_role = lowerer.protocol.roles.position(is_own);
    // At the top, each parameter stands for a type or a message of its own.
    let placeholder = |&(kind, name): &(Kind, Span)| match (kind, sources.text(name)) {
        (Kind::Type, name) => Argument::Type(named_opaque(name)),
        (Kind::Signature, name) => Argument::Signature(name.into(), Vec::new()),
    };
    let roles = lowerer.protocol.roles.indices().collect();
    let arguments = syntax.parameters.iter().map(placeholder).collect();
    let after = lowerer.protocol.flow.push(Flow::End);
    let top = Instance { definition, roles, arguments, after, thread: ThreadId::new(0), is_in_copy: false };
    lowerer.protocol.start = lowerer.start(top);
    lowerer.actions.reserve(syntax.body.statements.len());
    lowerer.bodies();
    lowerer.open_interrupts();
    let Lowerer { mut protocol, actions, instances, spawned, mut diagnostics, mut is_broken, .. } = lowerer;
    protocol.actions = actions.into_iter().collect();
    refinements::identify_refined_messages(&mut protocol);
    diagnostics.extend(roles::plain_crashes(&protocol));
    let mut confusable = wire_names::separate_by_wire_names(&mut protocol);
    if !is_broken && confusable.is_empty() {
        confusable = keys::assign_keys(&mut protocol);
    }
    is_broken |= !confusable.is_empty();
    diagnostics.extend(confusable);
    let spawned = spawned.into_iter().filter(|_| builds_copies);
    let definitions = instances.keys().map(|instance| instance.definition).chain(spawned).collect();
    Lowered { protocol: (!is_broken).then_some(protocol), diagnostics, definitions }
}

impl<'a> Lowerer<'a> {
    fn text(&self, span: Span) -> &'a str {
        self.program.sources.text(span)
    }

    fn globals(&self, frame: &Frame<'a>) -> Globals<'a> {
        Globals { declarations: &self.program.declarations, module: frame.definition.module, record: self.record }
    }

    fn types<'frame>(&self, frame: &'frame Frame<'a>) -> Types<'frame> {
        Types { program: self.program, globals: self.globals(frame), parameters: Some(&frame.parameters) }
    }

    /// Reports a fault after which the protocol's behaviour is not checked.
    fn fail(&mut self, diagnostic: Diagnostic) {
        self.is_broken = true;
        self.diagnostics.push(diagnostic);
    }

    fn or_fail<T>(&mut self, lookup: Lookup<T>) -> Option<T> {
        lookup.map_err(|diagnostic| self.fail(*diagnostic)).ok()
    }

    /// Records that the path names the protocol that was `found`.
    fn mention_protocol(&self, path: &Path, found: Lookup<usize>) -> Lookup<usize> {
        let number = found?;
        let declaration = self.program.definitions[number].syntax.name;
        self.record.mention(path.last, NameKind::Protocol, top_level_binding(declaration));
        Ok(number)
    }

    /// Builds the body of each instance. Doing so can add instances to the list.
    fn bodies(&mut self) {
        let mut next = 0;
        while let Some((frame, target)) = self.instances.get_index(next).map(|(_, made)| made.clone()) {
            let syntax = frame.definition.syntax;
            let instance = &frame.instance;
            let body = self.block(
                &syntax.body,
                Context { frame: &frame, loops: None, thread: instance.thread, is_last: true },
                instance.after,
            );
            self.protocol.flow[target.head] = Flow::Head { body, after: instance.after, span: syntax.name };
            let size = self.protocol.flow.len() + 4 * self.instances.len();
            if let Err(exceeded) = Exceeded::unless_within(size, PROTOCOL_SIZE, "statements once calls are inlined") {
                return self.fail(exceeded.at(self.protocol.span));
            }
            next = if self.follows_calls { next + 1 } else { usize::MAX };
        }
    }

    fn instance(&mut self, instance: Instance) -> (Rc<Frame<'a>>, Rc<Target>) {
        if let Some(made) = self.instances.get(&instance) {
            return made.clone();
        }
        let sources = self.program.sources;
        let definition = &self.program.definitions[instance.definition];
        let syntax = definition.syntax;
        self.record.declare(syntax.name, NameKind::Protocol, Binding::Global);
        let roles = syntax.roles.iter().zip(instance.roles.iter()).map(|(&name, &role)| {
            self.record.declare(name, NameKind::Role, Binding::Local);
            (sources.text(name), name, role)
        });
        let parameters = syntax.parameters.iter().zip(&instance.arguments).map(|(&(_, name), argument)| {
            self.record.declare(name, NameKind::Type, Binding::Local);
            (sources.text(name), name, argument.clone())
        });
        let mut duplicates = Vec::new();
        let mut roles = table(sources, "a role", roles, &mut duplicates);
        let parameters = table(sources, "a parameter", parameters, &mut duplicates);
        for &(full_name, alias) in syntax.aliases.iter().filter(|(_, alias)| syntax.roles.contains(alias)) {
            self.record.declare(full_name, NameKind::Role, Binding::Local);
            let (_, role) = roles[sources.text(alias)];
            roles.entry(sources.text(full_name)).or_insert((full_name, role));
        }
        duplicates.into_iter().for_each(|duplicate| self.fail(duplicate));
        let frame =
            Rc::new(Frame { instance: instance.clone(), definition, roles, parameters, names: Default::default() });
        if let Some(own) = syntax.local_role.filter(|own| !syntax.roles.contains(own)) {
            self.record.mention(own, NameKind::Role, Binding::Local);
            self.role(&frame, own);
        }
        let target = Rc::new(self.protocol_target(&frame));
        self.instances.entry(instance).or_insert((frame, target)).clone()
    }

    fn role(&mut self, frame: &Frame<'a>, name: Span) -> Option<RoleId> {
        // Where a local protocol leaves its role out, the name is the one in its header.
        if Some(name) != frame.definition.syntax.local_role {
            self.record.mention(name, NameKind::Role, Binding::Local);
        }
        let text = self.text(name);
        let found = frame.roles.get(text).map(|&(_, role)| role);
        if found.is_none() {
            let protocol = self.text(frame.definition.syntax.name);
            let diagnostic = Diagnostic::error(Code::UnknownRole, name, format!("unknown role `{text}`"))
                .here(format!("not a role of `{protocol}`"));
            self.fail(
                diagnostic
                    .help(format!("add `role {text}` to the header of `{protocol}`"))
                    .suggest(text, frame.roles.keys().copied()),
            );
        }
        found
    }

    /// Builds backwards, so that each statement knows what follows it.
    fn block(&mut self, block: &'a Block, mut context: Context<'a, '_>, mut next: FlowId) -> FlowId {
        for statement in block.statements.iter().rev() {
            if self.diagnostics.len() > MOST_DIAGNOSTICS && self.is_broken && !self.record.is_on() {
                break;
            }
            match (self.statement(statement, context, next), statement) {
                (Some(first), _) => next = first,
                // These give up at their first error, and leave the rest of their names unresolved.
                (None, Statement::Message(message)) => self.record.skip(message.extent()),
                (None, Statement::Call(call)) => self.record.skip(call.extent()),
                (None, Statement::Continue { span, .. }) => self.record.skip(*span),
                (None, Statement::Let(named)) => self.record.skip(named.span),
                (None, _) => {}
            }
            context.is_last = context.is_last && !self.program.has_effect(context.frame.definition, statement);
        }
        next
    }

    fn statement(&mut self, statement: &'a Statement, context: Context<'a, '_>, next: FlowId) -> Option<FlowId> {
        match statement {
            Statement::Message(message) => self.message(message, context, next),
            Statement::Loop(repeated) => Some(self.rec(repeated, context, next)),
            Statement::Continue { span, name, values } => self.continue_loop(*span, *name, values, context),
            Statement::Let(named) => self.name_value(named, context, next),
            Statement::Call(call) => self.call(call, context, next),
            Statement::Parallel { head, blocks } => Some(self.parallel(*head, blocks, context, next)),
            Statement::Choice { head, role, branches } => Some(self.choice(*head, *role, branches, context, next)),
            Statement::Race { head, role, blocks } => self.race(*head, *role, blocks, context, next),
            Statement::Interruptible { head, body, interrupts } => {
                self.interruptible(*head, body, interrupts, context, next)
            }
        }
    }

    fn choice(
        &mut self,
        head: Span,
        role: Span,
        branches: &'a [Block],
        context: Context<'a, '_>,
        next: FlowId,
    ) -> FlowId {
        let chooser = self.role(context.frame, role).unwrap_or(RoleId::new(0));
        let open = |block: &'a Block| {
            let roles = context.frame.instance.roles.clone();
            let has_siblings = branches.len() > 1;
            let is_named = head.contains(role);
            let branch = Branch { choice: head, chooser, is_named, block: block.span, has_siblings, roles };
            (self.protocol.branches.push(branch), self.block(block, context, next))
        };
        let branches = branches.iter().map(open).collect();
        self.protocol.flow.push(Flow::Choice(branches))
    }

    fn parallel(&mut self, span: Span, blocks: &'a [Block], context: Context<'a, '_>, after: FlowId) -> FlowId {
        let first_sibling = self.protocol.threads.next_idx();
        let (interleaved, mut in_sequence): (Vec<usize>, Vec<usize>) =
            (0..blocks.len()).partition(|&number| match self.layout {
                Layout::Interleaved => true,
                Layout::InSequenceExcept(exceptions) => exceptions.contains(&(span, number)),
                Layout::InSequenceEndingWith(_) => false,
            });
        for number in 0..blocks.len() {
            let is_in_sequence = in_sequence.len() > 1 && in_sequence.binary_search(&number).is_ok();
            self.protocol.threads.push(Some(Thread { parent: context.thread, first_sibling, span, is_in_sequence }));
        }
        in_sequence
            .sort_by_key(|&number| matches!(self.layout, Layout::InSequenceEndingWith(last) if last == (span, number)));
        let within = |number: usize| Context { thread: first_sibling + number, is_last: false, ..context };
        let end = if interleaved.is_empty() { after } else { self.protocol.flow.push(Flow::Join(after)) };
        let sequence =
            in_sequence.iter().rev().fold(end, |next, &number| self.block(&blocks[number], within(number), next));
        if interleaved.is_empty() {
            return sequence;
        }
        let starts = interleaved.iter().map(|&number| self.block(&blocks[number], within(number), end));
        let blocks = starts.chain((!in_sequence.is_empty()).then_some(sequence)).collect();
        self.protocol.flow.push(Flow::Split { blocks, after })
    }
}
