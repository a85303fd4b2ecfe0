//! The shapes that users meet on their first day, at any size. Each has a right and a faulty version.

use itertools::Itertools;

#[derive(Clone, Copy)]
pub enum Shape {
    /// Times that are each split into hours, minutes and seconds.
    Clock,
    /// Divisions by a number of guests, with quotient and remainder.
    Shares,
    /// A counter that wraps at this size. The faulty one takes as many rounds to overflow.
    Counter,
    /// The highest of this many bids.
    Bids,
    /// The median of this many readings and one more.
    Median,
    /// A loop that keeps a moving average of this many samples.
    Average,
    /// One choice among this many bands, each with a payload.
    Bands,
    /// Two-phase commit, with the votes in a `par`.
    Commit,
    /// This many requests in a row, each of which can be cancelled.
    Races,
    /// A family of this many workers, side by side, each of which can be given up on.
    TimeOuts,
    /// Two-phase commit of a family of this many roles, each of which can crash.
    Crashes,
    /// This many properties of one loop.
    Properties,
    /// This many protocols in one file.
    Protocols,
    /// A CSP counter with this many states.
    Process,
    /// A record of this many fields, an enum of this many variants, and this many definitions.
    Fields(Spelling),
    Variants(Spelling),
    Definitions(Spelling),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Spelling {
    Declared,
    /// The same protocol with plain variables.
    Flattened,
}

impl Shape {
    /// The file's name and its text.
    pub fn file(self, size: usize, is_right: bool) -> (String, String) {
        let either = |right, faulty| if is_right { right } else { faulty };
        let last_differs = |index: usize, right, faulty| if index + 1 < size { right } else { either(right, faulty) };
        let text = match self {
            Self::Clock => between_two((0..size).map(|index| clock(index, last_differs(index, "<=", "<")))),
            Self::Shares => between_two((0..size).map(|index| shares(index, last_differs(index, "<=", "<")))),
            Self::Counter => between_two([counter(size, is_right)]),
            Self::Bids => between_two([bids(size, either(">=", ">"))]),
            Self::Median => between_two([median(size, size / 2 + if is_right { 1 } else { 2 })]),
            Self::Average => between_two([average(size, either("60000", "90000"))]),
            Self::Bands => between_two([bands(size, is_right)]),
            Self::Commit => commit(size, either(" || ", " && ")),
            Self::Races => {
                between_two((0..size).map(|index| race(index, last_differs(index, "thanks() from A to B;", ""))))
            }
            Self::TimeOuts => time_outs(size, either("bye() from C to W[1..N];", "")),
            Self::Crashes => crashes(size, either("or { crash from P[i] to C; let yes[i]<C>: Bool = false; }", "")),
            Self::Properties => {
                let bound = |index| last_differs(index, "<=", "<");
                let properties =
                    (0..size).map(|index| format!("//@ invariant v + {index} {} {}", bound(index), 8 + index));
                between_two([counter(9, true)].into_iter().chain(properties))
            }
            Self::Protocols => {
                let protocol = |index| {
                    let body = clock(index, last_differs(index, "<=", "<")) + &counter(index + 2, true);
                    between_two([body]).replace(" P(", &format!(" P{index}("))
                };
                (0..size).map(protocol).join("\n")
            }
            Self::Fields(spelling) => fields(size, spelling, either("<=", "<")),
            Self::Variants(spelling) => variants(size, spelling, is_right),
            Self::Definitions(spelling) => definitions(size, spelling, either("<=", "<")),
            Self::Process => {
                return ("p.csp".into(), process(size, either("down -> C(k - 1)", "down -> STOP {up, down}")));
            }
        };
        ("p.scr".into(), text)
    }
}

fn between_two(statements: impl IntoIterator<Item = String>) -> String {
    format!("global protocol P(role A, role B) {{\n{}\n}}", statements.into_iter().join("\n"))
}

/// Each has its own length of an hour, so that one proof cannot serve for all.
fn clock(index: usize, bound: &str) -> String {
    let minutes = 60 + index;
    format!(
        "time{index}(t{index}: Nat) from A to B;
@[t{index} = {} * h{index} + 60 * m{index} + s{index} && m{index} < {minutes} && s{index} {bound} 59]
split{index}(h{index}: Nat, m{index}: Nat, s{index}: Nat) from B to A;\n",
        60 * minutes
    )
}

fn shares(index: usize, bound: &str) -> String {
    format!(
        "@[n{index} > {index}] bill{index}(t{index}: Nat, n{index}: Nat) from A to B;
@[t{index} = n{index} * q{index} + r{index} && r{index} {bound} n{index} - 1] share{index}(q{index}: Nat, r{index}: Nat) from B to A;"
    )
}

fn counter(size: usize, wraps: bool) -> String {
    let next = if wraps { format!("(k + 1) % {size}") } else { "k + 1".into() };
    format!(
        "rec L [k: Int = 0] {{ choice at A {{
  ask() from A to B; @[v = k && v < {size}] tell(v: Nat) from B to A; continue L [{next}];
}} or {{ quit() from A to B; }} }}"
    )
}

