//! Symmetry breaking (Crawford, Ginsberg, Luks and Roy, "Symmetry-Breaking Predicates for Search Problems", 1996).
//!
//! "None of nine readings is their median" says the same however the readings are numbered. So if it has a model, it has
//! one in which they are in order, and the search can assume that. It then has one order to try, and not 362,880.
//!
//! Variables that occur alike are found by colour refinement, which is only a guess. What counts is the exact test after
//! it: the formula stays the same, up to the order of operands, when the first two are swapped, and when all move on by
//! one. Those two permutations generate all the others. Further variables may move with them, as a flag does with its bid.

use crate::base::limits::deeper;
use crate::engine::logic::{Kind, Operator, Sort, Term, Variable};
use indexmap::IndexSet;
use itertools::Itertools;
use rustc_hash::{FxBuildHasher, FxHashMap};
use std::cmp::Reverse;
use std::hash::{BuildHasher, Hash};

/// Fewer variables have few orders.
const FEWEST_ALIKE: usize = 4;
const MOST_ORDERED_IN_PAIRS: usize = 64;
const LARGEST_FORMULA: u32 = 20_000;
/// In each round, a variable's colour takes in those of the variables beside it.
const ROUNDS: usize = 2;
/// How many sets of variables that occur alike are tested.
const MOST_TESTED: usize = 3;

#[derive(Clone, PartialEq, Eq, Hash)]
enum Label {
    Constant(Term),
    /// By its number in [`Tree::variables`].
    Variable(usize),
    Apply(Operator),
    /// The least of its children if true, and otherwise the greatest.
    Extreme(bool),
    /// Its children are the bound variables and the body.
    Exists,
}

impl Label {
    fn is_commutative(&self) -> bool {
        use Operator::{Add, And, Equal, Multiply, Or};
        matches!(self, Label::Exists | Label::Extreme(_) | Label::Apply(Add | And | Equal | Multiply | Or))
    }
}

/// A formula in which nested sums, conjunctions and disjunctions are flat. Each node comes after its children.
#[derive(Default)]
struct Tree {
    nodes: Vec<(Label, Vec<usize>)>,
    variables: IndexSet<Variable, FxBuildHasher>,
}

/// A condition that some model of the formula meets, if it has any. `None` if no symmetry is found.
pub fn ordering(formula: &Term) -> Option<Term> {
    let free = Some(formula).filter(|_| formula.size() <= LARGEST_FORMULA)?.variables();
    if free.len() < FEWEST_ALIKE {
        return None;
    }
    let mut tree = Tree { variables: free.iter().copied().collect(), ..Tree::default() };
    tree.add(formula);
    let largest_classes = |marked: &[usize]| {
        let colours = tree.colours(marked);
        let alike = (0..free.len()).into_group_map_by(|&variable| colours[variable]).into_values();
        let large = alike.filter(|class| class.len() >= FEWEST_ALIKE);
        large.sorted_by_key(|class| (Reverse(class.len()), class[0])).take(MOST_TESTED).collect_vec()
    };
    let classes = largest_classes(&[]);
    // The flags of two quorums all occur alike, until one of them is singled out.
    let finer = classes.first().into_iter().flat_map(|class| largest_classes(&class[..1]));
    let class = classes.iter().cloned().chain(finer).find(|class| {
        let (mut swapped, mut rotated) = (class.clone(), class.clone());
        swapped.swap(0, 1);
        rotated.rotate_left(1);
        [swapped, rotated].iter().all(|images| tree.is_symmetry(&tree.permutation(class, images), class, images))
    })?;
    let in_order = |(lesser, greater): (Term, Term)| match lesser.sort() {
        Sort::Bool => lesser.implies(&greater),
        _ => lesser.at_most(&greater),
    };
    let members = class.into_iter().map(|variable| free[variable].term());
    // The formula may compare any two, and a search by cases would have to find each step of transitivity by itself.
    Some(if members.len() <= MOST_ORDERED_IN_PAIRS {
        Term::all(members.array_combinations().map(|[lesser, greater]| in_order((lesser, greater))))
    } else {
        Term::all(members.tuple_windows().map(in_order))
    })
}

/// The result is mixed well enough to be added up.
fn hash(value: impl Hash) -> u64 {
    fastrand::Rng::with_seed(FxBuildHasher.hash_one(value)).u64(..)
}

/// The label and the children of an application. `min(a, b)` is written `if a < b then a else b`.
fn application(operator: Operator, operands: &[Term]) -> (Label, &[Term]) {
    if let (Operator::IfThenElse, [test, yes, no]) = (operator, operands)
        && let Kind::Apply(Operator::Less | Operator::LessEqual, sides) = test.kind()
        && (sides[..] == operands[1..] || (&sides[0], &sides[1]) == (no, yes))
    {
        return (Label::Extreme(sides[0] == *yes), sides);
    }
    (Label::Apply(operator), operands)
}

