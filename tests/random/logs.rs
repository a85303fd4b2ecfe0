//! `monitor`, with its shortcut, refuses the same line of a shuffled and spoilt log as `trace` does.

use crate::campaign::{self, Case, Outcome};
use itertools::Itertools;
use scribble_check::driver::{Options, Session};
use scribble_check::lang::Language;
use scribble_check::limits::on_large_stack;
use scribble_check::source::Source;

const BODIES: [&str; 4] = [
    "rec L [n<A, B>: Int = 0] { @[x > n] a(x: Int) from A to B; c(z: u64) from C to D; @[y = z % 7] d(y: Int) from D to C; b() from B to C; continue L [x]; }",
    "rec L { par { a(x: u8) from A to B; @[y >= x] b(y: Int) from B to A; } and { c(s: String) from C to D; @[t = s] d(t: String) from D to C; } continue L; }",
    "a(k: Int) from A to B; rec L { choice at A { @[x < k] m(x: Int) from A to B; c() from B to C; } or { @[x >= k] m(x: Int) from A to B; d() from B to C; } e() from D to C; continue L; }",
    "rec L [n<A>: Int = 1] { choice at A { @[x = n * 1000] a(x: Int) from A to B; continue L [x]; } or { b() from A to B; } } c(w: Bool) from C to D;",
];

/// From `A->B:label(x = 1)`.
fn as_json(event: &str) -> String {
    let (roles, message) = event.split_once(':').unwrap();
    let ((from, to), (label, values)) =
        (roles.split_once("->").unwrap(), message.trim_end_matches(')').split_once('(').unwrap());
    let values = values.split_once(" = ").map_or(String::new(), |(name, value)| format!("\"{name}\": {value}"));
    format!(r#"{{"from": "{from}", "to": "{to}", "label": "{label}", "values": {{{values}}}}}"#)
}

#[test]
fn monitor_and_trace_agree() {
    campaign::run(150, |random| {
        let text =
            format!("global protocol P(role A, role B, role C, role D) {{ {} }}", BODIES[random.usize(..BODIES.len())]);
        let (source, options) = (|| Source::new("random.scr", text.as_str()), Options::default());
        let session = || Session::new(Language::Scribble, &options, false);
        let drawn = on_large_stack(|| {
            session().trace(source(), None, |traced, _| {
                (0..20).map_while(|_| traced.step_at_random(random).ok()?).collect_vec()
            })
        });
        let mut events = drawn.unwrap().ok().unwrap();
        for _ in 0..random.usize(..5) {
            let at = random.usize(1..events.len());
            if random.u32(..6) > 0 {
                events.swap(at - 1, at)
            } else {
                events[at] = events[at].replacen("= ", "= 1", usize::from(events[at].contains(char::is_numeric)))
            }
        }
        let traced = on_large_stack(|| {
            session().trace(source(), None, |traced, _| {
                events.iter().position(|event| traced.step(event.as_bytes()).is_err())
            })
        });
        let (refused, log) = (traced.unwrap().ok().unwrap(), events.iter().map(|event| as_json(event)).join("\n"));
        let report = on_large_stack(|| session().monitor(source(), None, ("log", log.as_bytes()), false)).unwrap();
        let outcome = match refused {
            _ if refused.map(|at| at + 1) != report.log_line => {
                Outcome::Disagreement(format!("trace refuses {refused:?} of\n{log}"))
            }
            Some(_) => Outcome::Wrong,
            None => Outcome::Right,
        };
        (Case { text, report }, outcome)
    });
}
