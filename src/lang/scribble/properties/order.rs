//! Which formulas cannot tell the order in which messages are written from those in which they are sent.
//!
//! This is a partial-order reduction: the written run stands for all its reorderings. A formula asks for some
//! messages to come before others. If none of those can be overtaken in that way, the written run satisfies
//! the formula whenever a reordering does. For example, `!ship U pay` asks for a `pay` with no `ship` before
//! it. If `pay` cannot overtake `ship`, then any `ship` that is written first is also sent first.
//!
//! Values need the same care. A *setter* is a message that gives a value to a name that the question reads.
//! If setters keep their order among each other and among the messages that the question names, then each named
//! message sees the same values in every order, and the values go through the same sequence.
//!
//! Concurrent blocks give a choice of written runs, and one interleaving must meet all these demands at once.
//! It can meet a single demand, by putting one message as early or as late as its block allows. It can also copy
//! the real order of any set of messages of which none overtakes another, as the two orders then form no cycle.
//!
//! Blocks may also be laid out in sequence, to keep the graph small. Their messages then count as overtaking each
//! other.
//!
//! Every test here is sufficient and not necessary: false means only that the argument does not apply.

use super::observe::restored_names;
use super::overtaking::{can_pass, parties};
use super::{Subject, blocks};
use crate::engine::graph::{cycles, reachable};
use crate::engine::logic::{Term, Variable};
use crate::engine::temporal::formula::{Formula, FormulaId, Formulas, Level};
use crate::lang::scribble::model::graph::{Edge, EdgeId, Graph, NodeId, Passage};
use crate::lang::scribble::model::{ActionId, Block, Item, NameId, RoleId, ThreadId};
use fixedbitset::FixedBitSet;
use itertools::Itertools;
use rustc_hash::FxHashSet;

/// A set of actions, by their numbers.
type Actions = FixedBitSet;

/// The demand that no message of `later` overtakes one of `earlier`.
struct Precedence {
    earlier: Actions,
    later: Actions,
}

/// What must be kept of a run's order for a path formula to stay true.
#[derive(Default)]
struct Demands {
    precedences: Vec<Precedence>,
    /// Whether it matters which values an unnamed message sees.
    reads_every_position: bool,
}

pub struct Order<'a> {
    subject: Subject<'a>,
    pub formulas: Formulas,
    /// The declarations whose values the question reads.
    read_names: FxHashSet<NameId>,
    /// The messages that the question names.
    named: Actions,
    setters: Actions,
}

/// The messages of these edges. An edge with no message shows with the first message after it.
fn next_actions(graph: &Graph, edges: impl Iterator<Item = EdgeId>) -> impl Iterator<Item = usize> {
    let onward = |&edge: &EdgeId| {
        let edge = &graph.edges[edge];
        if edge.action().is_none() { graph.leaving(edge.to) } else { 0..0 }
    };
    reachable(edges, onward).into_iter().filter_map(|edge| graph.edges[edge].action()).map(ActionId::index)
}

/// The messages that give a value to one of the names.
fn setters(Subject { protocol, graph, .. }: Subject, is_read: impl Fn(&NameId) -> bool) -> Actions {
    let sets_a_value = |&edge: &EdgeId| {
        let edge = &graph.edges[edge];
        let mut updates = edge.jumps().flat_map(|jump| &protocol.jumps[jump].updates);
        let mut items = edge.messages().flat_map(|message| &protocol.messages[message].items);
        updates.any(|update| is_read(&update.name))
            || restored_names(protocol, edge).any(|name| is_read(&name))
            || items.any(|item| matches!(item, Item::Declared(name) if is_read(name)))
    };
    let mut setters = Actions::with_capacity(protocol.actions.len());
    setters.extend(next_actions(graph, (0..graph.edges.len()).filter(sets_a_value)));
    setters
}

