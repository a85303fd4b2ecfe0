//! Functions that are checked where they stand, for all their arguments.

use crate::support::python;
use scribble_check::Verdict;

/// The first claim is proved at the end of the function, and the second is refuted.
#[track_caller]
fn tells_apart(function: &str, right: &str, wrong: &str) {
    python(&format!("{function}\n  postcondition('{right}', False)")).is_proved();
    python(&format!("{function}\n  postcondition('«{wrong}»', False)")).fails("property-fails");
}

#[test]
fn parameters_are_inputs_and_constants_are_seen() {
    let clamp =
        "TOP = 2 ** 8 - 1\ndef clamp(x: int, low: int = 0):\n  assume('low <= TOP')\n  r = max(low, min(x, TOP))";
    tells_apart(clamp, "low <= r <= 255", "0 <= r");
    python("def f(x: int):\n  start_nuxmv()\n  y = abs(x)\n  postcondition('y >= x', False)\n  end_nuxmv()")
        .is_proved();
    python("def f(name: str, x: int):\n  postcondition('x * x >= 0', False)").is_proved();
    python("def f(name: str):\n  n = len(«name»)\n  postcondition('n >= 0', False)").fails("unsupported");
}

#[test]
fn raise_ends_the_run_and_print_is_passed_over() {
    let checked = "import math\ndef f(n: int):\n  if n < 1:\n    raise ValueError(f'{n} is small')\n  print('n is', n)";
    tells_apart(checked, "n > 0", "n > 1");
    python("def f(n: int):\n  print(«1 // n»)\n  postcondition('TRUE', False)").fails("division-by-zero");
}

#[test]
fn tuples_are_values() {
    let split = "def f(seconds: int):\n  parts = divmod(seconds, 60)\n  minutes, rest = parts";
    tells_apart(split, "60 * minutes + rest == seconds and parts[1] >= 0", "minutes >= 0");
}

#[test]
fn a_loop_over_a_list_is_proved_for_every_length() {
    let largest =
        "def f(xs: list[int]):\n  assume('len(xs) > 0')\n  best = xs[0]\n  for x in xs:\n    best = max(best, x)";
    tells_apart(largest, "best in xs and all(x <= best for x in xs)", "best >= 0");
    let total = "def f(xs: list[int]):\n  total = 0\n  for x in xs:\n    total += x";
    tells_apart(total, "total == sum(xs)", "len(xs) < 9 or total != 100");
    let running =
        "def f(xs: list[int]):\n  out = []\n  total = 0\n  for x in xs:\n    total += x\n    out.append(total)";
    tells_apart(running, "len(out) == len(xs) and total == sum(xs)", "len(out) == len(xs) and total == sum(out)");
    let drain = "def f(xs: list[int]):\n  n = len(xs)\n  out = []\n  while xs:\n    out.append(xs.pop())";
    tells_apart(drain, "len(out) == n", "len(out) == len(xs)");
}

#[test]
fn slices_comprehensions_and_equality_are_read() {
    tells_apart("def f(xs: list[int], k: int):\n  same = xs[:k] + xs[k:] == xs", "same", "not same");
    let positives = "def f(xs: list[int]):\n  ys = [x for x in xs if x > 0]";
    tells_apart(positives, "0 not in ys and len(ys) <= len(xs)", "len(ys) == len(xs)");
    tells_apart("def f(xs: list[int]):\n  b = any(x < 0 for x in xs)", "b or all(x >= 0 for x in xs)", "b");
}

#[test]
fn an_empty_list_has_no_element() {
    for taken in ["«xs.pop()»", "max(«xs»)", "«xs[-1]»"] {
        python(&format!("def f(xs: list[int]):\n  x = {taken}\n  postcondition('TRUE', False)")).fails("out-of-range");
    }
}

#[test]
fn an_assumption_is_about_the_argument_though_its_name_is_bound_again() {
    tells_apart("def f(xs: list[int]):\n  assume('len(xs) == 3')\n  xs = xs[1:]", "len(xs) == 2", "len(xs) == 3");
}

const ACCOUNT: &str = "from dataclasses import dataclass\n@dataclass\nclass Account:\n  balance: int\n";

#[test]
fn two_parameters_can_be_one_object() {
    let pay = |assumed: &str, claim: &str| {
        python(&format!(
            "{ACCOUNT}def pay(a: Account, b: Account):\n  assume('{assumed}')\n  before = a.balance
  a.balance -= 1\n  b.balance += 1\n  postcondition('{claim}', False)"
        ))
    };
    pay("a is not b", "a.balance < before").is_proved();
    pay("TRUE", "«a.balance < before»").fails("property-fails");
}

