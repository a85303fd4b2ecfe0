//! Which messages can be sent before others that are written first, and which formulas cannot tell.

use super::Subject;
use crate::explore::Search;
use crate::limits::SEARCH_STATES;
use crate::protocol::graph::{Edge, Graph, NodeId};
use crate::protocol::{ActionId, Protocol, RoleSet, ThreadId, Verb};
use crate::temporal::formula::{Formula, FormulaId, Formulas, Level};

/// A place after some messages that are held back, the roles that wait for them, and the block of the first.
pub type Behind = (NodeId, RoleSet, ThreadId);

pub fn waits(protocol: &Protocol, action: ActionId, waiting: &RoleSet) -> bool {
    let action = &protocol.actions[action];
    waiting[action.from.index()] || (action.verb != Verb::Send && waiting[action.to.index()])
}

pub fn parties(protocol: &Protocol, actions: impl IntoIterator<Item = ActionId>) -> RoleSet {
    let mut roles = RoleSet::with_capacity(protocol.roles.len());
    roles.extend(
        actions
            .into_iter()
            .flat_map(|action| [protocol.actions[action].from.index(), protocol.actions[action].to.index()]),
    );
    roles
}

/// Whether a wanted message can be sent past those held back. Blocks of a `par` come in every order as it is.
pub fn can_pass(
    protocol: &Protocol,
    graph: &Graph,
    starts: impl IntoIterator<Item = Behind>,
    is_wanted: impl Fn(ActionId) -> bool,
) -> bool {
    let mut search = Search::new(starts.into_iter().filter(|(_, waiting, _)| !waiting.is_full()));
    while let Some((number, (node, waiting, thread))) = search.pop() {
        for edge in graph.edges_from(node) {
            let mut waiting = waiting.clone();
            match edge.action() {
                _ if number > SEARCH_STATES + graph.edges.len() => return true,
                Some(action) if waits(protocol, action, &waiting) => waiting |= parties(protocol, [action]),
                Some(action) if is_wanted(action) && !protocol.are_concurrent(thread, edge.thread(protocol)) => {
                    return true;
                }
                _ => {}
            }
            if !waiting.is_full() {
                search.push((), (edge.to, waiting, thread));
            }
        }
    }
    false
}

pub struct Order<'a> {
    pub subject: Subject<'a>,
    pub formulas: &'a Formulas,
}

/// Plain formulas, each with whether it holds or fails.
type Letters = Vec<(FormulaId, bool)>;

impl Order<'_> {
    pub fn can_overtake(&self, is_earlier: impl Fn(ActionId) -> bool, is_later: impl Fn(ActionId) -> bool) -> bool {
        let Subject { protocol, graph, .. } = self.subject;
        let behind = |edge: &Edge| {
            Some((
                edge.to,
                parties(protocol, [edge.action().filter(|&action| is_earlier(action))?]),
                edge.thread(protocol),
            ))
        };
        can_pass(protocol, graph, graph.edges.iter().filter_map(behind), is_later)
    }

    fn keeps_order(&self, earlier: Letters, later: Letters) -> bool {
        let may_meet = |letters: &Letters, action| {
            let truths = self.subject.watched.after(Some(action), false, false);
            letters.iter().all(|&(id, holds)| {
                let term = self.formulas.term(id, &self.subject.question.atoms).with(&truths);
                if holds { !term.is_false() } else { !term.is_true() }
            })
        };
        !self.can_overtake(|action| may_meet(&earlier, action), |action| may_meet(&later, action))
    }

    fn is_plain(&self, id: FormulaId) -> bool {
        self.formulas.level(id) == Level::Plain
    }

    /// The operand of `F`, or of a negated one, and which it is.
    fn eventually(&self, id: FormulaId) -> Option<(FormulaId, bool)> {
        match self.formulas.signed(id) {
            (&Formula::Until(left, inner), holds) if self.formulas.is_truth(left) => Some((inner, holds)),
            _ => None,
        }
    }

    /// Whether it asks only what happens at all, or again and again.
    fn ignores_order(&self, id: FormulaId) -> bool {
        match (self.formulas.signed(id).0, self.eventually(id)) {
            _ if self.is_plain(id) => true,
            (Formula::And(parts), _) => parts.iter().all(|&part| self.ignores_order(part)),
            (_, Some((inner, _))) => {
                self.is_plain(inner) || self.eventually(inner).is_some_and(|(inner, _)| self.is_plain(inner))
            }
            _ => false,
        }
    }

    /// Whether the written order satisfies a path formula whenever some order of sending does. False
    /// means only that it has none of the shapes for which that is plain to see.
    pub fn is_immaterial(&self, id: FormulaId) -> bool {
        self.holds_as_written(id, true)
    }

    fn holds_as_written(&self, id: FormulaId, holds: bool) -> bool {
        match self.formulas[id] {
            _ if self.ignores_order(id) => true,
            Formula::Not(inner) => self.holds_as_written(inner, !holds),
            Formula::And(ref parts) => parts.iter().all(|&part| self.holds_as_written(part, holds)),
            Formula::Until(way, goal) if self.is_plain(way) && self.is_plain(goal) => {
                let (broken, met) = (vec![(way, false)], vec![(goal, true)]);
                if holds { self.keeps_order(broken, met) } else { self.keeps_order(met, broken) }
            }
            Formula::Until(way, goal) if holds && self.formulas.is_truth(way) => self.sequel_holds_as_written(goal),
            _ => false,
        }
    }

    /// For a message that is followed, or never followed, by one of another kind.
    fn sequel_holds_as_written(&self, id: FormulaId) -> bool {
        let Formula::And(parts) = &self.formulas[id] else { return false };
        let (trigger, rest): (Vec<_>, Vec<_>) = parts.iter().partition(|&&part| self.is_plain(part));
        let (trigger, &[sequel]) = (trigger.into_iter().map(|part| (part, true)).collect(), &rest[..]) else {
            return false;
        };
        let (sequel, is_kept) = match self.formulas.signed(sequel) {
            (&Formula::Next(inner), holds) => (inner, holds),
            _ => (sequel, true),
        };
        match self.eventually(sequel).filter(|(inner, _)| self.is_plain(*inner)) {
            Some((inner, holds)) if holds == is_kept => self.keeps_order(vec![(inner, true)], trigger),
            Some((inner, _)) => self.keeps_order(trigger, vec![(inner, true)]),
            None => false,
        }
    }
}
