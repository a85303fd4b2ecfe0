//! Decides whether the blocks of a `par` can be checked one after another, instead of interleaved.
//!
//! This is a *partial-order reduction*: one order of independent steps stands for all of them. The interleaving has
//! as many nodes as the product of the blocks' sizes, and the sequence only their sum.
//!
//! ```text
//! par { a() from A to B; b() from B to A; } and { c() from A to C; d() from C to A; }
//! ```
//!
//! Blocks share no variable and no message, so the order matters only through what it lets a role conclude, or by one
//! block holding up another. [`transfer`] rules out both:
//!
//! - A role that is in several blocks always knows which block its next message is in.
//! - No role chooses between messages from different senders, whose order the sequence would fix.
//! - Blocks cannot deadlock in a shared channel, and do not open or close a connection that they share.
//! - Every loop in a block can be left, so that the later blocks get their turn. One block that may not is put last.
//!
//! If any of this is not shown, the blocks are interleaved, which is always exact.

use super::{concurrent_pairs, is_block, risky_channel};
use crate::base::diagnostic::{Code, Diagnostic};
use crate::engine::prover::{Fairness, Reach};
use crate::engine::solve::Solver;
use crate::lang::scribble::check::cycles::cycles_among;
use crate::lang::scribble::check::{merged, prover};
use crate::lang::scribble::model::command::Dropped;
use crate::lang::scribble::model::graph::{Edge, Graph, NodeId};
use crate::lang::scribble::model::view::{View, Viewer};
use crate::lang::scribble::model::{ActionId, Block, Message, Protocol, RoleId, ThreadId};
use index_vec::IndexVec;
use itertools::Itertools;
use rustc_hash::{FxHashMap, FxHashSet};

/// An interleaving of up to this many nodes is simply built.
const FEW_NODES: usize = 500;
/// With assertions the limit is lower, as each node has its own queries.
const FEW_NODES_WITH_ASSERTIONS: usize = 12;
const FEW_FOLLOWED_NODES: usize = 2_000;
const FEW_FOLLOWED_NODES_WITH_LOOPS: usize = 50_000;

/// Whether the interleaving would have many nodes, or loop variables, whose invariants are hard to infer there.
pub fn is_costly(protocol: &Protocol) -> bool {
    let has_loop_variables = protocol.jumps.iter().any(|jump| is_block(jump.thread) && !jump.updates.is_empty());
    let has_assertions = protocol.messages.iter().any(|sent| sent.assertion.is_some());
    has_loop_variables
        || interleaved_nodes(protocol) > if has_assertions { FEW_NODES_WITH_ASSERTIONS } else { FEW_NODES }
}

/// The same for a command that only follows runs. In a sequence, a block that loops for long keeps the messages of the
/// later ones waiting, and only so many can wait.
pub fn is_costly_to_follow(protocol: &Protocol) -> bool {
    let has_loop = protocol.jumps.iter().any(|jump| is_block(jump.thread) && jump.kind.can_repeat());
    interleaved_nodes(protocol) > if has_loop { FEW_FOLLOWED_NODES_WITH_LOOPS } else { FEW_FOLLOWED_NODES }
}

/// An estimate for the largest `par`.
fn interleaved_nodes(protocol: &Protocol) -> usize {
    let mut nodes: IndexVec<ThreadId, usize> = protocol.threads.iter().map(|_| 1).collect();
    for message in &protocol.messages {
        nodes[message.thread] += 1;
    }
    // Inner blocks have higher numbers, so going backwards finishes each `par` before the block around it.
    let mut products: FxHashMap<ThreadId, usize> = FxHashMap::default();
    for (block, thread) in protocol.threads.iter_enumerated().rev() {
        let Some(thread) = thread else { continue };
        let product = products.entry(thread.first_sibling).or_insert(1);
        *product = product.saturating_mul(nodes[block]);
        if block == thread.first_sibling {
            nodes[thread.parent] = nodes[thread.parent].saturating_add(*product);
        }
    }
    products.into_values().max().unwrap_or(1)
}

/// What a check of the blocks in sequence says of their interleaving.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Transfer {
    Verdict,
    /// A loop in this block may keep the later ones from their turn. Only [`Transfer::keeps`] says which faults are real.
    /// If it `is_only_one`, the verdict carries over once it is put last.
    Faults {
        block: ThreadId,
        is_only_one: bool,
    },
    Nothing,
}