#[test]
fn a_method_is_checked_for_every_instance() {
    let method = |claim: &str| {
        python(&format!("{ACCOUNT}  def double(self):\n    self.balance *= 2\n    postcondition('{claim}', False)"))
    };
    method("self.balance != 1").is_proved();
    method("«self.balance != 2»").fails("property-fails");
}

#[test]
fn an_assumption_of_a_called_function_is_a_precondition() {
    let helper = "def share(n):\n  assume('n > 0')\n  return 12 // n\ndef f(k: int):\n";
    python(&format!("{helper}  s = share(abs(k) + 1)\n  postcondition('s <= 12', False)")).is_proved();
    python(&format!("{helper}  s = «share(abs(k))»\n  postcondition('s <= 12', False)")).fails("property-fails");
}

#[test]
fn rounding_is_warned_of_only_where_it_can_matter() {
    let halve = |assumed: &str, claim: &str| {
        python(&format!("def f(n: int):\n  assume('{assumed}')\n  half = n // 2\n  postcondition('{claim}', False)"))
    };
    halve("TRUE", "«n < 0 -> n mod 2 <= 0»").gives(Verdict::Proved, &["rounding"]);
    halve("n >= 0", "half = n / 2").is_proved();
    halve("TRUE", "half == n // 2").is_proved();
}

#[test]
fn an_augmented_assignment_looks_its_index_up_again() {
    tells_apart("xs = [1, 2, 4]\nif True:\n  xs[-1] += xs.pop()", "xs[1] == 8", "xs[1] == 2");
    python("xs = [1, 2]\n«xs[1]» += xs.pop()\ninvarspec('TRUE')").fails("out-of-range");
}

#[test]
fn every_comparison_of_a_spec_chains() {
    tells_apart("def f(a: int):\n  b = a", "a == b < b + 1 != a", "a == b == 0");
    tells_apart("def f(a: bool):\n  b = a", "(a == b) == True", "a == b == True");
}

#[test]
fn a_comparison_that_would_raise_makes_no_spec_true() {
    let zeros = "def f(n: int):\n  xs = [0 for i in range(n)]";
    tells_apart(zeros, "not xs or not xs[0] > 0", "not xs[0] > 0");
    tells_apart(zeros, "not any(xs[i] < 0 for i in range(n))", "not any(xs[i + 1] < 0 for i in range(n))");
}

#[test]
fn a_spec_has_slices_pairs_and_conditionals() {
    let reversed = "def f(xs: list[int]):\n  ys = list(reversed(xs))";
    tells_apart(reversed, "ys == xs[::-1]", "ys[1:] == xs[1:]");
    tells_apart(reversed, "all(x == ys[-1 - i] for i, x in enumerate(xs))", "all(x == y for x, y in zip(xs, ys))");
    tells_apart("def f(a: int):\n  b = abs(a)", "b == (a if a > 0 else -a)", "b == (a if a < 0 else -a)");
    tells_apart("def f(a: int):\n  pass", "sum(range(6, 0, -2)) == 12", "0 in range(6, 0, -2)");
    python("def f(a: int):\n  t = (a, 1)\n  xs = [a, 1]\n  postcondition('«t == xs»', False)").fails("type-mismatch");
}

#[test]
fn a_list_of_the_module_is_a_constant_only_if_nothing_can_change_it() {
    let days = |rest: &str, read: &str| {
        python(&format!(
            "DAYS = [31, 28, 31]\n{rest}\ndef f(month: int):\n  assume('0 <= month < 3')\n  d = {read}[month]\n  postcondition('d > 27', False)"
        ))
    };
    days("TOTAL = sum(DAYS)", "DAYS").is_proved();
    for change in ["DAYS[0] = 1", "same = DAYS", "view = reversed(DAYS)", "def g(): DAYS.pop()"] {
        days(change, "«DAYS»").fails("unknown-variable");
    }
}

#[test]
fn replace_makes_a_new_instance() {
    let emptied = format!("from dataclasses import replace\n{ACCOUNT}def f(a: Account):\n  b = replace(a, balance=0)");
    tells_apart(&emptied, "b.balance == 0 and b is not a", "a.balance == 0");
}

#[test]
fn a_dataclass_that_is_changed_afterwards_is_not_followed() {
    let function = "def f(n: int):\n  same = Account(n) == Account(n)\n  postcondition('same', False)";
    python(&format!("{ACCOUNT}«Account.__eq__ = None»\n{function}")).fails("unsupported");
}