fn bids(count: usize, relation: &str) -> String {
    format!(
        "bids({}) from A to B;\n@[{} && ({})] best(top: Nat) from B to A;",
        (0..count).map(|index| format!("b{index}: Nat")).join(", "),
        (0..count).map(|index| format!("top {} b{index}", if index == 0 { relation } else { ">=" })).join(" && "),
        (0..count).map(|index| format!("top = b{index}")).join(" || ")
    )
}

fn median(count: usize, least_below: usize) -> String {
    let comparisons = |relation: &str| (0..=count).map(|index| format!("r{index} {relation} m")).join(", ");
    format!(
        "readings({}) from A to B;\n@[count({}) >= {least_below} && count({}) > {}] median(m: Int) from B to A;",
        (0..=count).map(|index| format!("r{index}: Int")).join(", "),
        comparisons("<="),
        comparisons(">="),
        count / 2
    )
}

fn average(samples: usize, largest: &str) -> String {
    format!(
        "rec L [mean: Int = 100] {{ choice at A {{
  @[1 <= r && r <= {largest}] sample(r: Int) from A to B; continue L [({} * mean + r) / {samples}];
}} or {{ done() from A to B; @[t = mean] report(t: u16) from B to A; }} }}",
        samples - 1
    )
}

fn bands(count: usize, is_covered: bool) -> String {
    let band = |index: usize| {
        let least = 10 * index + usize::from(!is_covered && index == count / 2);
        let upper = if index + 1 < count { format!(" && x < {}", 10 * (index + 1)) } else { String::new() };
        format!("{{ @[x >= {least}{upper} && fee{index} > x + {index}] band{index}(fee{index}: Nat) from B to A; }}")
    };
    format!("weight(x: Nat) from A to B;\nchoice at B {}", (0..count).map(band).join("\nor "))
}

fn commit(count: usize, connective: &str) -> String {
    let each = |separator: &str, write: &dyn Fn(usize) -> String| (0..count).map(write).join(separator);
    let everyone = each(", ", &|index| format!("P{index}"));
    format!(
        "global protocol Commit(role C, {}) {{
prepare(id: u64) from C to {everyone};
par {}
choice at C {{ @[{}] commit(id) from C to {everyone}; }} or {{ @[{}] abort(id) from C to {everyone}; }}\n}}",
        each(", ", &|index| format!("role P{index}")),
        each(" and ", &|index| format!("{{ vote(id, yes{index}: Bool) from P{index} to C; }}")),
        each(" && ", &|index| format!("yes{index}")),
        each(connective, &|index| format!("!yes{index}")),
    )
}

fn process(states: usize, at_top: &str) -> String {
    format!(
        "P = C(0)
C(k) = if k = 0 then (up -> C(1)) else if k = {states} then ({at_top}) else (up -> C(k + 1) | down -> C(k - 1))
assert P :[deadlock free]\n"
    )
}