impl Transfer {
    /// The one block whose loop may not end, if there is just one, and its `par` is not inside another.
    pub fn only_endless_block(self, protocol: &Protocol) -> Option<Block> {
        let Transfer::Faults { block, is_only_one: true } = self else { return None };
        let thread = protocol.threads[block].filter(|thread| !is_block(thread.parent))?;
        Some((thread.span, block.index() - thread.first_sibling.index()))
    }

    /// Whether the interleaving has this finding too. A run of the sequence is one of its runs, and every run gets to the
    /// first block whose loop may not end.
    pub fn keeps(self, protocol: &Protocol, found: &Diagnostic) -> bool {
        let Transfer::Faults { block, .. } = self else { return self == Transfer::Verdict };
        let blamed = protocol.messages.iter().filter(|message| message.constraint_span() == found.span);
        match found.code {
            Code::Unsatisfiable => blamed.map(|message| message.thread).all_equal_value() == Ok(block),
            code => matches!(code, Code::NoProgress | Code::BrokenInvariant | Code::UnknownVariable),
        }
    }
}

/// `graph` has the blocks in sequence.
pub fn transfer(protocol: &Protocol, graph: &Graph, unfair: bool, solver: &mut Solver) -> Transfer {
    // An unfair choice can keep any loop going for ever.
    let has_loop = graph.edges.iter().any(|edge| is_block(edge.thread(protocol)) && edge.closes_loop());
    if changes_shared_connection(protocol) || (has_loop && unfair) || risky_channel(protocol).is_some() {
        return Transfer::Nothing;
    }
    let Ok(merged) = merged(protocol, graph, &Dropped::default(), solver) else { return Transfer::Nothing };
    let graph = if protocol.has_races() || protocol.has_crashes() { &merged } else { graph };
    let blocks = Blocks::new(protocol, graph);
    let viewer = Viewer::new(protocol, graph);
    let ignores_order = |role| viewer.view(role).is_ok_and(|view| blocks.order_is_irrelevant_to(&view));
    if can_crash_in_two_blocks(protocol) || !protocol.roles.indices().all(ignores_order) {
        Transfer::Nothing
    } else {
        let endless = endless_blocks(protocol, &merged, Fairness::Fair, solver).take(2).collect_vec();
        endless.first().map_or(Transfer::Verdict, |&block| Transfer::Faults { block, is_only_one: endless.len() == 1 })
    }
}

/// A crash in one block would then also stop the blocks that are written before it.
fn can_crash_in_two_blocks(protocol: &Protocol) -> bool {
    let sender = |message: &Message| protocol.actions[message.action].from;
    protocol.has_crashes()
        && concurrent_pairs(protocol, sender)
            .into_iter()
            .any(|(message, _)| protocol.unreliable.contains(sender(message).index()))
}

/// Whether one block connects or disconnects two roles that also talk in another block.
fn changes_shared_connection(protocol: &Protocol) -> bool {
    let roles = |message: &Message| {
        let action = &protocol.actions[message.action];
        (action.from.min(action.to), action.from.max(action.to))
    };
    let shared: FxHashSet<(RoleId, RoleId)> =
        concurrent_pairs(protocol, roles).into_iter().map(|(message, _)| roles(message)).collect();
    protocol.messages.iter().any(|message| {
        is_block(message.thread)
            && protocol.actions[message.action].verb.changes_connection()
            && shared.contains(&roles(message))
    })
}

/// Whether it is proved that each loop in a block can always end or, with unfair choices, that it must.
pub fn loops_end(protocol: &Protocol, graph: &Graph, fairness: Fairness, solver: &mut Solver) -> bool {
    endless_blocks(protocol, graph, fairness, solver).next().is_none()
}

