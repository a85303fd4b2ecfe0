//! Dining philosophers who never deadlock, with the same states in CSPM and Promela.

use itertools::Itertools;

#[derive(Clone, Copy)]
pub struct Philosophers {
    pub seats: usize,
    /// How many states a complete search visits.
    pub states: usize,
}

impl Philosophers {
    /// In CSPM every state is visited, unless the assertion asks for reduction.
    pub fn cspm(self) -> String {
        format!(
            "N = {}
channel sit : {{0..N-1}}
channel up, down : {{0..N-1}}.{{0..N-1}}
first(i) = if i == N - 1 then 0 else i
second(i) = if i == N - 1 then i else i + 1
PHIL(i) = sit.i -> up.i.first(i) -> up.i.second(i) -> down.i.first(i) -> down.i.second(i) -> PHIL(i)
FORK(f) = [] i : {{f, (f + N - 1) % N}} @ up.i.f -> down.i.f -> FORK(f)
TABLE = (||| i : {{0..N-1}} @ PHIL(i)) [| {{| up.i.f, down.i.f | i <- {{0..N-1}}, f <- {{first(i), second(i)}} |}} |] (||| f : {{0..N-1}} @ FORK(f))
assert TABLE :[deadlock free [F]]
",
            self.seats
        )
    }

    /// A fork is a bit, because as a process it would give SPIN more work for the same states.
    pub fn promela(self) -> String {
        let processes = (0..self.seats).map(|seat| self.promela_philosopher(seat)).join("\n");
        format!("bit fork[{}];\n{processes}\n", self.seats)
    }

    /// Everyone takes the lower-numbered fork first, so no cycle of waiting can form.
    fn forks(self, seat: usize) -> [usize; 2] {
        let next = (seat + 1) % self.seats;
        [seat.min(next), seat.max(next)]
    }

    fn promela_philosopher(self, seat: usize) -> String {
        let forks = self.forks(seat).map(|fork| format!("fork[{fork}]"));
        let take = forks.iter().map(|fork| format!("d_step {{ {fork} == 0 -> {fork} = 1 }}")).join("; ");
        let release = forks.iter().map(|fork| format!("{fork} = 0")).join("; ");
        format!("active proctype phil{seat}() {{ do :: skip; {take}; {release} od }}")
    }
}