impl Tree {
    fn add(&mut self, term: &Term) -> usize {
        let mut children = Vec::new();
        let label = match term.kind() {
            Kind::Constant(_) => Label::Constant(term.clone()),
            Kind::Variable(variable) => Label::Variable(self.variables.insert_full(*variable).0),
            Kind::Apply(operator, operands) => {
                let (label, operands) = application(*operator, operands);
                self.add_operands(&label, operands, &mut children);
                label
            }
            Kind::Exists(bound, body) => {
                children.extend(
                    bound.iter().map(|variable| variable.term()).chain([body.clone()]).map(|part| self.add(&part)),
                );
                Label::Exists
            }
        };
        self.nodes.push((label, children));
        self.nodes.len() - 1
    }

    fn add_operands(&mut self, label: &Label, operands: &[Term], children: &mut Vec<usize>) {
        let is_associative =
            matches!(label, Label::Extreme(_) | Label::Apply(Operator::Add | Operator::And | Operator::Or));
        for operand in operands {
            deeper(|| match operand.kind() {
                Kind::Apply(operator, parts) if is_associative && application(*operator, parts).0 == *label => {
                    self.add_operands(label, application(*operator, parts).1, children)
                }
                _ => children.push(self.add(operand)),
            });
        }
    }

    /// For each variable, a hash of the places where it occurs. Each of the marked ones starts with a colour of its own.
    fn colours(&self, marked: &[usize]) -> Vec<u64> {
        let mut colours = self.variables.iter().map(|variable| hash(variable.sort())).collect_vec();
        marked.iter().enumerate().for_each(|(mark, &variable)| colours[variable] = hash((mark, "marked")));
        let place = |label: &Label, position: usize| if label.is_commutative() { 0 } else { position };
        for _ in 0..ROUNDS {
            let mut below: Vec<u64> = Vec::new();
            for (label, children) in &self.nodes {
                let own = if let Label::Variable(variable) = label { colours[*variable] } else { hash(label) };
                let parts = children.iter().enumerate().map(|(at, &child)| hash((place(label, at), below[child])));
                below.push(parts.fold(own, u64::wrapping_add));
            }
            let mut above = vec![0; self.nodes.len()];
            for (node, (label, children)) in self.nodes.iter().enumerate().rev() {
                for (at, &child) in children.iter().enumerate() {
                    above[child] = hash((above[node], below[node], place(label, at)));
                }
                if let Label::Variable(variable) = label {
                    colours[*variable] = colours[*variable].wrapping_add(above[node]);
                }
            }
        }
        colours
    }

    /// A guess at where each variable goes, if those of the class go to the images.
    fn permutation(&self, class: &[usize], images: &[usize]) -> Vec<usize> {
        let by_colour = |marked| self.colours(marked).into_iter().zip(0..).sorted().map(|(_, variable)| variable);
        by_colour(class).zip(by_colour(images)).sorted().map(|(_, image)| image).collect()
    }

    /// Whether the permutation takes the class to the images, and leaves the formula as it is.
    fn is_symmetry(&self, permutation: &[usize], class: &[usize], images: &[usize]) -> bool {
        let mut numbers: FxHashMap<(Label, Vec<usize>), usize> = FxHashMap::default();
        // Two subterms get the same number just if they differ only in the order of operands.
        let mut number_of_root = |rename: &dyn Fn(usize) -> usize| {
            let mut numbered: Vec<usize> = Vec::new();
            for (label, children) in &self.nodes {
                let mut children = children.iter().map(|&child| numbered[child]).collect_vec();
                if label.is_commutative() {
                    // The body of a quantifier stays last.
                    let count = children.len() - usize::from(*label == Label::Exists);
                    children[..count].sort_unstable();
                }
                let label = if let Label::Variable(variable) = label {
                    Label::Variable(rename(*variable))
                } else {
                    label.clone()
                };
                let unused = numbers.len();
                numbered.push(*numbers.entry((label, children)).or_insert(unused));
            }
            numbered.pop()
        };
        let keeps_sort = |(from, &to): (usize, &usize)| self.variables[from].sort() == self.variables[to].sort();
        class.iter().zip(images).all(|(&variable, &image)| permutation[variable] == image)
            && permutation.iter().enumerate().all(keeps_sort)
            && number_of_root(&|variable| variable) == number_of_root(&|variable| permutation[variable])
    }
}
