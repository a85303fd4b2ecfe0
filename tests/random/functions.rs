//! Random functions on lists, tuples and dataclasses give the values, or the exception, that CPython gives them.
//!
//! In one test the arguments are pinned by assumptions. In the other they are any of a few, on which CPython tries a claim.

use crate::campaign::{self, Case, Outcome};
use fastrand::Rng;
use itertools::Itertools;
use scribble_check::{Language, Options, Source, Verdict, analyse};
use std::process::Command;

const HEAD: &str = "from dataclasses import dataclass
LIMIT = 2
@dataclass
class Box:
    size: int
    items: list[int]
    def put(self, item: int) -> int:
        self.items.append(item)
        return self.size
def twice(v):
    return v + v
def f(xs: list[int], n: int):
";
const OPENING: [&str; 4] = ["ys = [1, 2]", "k = 0", "pair = (n, 1)", "box = Box(1, [3])"];
const OBSERVED: &str = "(n, k, pair[0], box.size, xs, ys, box.items)";

/// For each argument, prints the exception or the values at the end. `raise` prints nothing.
const HARNESS: &str = "
import sys
exec(sys.argv[1])
for xs, n in eval(sys.argv[2]):
    try:
        print(repr(f(list(xs), n)).replace('True', '1').replace('False', '0'))
    except KeyError:
        pass
    except Exception as error:
        print(type(error).__name__)
";

struct Writer<'a> {
    random: &'a mut Rng,
    /// Whether `v` has a value.
    has_item: bool,
}

