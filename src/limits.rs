//! The sizes past which input is refused, all far above real use. `docs/limits.md` lists them.

use crate::diagnostic::{Code, Diagnostic};
use crate::source::Span;
use std::sync::LazyLock;

pub const FILE_BYTES: usize = 64 << 20;
/// Brackets of all kinds, one inside another.
pub const NESTING: usize = 2_000;
pub const OPERATORS_IN_STATEMENT: usize = 20_000;
pub const DIGITS: usize = 10_000;
/// Of a number that a traced run works out.
pub const TRACED_BITS: usize = 1 << 18;
/// Places and steps of a protocol, once calls, `par` and like branches are spelt out.
pub const PROTOCOL_SIZE: usize = 2_000_000;
/// The states of one role's machine beyond the size of the protocol itself.
pub const EXTRA_ROLE_STATES: usize = 200_000;
/// Configurations in a search of all roles together.
pub const SEARCH_STATES: usize = 100_000;
/// Messages in one channel during that search.
pub const CHANNEL_LENGTH: usize = 4;
/// Labels within recursion make longer and longer names.
pub const CHANNEL_NAME_BYTES: usize = 1_000;
pub const ALPHABET_SIZE: usize = 100_000;
/// Running parts of one state of a CSP component.
pub const STATE_PARTS: usize = 400;
/// Parts that one CSP process starts at once, when its calls are spelt out.
pub const STARTED_PARTS: usize = 100_000;
/// Of a number that a search follows. Squaring soon makes one that takes minutes to work out.
pub const VALUE_BITS: u64 = 4_096;
pub const COMPONENT_STATES: usize = 200_000;
/// States of a whole process that each fit one machine word; wider states count for more.
pub const PROCESS_STATES: usize = 100_000_000;
pub const STATE_WORDS: usize = 128;
pub const NORMAL_FORM_STATES: usize = 5_000_000;
/// States of a process once its values are left open.
pub const SYMBOLIC_STATES: usize = 5_000;
/// Transitions of a model whose temporal properties are checked, alone or beside a formula.
pub const TRANSITIONS: usize = 50_000_000;
pub const MODEL_STATES: usize = 20_000_000;
pub const STATE_BITS: usize = u128::BITS as usize;
pub const AGENTS: usize = u64::BITS as usize;
pub const NORMS: usize = u64::BITS as usize;
/// Parts of one formula or move, once its definitions and sets are spelt out.
pub const EXPRESSION_SIZE: usize = 2_000_000;
/// Steps and assignments of a program, once its calls are spelt out.
pub const PROGRAM_SIZE: usize = 500_000;
pub const EXPORTED_SIZE: usize = 5_000_000;
pub const LIST_CELLS: usize = 20_000;
/// Values of an STL module, once its transitions and events are spelt out.
pub const SPECIFICATION_SIZE: usize = 10_000_000;
/// Of a log, or of an adapter's reply.
pub const LINE_BYTES: usize = 16 << 20;
/// Laying out more takes long, and nobody could read the picture.
pub const DRAWN_ARROWS: usize = 1_000;
pub const PRINTED_STATES: usize = 200_000;
pub const AUTOMATON_MOVES: usize = 1_000;
/// Copies of a system's locations, one for each set of constants that they are reached with.
pub const SPECIALISED_LOCATIONS: usize = 20_000;
/// States that a process being traced may be in at once.
pub const TRACE_STATES: usize = 100_000;
/// Messages of a traced protocol that have come before their places in it.
pub const EARLY_MESSAGES: usize = 200;
/// Checks recurse over nested source, as Z3 does over formulas, so they run on a stack of this size.
pub const STACK_BYTES: usize = 256 << 20;

/// Searches that reach their limits fit in so much address space, after what an idle program takes.
const SEARCH_BYTES: u64 = 16 << 30;
const IDLE_BYTES: u64 = 1 << 30;

/// A limit on states or transitions, less in proportion under `ulimit -v`, where running out would end every check.
pub fn afforded(limit: usize) -> usize {
    static SHARE: LazyLock<u64> =
        LazyLock::new(|| address_space().saturating_sub(IDLE_BYTES).clamp(SEARCH_BYTES / 64, SEARCH_BYTES));
    (limit as u64 * *SHARE / SEARCH_BYTES) as usize
}

fn address_space() -> u64 {
    #[cfg(unix)]
    if let Ok(bytes) = rlimit::Resource::AS.get_soft() {
        return bytes;
    }
    u64::MAX
}

pub fn on_large_stack<R>(work: impl FnOnce() -> R) -> R {
    stacker::grow(STACK_BYTES, work)
}

/// Runs one level of a recursion whose depth follows the length of a run, on more stack if need be.
pub fn deeper<R>(level: impl FnOnce() -> R) -> R {
    stacker::maybe_grow(1 << 20, 16 << 20, level)
}

/// A limit that the input went past.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Exceeded {
    pub what: &'static str,
    pub limit: usize,
}

impl Exceeded {
    pub fn unless_within(size: usize, limit: usize, what: &'static str) -> Result<(), Exceeded> {
        if size > limit { Err(Exceeded { what, limit }) } else { Ok(()) }
    }

    pub fn at(self, span: Span) -> Diagnostic {
        let message = format!("too large to check: more than {} {}", self.limit, self.what);
        Diagnostic::warning(Code::Limit, span, message)
    }
}

pub fn out_of_time(span: Span) -> Diagnostic {
    Diagnostic::warning(Code::Limit, span, "the time ran out before this was decided")
        .help("allow more with `--timeout`")
}