impl<'a> Order<'a> {
    /// `formulas` are those of the subject's question, perhaps with more added.
    pub fn new(subject: Subject<'a>, formulas: Formulas) -> Order<'a> {
        let Subject { protocol, question, watched, .. } = subject;
        let read: FxHashSet<Variable> = question.atoms.iter().flat_map(Term::variables).collect();
        let mut read_names = FxHashSet::default();
        for name in &watched.values {
            if read.contains(&name.is_set) || name.parts.iter().any(|part| read.contains(part)) {
                read_names.extend(name.names.iter().copied());
            }
        }
        let mut named = Actions::with_capacity(protocol.actions.len());
        for (_, actions) in watched.events.iter().filter(|(variable, _)| read.contains(variable)) {
            named.extend(actions.iter().map(|action| action.index()));
        }
        let setters = setters(subject, |name| read_names.contains(name));
        Order { subject, formulas, read_names, named, setters }
    }

    fn actions_where(&self, is_member: impl Fn(ActionId) -> bool) -> Actions {
        let all = &self.subject.protocol.actions;
        let mut actions = Actions::with_capacity(all.len());
        actions.extend(all.indices().filter(|&action| is_member(action)).map(ActionId::index));
        actions
    }

    fn all_actions(&self) -> Actions {
        self.actions_where(|_| true)
    }

    /// Whether a message of `later` can be sent before one of `earlier` that is written first.
    fn can_overtake(&self, earlier: &Actions, later: &Actions) -> bool {
        let protocol = self.subject.protocol;
        let are_in_sequence = protocol.has_blocks_in_sequence()
            && self.thread_pairs(earlier, later).any(|(one, other)| protocol.are_in_sequence(one, other));
        are_in_sequence || self.can_overtake_outside_blocks(earlier, later)
    }

    /// The same, leaving out pairs of messages in concurrent blocks.
    fn can_overtake_outside_blocks(&self, earlier: &Actions, later: &Actions) -> bool {
        let Subject { protocol, graph, .. } = self.subject;
        let may_repeat = blocks::may_repeat(protocol, graph);
        let held_back = |edge: &Edge| {
            edge.action().filter(|action| earlier.contains(action.index()))?;
            let block = if may_repeat { blocks::open_block(protocol, graph, edge) } else { edge.thread(protocol) };
            Some((edge.to, parties(protocol, [edge]), block))
        };
        can_pass(protocol, graph, graph.edges.iter().filter_map(held_back), |action| later.contains(action.index()))
    }

    pub fn has_overtaking(&self) -> bool {
        let all = self.all_actions();
        if self.is_sequence_unseen() {
            self.can_overtake_outside_blocks(&all, &all)
        } else {
            self.can_overtake(&all, &all)
        }
    }

    /// Whether the blocks in sequence decide nothing, and the question sees none of their messages. They are then just
    /// so many steps that look alike, one of which is always possible, so every order of them is bisimilar.
    fn is_sequence_unseen(&self) -> bool {
        let protocol = self.subject.protocol;
        let is_in_sequence = |thread| protocol.enclosing(thread).any(|(_, block)| block.is_in_sequence);
        protocol.has_blocks_in_sequence()
            && !self.subject.graph.edges.iter().any(|edge| edge.closes_loop() && is_in_sequence(edge.thread(protocol)))
            && !self.threads(&(&self.named | &self.decisions())).into_iter().any(is_in_sequence)
    }

    /// Whether a role can send what comes after a loop while others are still going round it.
    pub fn can_pass_a_loop(&self) -> bool {
        let Subject { protocol, graph, .. } = self.subject;
        graph.edges.iter().any(Edge::closes_loop) && protocol.roles.indices().any(|role| self.passes_a_loop(role))
    }

    fn passes_a_loop(&self, role: RoleId) -> bool {
        let Subject { protocol, graph, .. } = self.subject;
        let unseen =
            |node: NodeId| graph.edges_from(node).iter().filter(move |edge| edge.is_hidden_from(protocol, role));
        let successors = |node: NodeId| unseen(node).map(|edge| edge.to);
        // A loop in an abandoned branch ends, as its roles are told to leave it.
        let mut loops = cycles(graph.nodes(), successors).into_iter().filter(|nodes| !graph.is_abandoned(nodes[0]));
        loops.any(|nodes| {
            let members: FxHashSet<NodeId> = nodes.iter().copied().collect();
            let looping = nodes.iter().flat_map(|&node| unseen(node)).filter(|edge| members.contains(&edge.to));
            let looping: FxHashSet<ThreadId> = looping.map(|edge| edge.thread(protocol)).collect();
            // A send in another block of a `par` is beside the loop, not after it.
            let is_after =
                |edge: &Edge| looping.iter().any(|&block| !protocol.are_concurrent(block, edge.thread(protocol)));
            let later = reachable(nodes, |&node| successors(node));
            let mut edges = later.into_iter().flat_map(|node| graph.edges_from(node));
            edges.any(|edge| edge.sender(protocol) == Some(role) && is_after(edge))
        })
    }

    /// Whether each value that the question reads can be delayed with its message. A loop variable has no message.
    pub fn can_delay_values(&self) -> bool {
        let mut updates = self.subject.protocol.jumps.iter().flat_map(|jump| &jump.updates);
        !updates.any(|update| self.read_names.contains(&update.name))
    }

    /// Whether the formula and the `fairness` lines see only if the run is over, and not after how many messages.
    pub fn sees_only_the_end(&self) -> bool {
        let Subject { question, watched, .. } = self.subject;
        let is_about_messages = |variable| variable != watched.ended && variable != watched.stuck;
        let mut seen = self.formulas.atoms().chain(question.justice.iter().copied());
        self.formulas.count_of_next() == 0
            && !seen.any(|atom| question.atoms[atom].mentions(is_about_messages))
            // A norm may still read values.
            && self.preserves_values()
    }

    fn names_an_event(&self, term: &Term) -> bool {
        term.mentions(|variable| self.subject.watched.events.iter().any(|(event, _)| *event == variable))
    }

    /// Whether the term still depends on values just after a message that it does not name.
    /// `x = 1` and `!a & x = 1` do, and `a & x = 1` does not.
    fn reads_values_anywhere(&self, term: &Term) -> bool {
        term.with(&self.subject.watched.after(None, false, false)).value().is_none()
    }

    /// The demands under which each message that matters sees the same values in every order.
    fn value_precedences(&self, reads_every_position: bool) -> Vec<Precedence> {
        if self.setters.is_clear() {
            return Vec::new();
        }
        // An atom about values alone sees only the sequence that they go through. But a norm judges each message.
        let question = self.subject.question;
        let judges_unnamed = |(number, atom): (usize, &Term)| {
            (self.names_an_event(atom) || question.norm == Some(number)) && self.reads_values_anywhere(atom)
        };
        // If only named messages see values, the setters of two different names may come in either order.
        let is_read_only_at_named =
            !reads_every_position && !question.atoms.iter().any(|atom| self.reads_values_anywhere(atom));
        if is_read_only_at_named && self.subject.protocol.has_blocks_in_sequence() {
            let read = self.subject.watched.values.iter().filter(|value| self.read_names.contains(&value.names[0]));
            let of_one_name = read.map(|value| setters(self.subject, |name| value.names.contains(name)));
            let pairs = [(self.setters.clone(), self.named.clone()), (self.named.clone(), self.setters.clone())];
            let pairs = pairs.into_iter().chain(of_one_name.map(|setters| (setters.clone(), setters)));
            return pairs.map(|(earlier, later)| Precedence { earlier, later }).collect();
        }
        let readers = match reads_every_position || question.atoms.iter().enumerate().any(judges_unnamed) {
            true => self.all_actions(),
            false => &self.named | &self.setters,
        };
        vec![
            Precedence { earlier: self.setters.clone(), later: readers.clone() },
            Precedence { earlier: readers, later: self.setters.clone() },
        ]
    }

    /// Whether each real run has a written one in which every message that matters sees the same values.
    pub fn preserves_values(&self) -> bool {
        let precedences = self.value_precedences(false);
        self.are_kept(&precedences) && self.fit_one_interleaving(&precedences)
    }

    fn are_kept(&self, precedences: &[Precedence]) -> bool {
        precedences.iter().all(|precedence| !self.can_overtake(&precedence.earlier, &precedence.later))
    }

    fn has_forks(&self) -> bool {
        self.subject.graph.edges.iter().any(|edge| matches!(edge.passage, Passage::Parting { .. }))
    }

    /// Whether the interleaving can decide which of the two sides comes first.
    fn is_concurrent(&self, precedence: &Precedence) -> bool {
        let protocol = self.subject.protocol;
        let mut pairs = self.thread_pairs(&precedence.earlier, &precedence.later);
        self.has_forks() || pairs.any(|(earlier, later)| protocol.are_concurrent(earlier, later))
    }

    /// The threads that have one of these actions.
    fn threads(&self, actions: &Actions) -> Vec<ThreadId> {
        let messages = self.subject.protocol.messages.iter().filter(|message| actions.contains(message.action.index()));
        messages.map(|message| message.thread).unique().collect()
    }

    fn thread_pairs(&self, left: &Actions, right: &Actions) -> impl Iterator<Item = (ThreadId, ThreadId)> + use<> {
        self.threads(left).into_iter().cartesian_product(self.threads(right))
    }

    /// The blocks with a message that the question names or reads a value of.
    pub fn visible_blocks(&self) -> Vec<Block> {
        let around = self
            .threads(&(&self.named | &self.setters))
            .into_iter()
            .flat_map(|thread| self.subject.protocol.enclosing(thread));
        around.map(|(id, block)| (block.span, id.index() - block.first_sibling.index())).sorted().dedup().collect()
    }

    /// Whether one interleaving of concurrent blocks can meet all the demands.
    fn fit_one_interleaving(&self, precedences: &[Precedence]) -> bool {
        let concurrent = precedences.iter().filter(|precedence| self.is_concurrent(precedence)).collect_vec();
        if concurrent.len() <= 1 {
            return true;
        }
        let mut involved = Actions::new();
        for precedence in concurrent {
            involved.union_with(&precedence.earlier);
            involved.union_with(&precedence.later);
        }
        !self.can_overtake(&involved, &involved)
    }

    /// Whether some written run satisfies the path formula whenever a reordering of one does.
    pub fn preserves_path(&self, path: FormulaId) -> bool {
        self.sees_only_the_end() || self.preserves_signed(path, true)
    }

    fn preserves_signed(&self, path: FormulaId, holds: bool) -> bool {
        match &self.formulas[path] {
            Formula::Not(inner) => return self.preserves_signed(*inner, !holds),
            // Each side of a disjunction can have an interleaving to itself.
            Formula::And(parts) if !holds && !self.is_plain(path) => {
                return parts.iter().all(|&part| self.preserves_signed(part, false));
            }
            _ => {}
        }
        let mut demands = Demands::default();
        if !self.collect_demands(path, holds, &mut demands) {
            return false;
        }
        let mut precedences = demands.precedences;
        precedences.extend(self.value_precedences(demands.reads_every_position));
        // `F p` reads one position, so the interleaving has to copy the order of just that message and the setters.
        let question = self.subject.question;
        let reads_one_position = self.eventually(path).is_some_and(|(goal, _)| holds && self.is_plain(goal))
            && !question.assumes_fairness
            && question.norm.is_none();
        self.are_kept(&precedences) && (reads_one_position || self.fit_one_interleaving(&precedences))
    }

    fn is_plain(&self, id: FormulaId) -> bool {
        self.formulas.level(id) == Level::Plain
    }

    fn term(&self, plain: FormulaId) -> Term {
        self.formulas.term(plain, &self.subject.question.atoms)
    }

    /// The messages after which the condition may hold.
    fn may_satisfy(&self, condition: &Term) -> Actions {
        self.actions_where(|action| !condition.with(&self.subject.watched.after(Some(action), false, false)).is_false())
    }

    /// The `f` of `F f` with true, or of `!F f` with false.
    fn eventually(&self, id: FormulaId) -> Option<(FormulaId, bool)> {
        match self.formulas.signed(id) {
            (&Formula::Until(left, inner), holds) if self.formulas.is_truth(left) => Some((inner, holds)),
            _ => None,
        }
    }

    /// Whether it asks only what happens at all, or again and again: `F p`, `G p`, `G F p` or `F G p`.
    fn ignores_order(&self, id: FormulaId) -> bool {
        let Some((inner, _)) = self.eventually(id) else { return self.is_plain(id) };
        self.is_plain(inner) || self.eventually(inner).is_some_and(|(innermost, _)| self.is_plain(innermost))
    }

    /// Adds what keeps the formula true, or false. Returns false if it has none of the known forms.
    fn collect_demands(&self, id: FormulaId, holds: bool, demands: &mut Demands) -> bool {
        match self.formulas[id] {
            _ if self.ignores_order(id) => true,
            Formula::Not(inner) => self.collect_demands(inner, !holds, demands),
            Formula::And(ref parts) => parts.iter().all(|&part| self.collect_demands(part, holds, demands)),
            // `p U q` holds if `q` comes before `p` fails, and fails if that is the other way round.
            Formula::Until(way, goal) if self.is_plain(way) && self.is_plain(goal) => {
                let breaking = self.may_satisfy(&self.term(way).not());
                let arriving = self.may_satisfy(&self.term(goal));
                demands.precedences.push(match holds {
                    true => Precedence { earlier: breaking, later: arriving },
                    false => Precedence { earlier: arriving, later: breaking },
                });
                true
            }
            Formula::Until(way, goal) if holds && self.formulas.is_truth(way) => self.collect_response(goal, demands),
            _ => false,
        }
    }

    /// For the operand of `F (p & F q)` or `F (p & !F q)`, either perhaps with an `X` before the second part.
    /// These are the counterexamples to `G (p -> G !q)` and `G (p -> F q)`.
    fn collect_response(&self, id: FormulaId, demands: &mut Demands) -> bool {
        let Formula::And(parts) = &self.formulas[id] else { return false };
        let (plain, temporal): (Vec<FormulaId>, Vec<FormulaId>) = parts.iter().partition(|&&part| self.is_plain(part));
        let &[rest] = &temporal[..] else { return false };
        let (rest, sign, has_next) = match self.formulas.signed(rest) {
            (&Formula::Next(inner), sign) => (inner, sign, true),
            _ => (rest, true, false),
        };
        let Some((response, inner_sign)) = self.eventually(rest).filter(|&(inner, _)| self.is_plain(inner)) else {
            return false;
        };
        let must_follow = sign == inner_sign;
        let trigger = Term::all(plain.into_iter().map(|part| self.term(part)));
        let response = self.term(response);
        // `x = 1 & !F b` needs a position after the last `b` and before `x` changes, which an unnamed message may give.
        demands.reads_every_position |= match has_next {
            true => self.reads_values_anywhere(&trigger) || self.reads_values_anywhere(&response),
            false => !must_follow && self.reads_values_anywhere(&trigger) && self.names_an_event(&response),
        };
        let triggers = self.may_satisfy(&trigger);
        let responses = self.may_satisfy(&response);
        demands.precedences.push(match must_follow {
            true => Precedence { earlier: responses, later: triggers },
            false => Precedence { earlier: triggers, later: responses },
        });
        true
    }

    /// The messages with which a sender settles something: a branch, or a value that is read later.
    fn decisions(&self) -> Actions {
        let Subject { protocol, graph, .. } = self.subject;
        let choices = (0..graph.nodes()).flat_map(|node| graph.choices(protocol, graph.leaving(node)));
        let mut edges = choices.filter(|branches| branches.len() > 1).flatten().collect_vec();
        if graph.is_constrained() {
            let has_payload = |edge: &Edge| edge.messages().any(|message| !protocol.messages[message].items.is_empty());
            edges.extend(graph.edges.iter().positions(has_payload));
        }
        let mut decisions = self.setters.clone();
        decisions.extend(next_actions(graph, edges.into_iter()));
        decisions
    }

    pub fn can_overtake_a_decision(&self) -> bool {
        self.can_overtake(&self.decisions(), &self.all_actions())
    }

    /// Whether a branching formula has the same truth on the written runs as on the real ones.
    pub fn preserves_branching(&self, formula: FormulaId) -> bool {
        // If decisions are taken in the written order, each real state has the futures of the written state
        // after the same decisions, up to messages that the formula cannot see.
        let decides_in_order = || {
            let decisions = self.decisions();
            !self.can_overtake(&decisions, &decisions)
        };
        self.preserves_recovery(formula) || (self.sees_only_the_end() && decides_in_order())
    }

    /// The `f` of `!EF f`.
    fn never_possible(&self, id: FormulaId) -> Option<FormulaId> {
        let (&Formula::Exists(path), false) = self.formulas.signed(id) else { return None };
        self.eventually(path).and_then(|(inner, holds)| holds.then_some(inner))
    }

    /// The conjuncts of `p`, and the `q`, of `AG (p -> EF q)`, if both `p` and `q` are plain. `AG EF q` has no `p`.
    pub fn recovery(&self, id: FormulaId) -> Option<(Vec<FormulaId>, FormulaId)> {
        let failure = self.never_possible(id)?;
        let parts = match &self.formulas[failure] {
            Formula::And(parts) => parts.clone(),
            _ => vec![failure],
        };
        let (plain, branching): (Vec<FormulaId>, Vec<FormulaId>) = parts.iter().partition(|&&part| self.is_plain(part));
        let &[unreachable] = &branching[..] else { return None };
        self.never_possible(unreachable).filter(|&goal| self.is_plain(goal)).map(|goal| (plain, goal))
    }

    /// Whether the formula is `AG EF q`, and reads no value. A state of blocks in sequence is one of their interleaving,
    /// and the same messages can follow it. So the formula fails on the interleaving if it fails on the sequence.
    pub fn asks_if_it_can_recur(&self, id: FormulaId) -> bool {
        !self.subject.question.assumes_fairness
            && self.subject.watched.values.is_empty()
            && self.recovery(id).is_some_and(|(trigger, _)| trigger.is_empty())
    }

    /// Whether it is like `AG EF ended`. Blocks in sequence can always end just if each of them can, and so just if their
    /// interleaving can.
    pub fn asks_if_it_can_end(&self, id: FormulaId) -> bool {
        self.sees_only_the_end() && self.asks_if_it_can_recur(id)
    }

    /// For `AG EF q` and `AG (p -> EF q)`, which fail in a state from which `q` cannot be reached.
    ///
    /// A written state is a real one, with the same chance to reach `q`. From any other real state, sending the
    /// messages that were overtaken leads to a written one, and `q` stays out of reach. What remains is that `p`
    /// still holds there. It does if `p` sees none of those messages, and none of those that overtook them.
    fn preserves_recovery(&self, id: FormulaId) -> bool {
        let Some((plain, _)) = self.recovery(id).filter(|_| self.preserves_values()) else { return false };
        if plain.is_empty() {
            return true;
        }
        let trigger = Term::all(plain.into_iter().map(|part| self.term(part)));
        let mut seen = self.named.clone();
        // An overtaken setter in another block would also change what `q` sees at the trigger itself.
        if self.reads_values_anywhere(&trigger) || self.subject.protocol.has_parallel() || self.has_forks() {
            seen.union_with(&self.setters);
        }
        let all = self.all_actions();
        !self.can_overtake(&seen, &all) && !self.can_overtake(&all, &seen)
    }
}