impl Writer<'_> {
    fn one_of<'w>(&mut self, words: &[&'w str]) -> &'w str {
        words[self.random.usize(..words.len())]
    }

    fn name(&mut self) -> &'static str {
        self.one_of(&["xs", "xs", "ys", "box.items"])
    }

    fn generator(&mut self, depth: u32, element: fn(&mut Self, u32) -> String) -> String {
        let over = self.iterable(depth);
        let had_item = std::mem::replace(&mut self.has_item, true);
        let filter = if self.random.u8(..3) == 0 { format!(" if {}", self.test(depth)) } else { String::new() };
        let text = format!("{} for {over}{filter}", element(self, depth));
        self.has_item = had_item;
        text
    }

    fn iterable(&mut self, depth: u32) -> String {
        match self.random.u8(..8) {
            0 => format!("v, w in {}", self.one_of(&["enumerate(xs)", "zip(xs, ys)", "enumerate(reversed(ys), 1)"])),
            1 => format!(
                "v in {}",
                self.one_of(&["range(n % 3)", "range(len(xs))", "reversed(xs)", "pair", "range(3, n % 3, -2)"])
            ),
            _ => format!("v in {}", self.list(depth)),
        }
    }

    fn list(&mut self, depth: u32) -> String {
        let Some(inner) = depth.checked_sub(1) else { return self.name().into() };
        match self.random.u8(..12) {
            0 => format!("{}[{}:{}]", self.name(), self.number(0), self.one_of(&["", "-1", "2", "k"])),
            1 => format!("{}[{}]", self.name(), self.one_of(&["::-1", ":n", "::2", "1::-1", ":", "n:-3:-2"])),
            2 => format!("({}[:] + {})", self.name(), self.list(inner)),
            3 => format!("[{}, {}]", self.number(inner), self.number(0)),
            4 => format!("[{}]", self.generator(inner, Self::number)),
            5 => format!("{}({})", self.one_of(&["list", "sorted"]), self.list(inner)),
            6 => format!("([{}] * ({} % 3))", self.number(0), self.number(0)),
            _ => self.name().into(),
        }
    }

    fn test(&mut self, depth: u32) -> String {
        let inner = depth.saturating_sub(1);
        match self.random.u8(..if depth == 0 { 2 } else { 8 }) {
            0 | 1 => format!("{} {} {}", self.number(inner), self.one_of(&["<", "==", ">="]), self.number(0)),
            2 => format!("{} {} {}", self.number(0), self.one_of(&["in", "not in"]), self.list(inner)),
            3 => format!("{} {} {}", self.list(inner), self.one_of(&["==", "!="]), self.list(inner)),
            4 | 5 => format!("{}({})", self.one_of(&["all", "any"]), self.generator(inner, Self::test)),
            6 => self.one_of(&["xs is ys", "not xs", "pair == (k, 1)", "box == Box(1, ys)", "n in pair"]).into(),
            _ => format!("({} {} {})", self.test(inner), self.one_of(&["and", "or"]), self.test(inner)),
        }
    }

    fn number(&mut self, depth: u32) -> String {
        let Some(inner) = depth.checked_sub(1) else {
            let has_item = self.has_item && self.random.bool();
            return if has_item {
                "v"
            } else {
                self.one_of(&["n", "k", "0", "1", "(-1)", "LIMIT", "pair[0]", "box.size"])
            }
            .into();
        };
        match self.random.u8(..24) {
            0..3 => format!("({} {} {})", self.number(inner), self.one_of(&["+", "-"]), self.number(inner)),
            3..6 => format!("{}({})", self.one_of(&["len", "sum", "len", "sum", "max", "min"]), self.list(inner)),
            6 | 7 => format!("sum({})", self.generator(inner, Self::number)),
            8 => format!("{}[{}]", self.list(inner), self.number(0)),
            9 => format!("{}.{}({})", self.name(), self.one_of(&["count", "count", "index"]), self.number(0)),
            10 => format!("({} if {} else {})", self.number(inner), self.test(inner), self.number(0)),
            11 => format!("twice({})", self.number(inner)),
            12 => format!("{} ** {}", self.number(0), self.one_of(&["2", "(n % 3)"])),
            13 => format!("divmod(7, {})[1]", self.number(0)),
            _ => self.number(0),
        }
    }

    fn under(&mut self, head: String) -> Vec<String> {
        let body = [self.statement(false), self.statement(false)].concat();
        [head].into_iter().chain(body.into_iter().map(|line| format!("    {line}"))).collect()
    }

    fn statement(&mut self, may_nest: bool) -> Vec<String> {
        let (number, name) = (self.number(2), self.name());
        vec![match self.random.u8(..20) {
            0 | 1 if may_nest => {
                let head = format!("if {}:", self.test(2));
                return self.under(head);
            }
            2..5 if may_nest => {
                // The body may make the list longer, so the rounds are counted.
                let head = format!("for {}:", self.iterable(1));
                self.has_item = true;
                let mut lines = self.under(head);
                self.has_item = false;
                lines.insert(0, "rounds = 0".into());
                lines.extend(["    rounds += 1", "    if rounds > 2:", "        break"].map(String::from));
                return lines;
            }
            5 | 6 => format!("{name}.{}({number})", self.one_of(&["append", "append", "append", "remove"])),
            7 => format!("{name}.{}()", self.one_of(&["reverse", "sort", "clear", "pop"])),
            8 => format!("k += {name}.pop({})", self.one_of(&["", "0", "n"])),
            9 => format!("{name}.insert({}, {number})", self.number(0)),
            10 => format!("{name} += {}", self.list(1)),
            11 | 12 => format!("{name} = {}", self.list(2)),
            13 => format!("{name}[{}] {} {number}", self.one_of(&["0", "-1", "n"]), self.one_of(&["=", "+="])),
            14 => format!("box.size += box.put({number})"),
            15 => self
                .one_of(&[
                    "xs, ys = ys, xs",
                    "box = Box(k, xs)",
                    "pair = pair[1], k",
                    "k, n = pair",
                    "xs = ys = xs[1:]",
                ])
                .into(),
            16 => return vec![format!("if {}:", self.test(1)), "    raise KeyError('no')".into()],
            _ => format!("k = {number}"),
        }]
    }
}

fn indented(lines: &[String]) -> String {
    lines.iter().map(|line| format!("    {line}\n")).collect()
}

fn body(random: &mut Rng) -> String {
    let mut writer = Writer { random, has_item: false };
    let statements = (0..2).flat_map(|_| writer.statement(true));
    indented(&OPENING.map(String::from).into_iter().chain(statements).collect_vec())
}