/// Each field of the reply is at most its counterpart in the request.
fn fields(size: usize, spelling: Spelling, bound: &str) -> String {
    let list = |prefix: &str| (0..size).map(|index| format!("{prefix}f{index}: Nat")).join(", ");
    let assertion =
        |dot: &str| (0..size).map(|index| format!("b{dot}f{index} {bound} a{dot}f{index} + {index}")).join(" && ");
    let protocol = |request: String, reply: String, dot| {
        between_two([format!("ask({request}) from A to B;\n@[{}] tell({reply}) from B to A;", assertion(dot))])
    };
    match spelling {
        Spelling::Declared => format!("record R {{ {} }}\n{}", list(""), protocol("a: R".into(), "b: R".into(), ".")),
        Spelling::Flattened => protocol(list("a"), list("b"), ""),
    }
}

/// A branch for each variant. The faulty one forgets the last.
fn variants(size: usize, spelling: Spelling, is_right: bool) -> String {
    let choice = |prefix: &str| {
        let branch = |index| format!("{{ @[s = {prefix}{index}] m{index}() from B to A; }}");
        format!("choice at B {}", (0..size - usize::from(!is_right)).map(branch).join("\nor "))
    };
    match spelling {
        Spelling::Declared => {
            let names = (0..size).map(|index| format!("V{index}")).join(", ");
            format!("enum E {{ {names} }}\n{}", between_two(["tell(s: E) from A to B;".into(), choice("V")]))
        }
        Spelling::Flattened => between_two([format!("@[s < {size}] tell(s: Nat) from A to B;"), choice("")]),
    }
}

/// A chain of values, each bounded by a definition of its own.
fn definitions(size: usize, spelling: Spelling, bound: &str) -> String {
    let body = |index: usize, low: &str, value: &str| {
        format!("{low} + {index} <= {value} && {value} {bound} {low} + {}", 2 * index)
    };
    let message = |index: usize| {
        let [low, value] = [index, index + 1].map(|number| format!("x{number}"));
        let assertion = if spelling == Spelling::Declared {
            format!("d{index}({low}, {value})")
        } else {
            body(index, &low, &value)
        };
        format!("@[{assertion}] m{index}({value}: Int) from {};", ["B to A", "A to B"][index % 2])
    };
    let declared = (0..size).filter(|_| spelling == Spelling::Declared);
    let declarations =
        declared.map(|index| format!("def d{index}(low: Int, n: Int) = {};\n", body(index, "low", "n"))).join("");
    declarations + &between_two(["start(x0: Int) from A to B;".into()].into_iter().chain((0..size).map(message)))
}

fn race(index: usize, thanks: &str) -> String {
    format!(
        "order(id{index}: Int) from A to B;
choice at B {{ done(id{index}) from B to A; {thanks} }} or at A {{ cancel(id{index}) from A to B; cancelled() from B to A; }}"
    )
}

fn time_outs(size: usize, ending: &str) -> String {
    format!(
        "const N = {size};
global protocol Jobs(role C, role W[1..N]) {{
job(size: Nat) from C to W[1..N];
par i in 1..N {{ choice at W[i] {{ @[part <= size] result(part: Nat) from W[i] to C; }} or at C {{ late() from C to W[i]; }} }}
{ending}
}}
"
    )
}

fn crashes(size: usize, handling: &str) -> String {
    format!(
        "const N = {size};
global protocol Commit(reliable role C, role P[1..N]) {{
prepare() from C to P[1..N];
par i in 1..N {{ choice at P[i] {{ vote(yes[i]: Bool) from P[i] to C; }} {handling} }}
choice at C {{ @[all(i in 1..N: yes[i])] commit() from C to P[1..N]; }}
or {{ @[some(i in 1..N: !yes[i])] abort() from C to P[1..N]; }}
}}
"
    )
}