/// The blocks for which that is not proved, in the order of the graph.
fn endless_blocks<'a>(
    protocol: &'a Protocol,
    graph: &'a Graph,
    fairness: Fairness,
    solver: &'a mut Solver,
) -> impl Iterator<Item = ThreadId> {
    let may_be_endless = graph.is_constrained() || fairness == Fairness::Unfair;
    let nodes: Vec<NodeId> = (0..graph.nodes()).collect();
    let mut prover = prover(protocol, graph, solver);
    let repeating =
        protocol.jumps.iter().filter(|jump| may_be_endless && is_block(jump.thread) && jump.kind.can_repeat());
    let mut loops = Vec::new();
    for block in repeating.map(|jump| jump.thread).unique() {
        let is_inside = |edge: &Edge| protocol.enclosing(edge.thread(protocol)).any(|(around, _)| around == block);
        loops.extend(cycles_among(graph, &nodes, |_| true, is_inside).into_iter().map(|cycle| (block, cycle)));
    }
    loops.sort_by_key(|(_, cycle)| cycle.locations[0]);
    loops
        .into_iter()
        .filter(move |(_, cycle)| !matches!(prover.caught(cycle, fairness), Reach::Never))
        .map(|(block, _)| block)
        .dedup()
}

/// Which roles and messages are in which blocks.
struct Blocks<'a> {
    protocol: &'a Protocol,
    graph: &'a Graph,
    is_constrained: bool,
    /// The actions that occur in some block.
    actions: FxHashSet<ActionId>,
    /// For a role and a `par`, which goes by its first block, the blocks that the role is in.
    of_role: FxHashMap<(RoleId, ThreadId), FxHashSet<ThreadId>>,
}

impl<'a> Blocks<'a> {
    fn new(protocol: &'a Protocol, graph: &'a Graph) -> Blocks<'a> {
        let mut actions = FxHashSet::default();
        let mut of_role: FxHashMap<(RoleId, ThreadId), FxHashSet<ThreadId>> = FxHashMap::default();
        for message in protocol.messages.iter().filter(|message| is_block(message.thread)) {
            actions.insert(message.action);
            let action = &protocol.actions[message.action];
            for (block, thread) in protocol.enclosing(message.thread) {
                for role in [action.from, action.to] {
                    of_role.entry((role, thread.first_sibling)).or_default().insert(block);
                }
            }
        }
        Blocks { protocol, graph, is_constrained: graph.is_constrained(), actions, of_role }
    }

    /// Whether, in every state, the role could decide what to do next without relying on the order of the blocks.
    fn order_is_irrelevant_to(&self, view: &View) -> bool {
        let protocol = self.protocol;
        let idle = view.idle_states(protocol);
        view.states.iter().enumerate().all(|(number, state)| {
            let edges =
                state.moves.iter().flat_map(|step| &step.edges).map(|&edge| &self.graph.edges[edge]).collect_vec();
            // In a race, the role may either send or receive. That is all within one block.
            let senders = edges.iter().map(|edge| edge.sender(protocol));
            let has_one_sender =
                senders.filter(|&sender| !protocol.has_races() || sender != Some(view.role)).all_equal();
            // The role cannot tell whether a block still needs it, which could hold up its part in the next one.
            let may_have_finished = !idle.contains(&number)
                && view.finished(protocol, self.graph, number).next().is_some()
                && edges.iter().any(|edge| !self.shared_blocks_around(edge, view.role).is_empty());
            let knows_block = edges.iter().map(|edge| self.shared_blocks_around(edge, view.role)).all_equal()
                || (state.nodes.len() == 1 && self.chooses_whether_to_enter(&edges, view.role));
            has_one_sender && !may_have_finished && knows_block
        })
    }

    /// The blocks around the edge, of each `par` that has the role in more than one block.
    fn shared_blocks_around(&self, edge: &Edge, role: RoleId) -> Vec<ThreadId> {
        let enclosing = self.protocol.enclosing(edge.thread(self.protocol));
        let shared = enclosing.filter(|(_, thread)| self.of_role[&(role, thread.first_sibling)].len() > 1);
        shared.map(|(block, _)| block).collect()
    }

    /// `choice at A { par { … } and { … } } or { other() from A to B; }`: the role itself chooses between one `par`
    /// and messages that occur in no `par`, so it knows which it has begun.
    fn chooses_whether_to_enter(&self, edges: &[&Edge], role: RoleId) -> bool {
        let protocol = self.protocol;
        let (inside, outside): (Vec<&Edge>, Vec<&Edge>) =
            edges.iter().copied().partition(|edge| is_block(edge.thread(protocol)));
        !self.is_constrained
            && edges.iter().all(|edge| edge.sender(protocol) == Some(role))
            && inside.iter().map(|edge| edge.thread(protocol)).all_equal()
            && outside.iter().all(|edge| edge.action().is_some_and(|action| !self.actions.contains(&action)))
    }
}