/// One line for each of the arguments with which the function does not `raise`.
fn results(body: &str, returned: &str, arguments: &str) -> Vec<String> {
    let program = format!("{HEAD}{body}    return {returned}\n");
    let output = Command::new("python3")
        .args(["-S", "-c", HARNESS, &program, arguments])
        .output()
        .expect("python3 is installed");
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().map(String::from).collect()
}

/// `printed` has CPython's exceptions, and a 0 for each run on which the claim is false.
fn judge(assumption: &str, body: &str, claim: &str, printed: &[String]) -> (Case, Outcome) {
    let text = format!("{HEAD}    assume('{assumption}')\n{body}    postcondition('{claim}', False)\n");
    let code = |line: &String| match line.as_str() {
        "0" => Some("property-fails"),
        "ZeroDivisionError" => Some("division-by-zero"),
        "IndexError" | "ValueError" => Some("out-of-range"),
        _ => None,
    };
    let expected = printed.iter().filter_map(code).collect_vec();
    let report = analyse(Source::new("random.py", text.as_str()), Language::Python, &Options::default());
    let mut errors = report.diagnostics.iter().filter(|found| found.is_error());
    let outcome = match report.verdict() {
        Verdict::Proved if expected.is_empty() => Outcome::Right,
        Verdict::Failed if errors.all(|found| expected.contains(&found.code.name())) => Outcome::Wrong,
        Verdict::Undecided => Outcome::Open("undecided"),
        _ => Outcome::Disagreement(format!("CPython gives {}", printed.iter().unique().join(", "))),
    };
    (Case { text, report }, outcome)
}

fn is_list(name: &str, elements: &[&str]) -> String {
    let each = elements.iter().enumerate().map(|(index, element)| format!(" & {name}[{index}] = {element}"));
    format!("len({name}) = {}{}", elements.len(), each.format(""))
}

#[test]
fn values_agree_with_cpython() {
    campaign::run(40, |random| {
        let xs = (0..random.usize(..4)).map(|_| random.i32(-2..4).to_string()).collect_vec();
        let (n, body) = (random.i32(-2..4), body(random));
        let printed = results(&body, OBSERVED, &format!("[([{}], {n})]", xs.join(", ")));
        let claim = printed.first().and_then(|line| line.strip_prefix('(')).map_or("TRUE".into(), |values| {
            let mut parts = values
                .split('[')
                .map(|part| part.split([',', ']', ')', ' ']).filter(|value| !value.is_empty()).collect_vec());
            let numbers = ["n", "k", "pair[0]", "box.size"].into_iter().zip(parts.next().unwrap());
            let lists =
                ["xs", "ys", "box.items"].into_iter().zip(parts).map(|(name, elements)| is_list(name, &elements));
            numbers.map(|(name, value)| format!("{name} = {value}")).chain(lists).join(" & ")
        });
        let assumption = format!("n = {n} & {}", is_list("xs", &xs.iter().map(String::as_str).collect_vec()));
        if claim != "TRUE" && random.u8(..4) == 0 {
            return judge(&assumption, &body, &format!("!({claim})"), &["0".into()]);
        }
        judge(&assumption, &body, &claim, &printed)
    });
}

#[test]
fn claims_agree_with_cpython_on_all_short_lists() {
    const CLAIMS: [&str; 8] = [
        "len(ys) >= 2",
        "k <= sum(xs) + 3",
        "all(x >= -1 for x in xs)",
        "1 in ys or k != 0",
        "len(xs) <= 2",
        "xs != ys",
        "any(x > 0 for x in box.items if x != 1)",
        "sum(x for x in xs if x > 0) <= len(xs)",
    ];
    let lists = (0..=2).flat_map(|length| (0..length).map(|_| -1..=1).multi_cartesian_product());
    let arguments = lists.cartesian_product(-1..=2).map(|(xs, n)| format!("({xs:?}, {n})")).join(", ");
    campaign::run(40, |random| {
        let (claim, body) = (CLAIMS[random.usize(..CLAIMS.len())], body(random));
        let printed = results(&body, claim, &format!("[{arguments}]"));
        judge("len(xs) <= 2 and -1 <= n <= 2 and all(-1 <= x <= 1 for x in xs)", &body, claim, &printed)
    });
}
