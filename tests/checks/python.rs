mod functions;
mod names;
mod surroundings;

use crate::support::{Case, folder, python, run, run_in};
use scribble_check::Verdict;

/// The values at the end are just these.
#[track_caller]
fn ends_with(program: &str, values: &str) {
    python(&format!("{program}\npostcondition('{values}', False)\nltlspec('F G ({values})')")).is_proved();
    python(&format!("{program}\npostcondition('«!({values})»', False)")).fails("property-fails");
}

#[test]
fn the_programs_of_pynuxmvs_manual_are_proved() {
    python(
        "from pynuxmv.main import *\n\na = 0\nb = 0\nwhile (a + b < 2):\n  if b == 0 and a == 1:\n    b = 1\n  else:\n    if b == 1 and a == 1:\n      b = 0
  if a == 1:\n    a = 0\n  else:\n    a = 1\n\nltlspec(\"«F (a = 1 & b = 0) & G a = 0»\")\nltlspec(\"F (a = 1 & b = 1)\")
ltlspec(\"(a = 0 & b = 0) -> F (a = 1 & b = 0)\")\nltlspec(\"(a = 1 & b = 0) -> F (a = 0 & b = 1)\")\nltlspec(\"(a = 0 & b = 1) -> F (a = 1 & b = 1)\")",
    )
    .fails("property-fails");
    python("import os\nstart_nuxmv()\nb: bool = False\nx = 0\nwhile (x < 10 and not b):\n\tx += 1\nltlspec('F x = 10')\ninvarspec('!b')\nend_nuxmv()\nprint(x)").is_proved();
    python(
        "x = 0\ny = 1\nl: list = [1,2,3]\nwhile (y < 10):\n  x += 1\n  y += 1\n  l[2] = l[2] + x
postcondition('y = 10', False)\npostcondition('x = 9', False)\npostcondition('l[2] = 48', True)",
    )
    .is_proved();
}

#[test]
fn what_pynuxmv_mistranslates_has_cpythons_values() {
    ends_with("a = 2\nx = (a + 3) * 4\ny = a > 5 and (a > 9 or a > 0)", "x = 20 & !y");
    ends_with("t = 0\nfor i in range(3):\n  for j in range(2):\n    t += 1", "t = 6 & i = 2 & j = 1");
    ends_with("a = 5\nb = 1 < a < 3", "!b");
    ends_with("a = -7\nq = a // 2\nr = a % 2\ns = 7 % -2\nt = 7 // -2", "q = -4 & r = 1 & s = -1 & t = -4");
    python("x = 0\nx = 1\nltlspec('x = 0 & X x = 1')").is_proved();
    ends_with("n = 0\nfor i in range(9):\n  if i == 2:\n    continue\n  if i == 4:\n    break\n  n += 1", "n = 3");
    python("x = 1\nassert «x == 2»").fails("property-fails");
}

#[test]
fn a_false_premise_does_not_carry_a_strong_postcondition() {
    python("x = 1\npostcondition('«x = 2»', False)\npostcondition('«x = 3»', True)")
        .gives(Verdict::Failed, &["property-fails"; 2]);
}

#[test]
fn each_statement_and_test_is_one_step() {
    python("x = 0\nif x == 0:\n  pass\n  x = 1\nltlspec('X X x = 0 & X X X x = 1')").is_proved();
    python("def f():\n  return 1\nx = 0\nx = f()\nltlspec('X x = 0 & X X x = 1')").is_proved();
    python("x = 0\nfor i in range(2):\n  x += 1\nltlspec('X (i = 0 & x = 0) & X X X (i = 1 & x = 1)')").is_proved();
}

#[test]
fn a_postcondition_is_checked_where_it_stands() {
    python("x = 0\npostcondition('x = 0', False)\nwhile x < 3:\n  x += 1\n  postcondition('x > 0', False)").is_proved();
    let report = python("x = 0\nwhile x < 3:\n  x += 1\n  postcondition('«x < 2»', False)").fails("property-fails");
    assert_eq!(run(&report), ["x = 0", "while x < 3:", "x += 1  x = 1", "while x < 3:", "x += 1  x = 2"]);
}

#[test]
fn inputs_are_all_values_that_the_assumptions_allow() {
    let halving = "n: int\nassume('n >= 0')\nh = 0\nk = n\nwhile k > 1:\n  k -= 2\n  h += 1\n";
    python(&format!("{halving}postcondition('h = n / 2', False)\nltlspec('F G k <= 1')")).is_proved();
    assert_eq!(run(&python(&format!("{halving}invarspec('«h < 2»')")).fails("property-fails"))[0], "n = 4, h = 0");
    python("n: int\nwhile n != 0:\n  n -= 1\nltlspec('«F n = 0»')").fails("property-fails");
    python("n: int\nassume('n > 0')\nassume('«n < 0»')").fails("unsatisfiable");
    python("n: int\nn += 1\nassume('«n > 0»')").fails("unsupported");
}

#[test]
fn few_inputs_are_tried_one_by_one() {
    let factorial = "n: int\nassume('n in 0..30')\nf = 1\nfor i in range(1, n + 1):\n  f *= i\n";
    python(&format!("{factorial}postcondition('n = 0 | f mod n = 0', False)")).is_proved();
}

#[test]
fn an_endless_loop_keeps_its_invariant_and_unsettled_liveness_is_undecided() {
    python("x = 0\ny = 0\nwhile True:\n  y += 2\n  x += 1\ninvarspec('y >= x')\nltlspec('F x = 7')").is_proved();
    python("x = 0\nwhile True:\n  x += 1\ninvarspec('«x < 100000»')").fails("property-fails");
    let collatz =
        "n: int\nassume('n > 0')\nwhile n != 1:\n  n = n // 2 if n % 2 == 0 else 3 * n + 1\nltlspec('«F n = 1»')";
    assert_eq!(python(collatz).within_seconds(3).report().verdict(), Verdict::Undecided);
}

#[test]
fn a_statement_that_can_raise_is_a_finding() {
    python("n: int\nx = «10 // (n - 3)»").fails("division-by-zero");
    python("n: int\nx = n != 3 and 10 // (n - 3)").is_proved();
    python("n: int\nassume('n in -4..2')\nl = [1, 2, 3]\nx = «l[n]»").fails("out-of-range");
    python("b: bool\nif b:\n  x = 1\ny = «x»").fails("unknown-variable");
    python("def f(n):\n  if n > 0:\n    return 1\nn: int\nx = «f(n)»").fails("type-mismatch");
    python("n: int\nfor i in range(0, 9, «n»):\n  pass").fails("out-of-range");
}

#[test]
fn two_names_for_one_list_see_the_same_elements() {
    ends_with("a = [1, 2]\nb = a\nb[0] = 9", "a[0] = 9 & a[-1] = 2");
    ends_with("m = [[0] * 2] * 2\nm[0][1] = 5", "m[1][1] = 5");
    ends_with("def clear(l):\n  l[0] = 0\n  l = [7]\na = [3]\nclear(a)", "a[0] = 0");
    ends_with("new = [0]\nfor i in range(3):\n  old = new\n  new = [i]", "old[0] = 1 & new[0] = 2");
}

#[test]
fn numbers_have_no_bound() {
    ends_with("x = 1\nfor i in range(100):\n  x *= 2", "x = 1267650600228229401496703205376");
}

#[test]
fn anything_else_is_refused_where_it_stands() {
    for line in
        ["y = «print(x)»", "y = «x / 2»", "y = «'a'»", "y = «{x}»", "y = «l.append(1)»", "l[«1:»] = l", "«del» x"]
    {
        python(&format!("x = 1\nl = [1]\n{line}\ninvarspec('x = 1')")).fails("unsupported");
    }
    python("def f(n):\n  return «f(n)»\nx = f(1)").fails("unsupported");
    python("x = 1\ninvarspec(«'x = ' + '1'»)").fails("unsupported");
    python("x = 1\ninvarspec('x «@» 2 = 0')").fails("syntax");
    python("x = 1\ninvarspec('«y» = 1')").fails("unknown-variable");
    python("x = «=» 1").fails("syntax");
}

#[test]
fn blocks_are_checked_apart_and_no_spec_is_passed_over() {
    let block = |value| format!("start_nuxmv()\nx = {value}\ninvarspec('x = {value}')\nend_nuxmv()\n");
    let within = format!("def main():\n  {}return 0\n", block(3).replace('\n', "\n  "));
    assert_eq!(
        python(&format!("{}print(1)\n{}{within}", block(1), block(2))).gives(Verdict::Proved, &[]).properties.len(),
        3
    );
    python(&format!("{}«invarspec('FALSE')»", block(1))).fails("syntax");
    python("«start_nuxmv()»\nx = 1").fails("syntax");
    python("def f():\n  postcondition('«FALSE»', False)\nx = 1").fails("property-fails");
}

#[test]
fn a_folder_leaves_out_files_with_no_spec_and_none_is_run() {
    let folder = folder(&[
        ("tool.py", "# ltlspec\nopen('made', 'w')\n"),
        ("spec.py", "\u{feff}caf\u{e9} = 1\r\ninvarspec('caf\u{e9} = 1')"),
    ]);
    assert_eq!(run_in(folder.path(), &["."]).output, "./spec.py: proved (1 property)\n");
    assert_eq!((run_in(folder.path(), &["tool.py"]).status, folder.path().join("made").exists()), (1, false));
}

#[test]
fn a_function_that_code_outside_may_have_replaced_is_not_followed() {
    let block = |call: &str| format!("start_nuxmv()\nassert «{call}»(1) == 1\nend_nuxmv()");
    for outside in
        ["if True:\n  def f(n): return 2", "from os import getpid as f", "del f", "def g():\n  global f\n  f = 1"]
    {
        python(&format!("def f(n): return 1\n{outside}\n{}", block("f"))).fails("unsupported");
    }
    python(&format!("from operator import neg as abs\n{}", block("abs"))).fails("unsupported");
    python("def g(abs):\n  max = 1\nstart_nuxmv()\nassert abs(max(1, 0)) == 1\nend_nuxmv()").is_proved();
}

#[test]
fn an_invariant_applies_from_when_its_variable_is_set() {
    let division = "n: int\nassume('n >= 0')\nq = 0\nr = n\nwhile r >= 7:\n  r -= 7\n  q += 1\n";
    python(&format!("{division}postcondition('n = 7 * q + r', False)\ninvarspec('r >= 0')")).is_proved();
}

#[test]
fn what_is_not_supported_is_said_once_and_has_no_echo() {
    python("n = 0\nn += 1\ndef f(k=«n»):\n  return k\nstart_nuxmv()\ny = f()\nend_nuxmv()").fails("unsupported");
    python("a = [1]\n«a *= 2»\ninvarspec('TRUE')").fails("unsupported");
}

#[test]
fn a_spec_is_the_value_of_its_string() {
    python(r#"x = 1; invarspec("«x > 0 -- positive\n & x < 0»")"#).fails("property-fails");
    python(r#"x = 1; invarspec(r"x > 0 -- positive\n & x < 0")"#).is_proved();
    python(r#"xy = 1; invarspec("\x78\171\t\u003e\N{SPACE}\U00000030")"#).is_proved();
    python("xy = 1\ninvarspec('x' \"y >\"  # joined\n  r'= 1' \"\"\"\r\n& xy \\\r\n< 2\"\"\")").is_proved();
    python("x = 1\npostcondition('«x = 1 ' '& x = 2»', False)").fails("property-fails");
    python("n: int\nassume('n > 0 -- and\\n & n < 3')\ninvarspec('n < 3')").is_proved();
    python("x = 1\ninvarspec(«f'x > 0'»)").fails("unsupported");
    let report = python(r#"x = 1; invarspec("x > 0 -- one\n" "& x < 2")"#).report();
    assert_eq!(report.properties[0].text, "invarspec x > 0 & x < 2");
}

#[test]
fn faults_in_a_string_with_escapes_point_into_the_file() {
    python(r#"x = 1; invarspec("\tx > 0 -- é\n" ' & «\x79é» > 0')"#).fails("unknown-variable");
    python(r#"x = 1; invarspec("x >\n«\»d")"#).fails("syntax");
    python("x = 1; invarspec('x >\\\n 0 «&»' '')").fails("syntax");
    python(r#"x = 1; invarspec("«\n»")"#).fails("syntax");
    python("x = 1; invarspec(«»'' '')").fails("syntax");
}

#[test]
fn a_spec_in_a_function_reads_its_locals() {
    let lower = |spec: &str, calls: &str| python(&format!("def lower(n):\n  {spec}\n  n -= 5\n{calls}"));
    lower("invarspec('«n >= 0»')", "n = 9\nlower(3)").fails("property-fails");
    lower("invarspec('«n >= 0»')", "lower(9)\nlower(4)\nlower(9)").fails("property-fails");
    lower("invarspec('n >= 0')", "n = -1\nlower(9)\nfor i in range(3):\n  lower(5 + i)").is_proved();
    lower("ltlspec('F n = 1 & F n = 2')", "lower(6)\nlower(7)").is_proved();
    // A local is gone once its call has returned.
    lower("invarspec('n <= top')", "top = 9\nlower(9)\ntop = 0").is_proved();
    python("def f():\n  global n\n  invarspec('«n < 2»')\n  n = 1\nn = 0\nf()\nn = 2").fails("property-fails");
    python("def f():\n  n = 1\nf()\ninvarspec('«n» = 1')").fails("unknown-variable");
    python("\u{b5} = 1\ninvarspec('\u{b5} = 1')").is_proved();
}

#[test]
fn defaults_are_evaluated_once_at_the_def() {
    python("def f(a=«1 // 0»):\n  return a\nx = f(1)\ninvarspec('x = 1')").fails("division-by-zero");
    python("def f(*, a=«later»):\n  pass\nlater = 1").fails("unknown-variable");
    ends_with("n = 1\ndef f(a=n):\n  return a\nn = 2\nx = f()", "x = 1");
    ends_with("def f(calls=[0]):\n  calls[0] += 1\n  return calls[0]\nx = f()\nx = f()", "x = 2");
    python("n = 1\ndef f(a=n + 1, b=None):\n  pass\nx = 0\nltlspec('x = 0')").is_proved();
}

#[test]
fn annotations_and_decorators_are_evaluated_or_refused() {
    python("def f(a: «1 // 0»):\n  pass").fails("division-by-zero");
    python("def f() -> «Missing»:\n  pass").fails("unknown-variable");
    python("x: «Missing» = 1").fails("unknown-variable");
    python("x: «print(1)» = 1").fails("unsupported");
    python("«@abs»\ndef f():\n  pass").fails("unsupported");
    ends_with("def f(a: list[int] | None, b: 'T') -> None:\n  c: Missing = 1\nx: int = 1\nf([1], 2)", "x = 1");
    ends_with("from __future__ import annotations\nx: Missing = 1", "x = 1");
    python("import typing as t\nstart_nuxmv()\nx: t.List[int] = [1]\ninvarspec('x[0] = 1')\nend_nuxmv()").is_proved();
}

/// Code outside a block is only compiled.
fn beside_a_block(code: &str) -> Case {
    python(&format!("{code}\nstart_nuxmv()\nx = 1\ninvarspec('x = 1')\nend_nuxmv()\n"))
}

#[test]
fn what_cpython_does_not_compile_is_a_syntax_error() {
    let loops: String = (0..21).map(|depth| format!("{}while a:\n", " ".repeat(depth))).collect();
    for code in [
        "def f(a):\n  global «a»",
        "def f(a, «a»): pass",
        "def f():\n  a = 1\n  global «a»",
        "def f():\n  def a(): pass\n  global «a»",
        "def f():\n  global a\n  «a»: int = 1",
        "def f():\n  nonlocal «a»",
        "def f():\n  a = 1\n  def g():\n    global a\n    def h():\n      nonlocal «a»",
        "class C:\n  «return»",
        "while a:\n  def f():\n    «break»",
        "for a in b: pass\nelse: «continue»",
        "def f():\n  «await a»",
        "def f():\n  [(«yield») for a in b]",
        "def f():\n  «from os import *»",
        "a = 1\n«from __future__ import annotations»",
        "a += «*b»",
        "match a:\n  case «_» | 1: pass",
        "f(«__debug__»=1)",
        "try: pass\n«except: pass»\nexcept E: pass",
        "def f():\n  try: pass\n  except* E: «return»",
        "# «\0»",
        &format!("a = {}«(»1{}", "(".repeat(200), ")".repeat(201)),
        &format!("a = «{}»", "1".repeat(4_301)),
        &format!("{loops}{}«pass»", " ".repeat(21)),
    ] {
        beside_a_block(code).fails("syntax");
    }
}

#[test]
fn what_cpython_compiles_is_no_error() {
    for code in [
        "def f():\n  def g():\n    nonlocal a\n  a = 1",
        "def f():\n  [a for a in b]\n  global a",
        "def f():\n  [(a := c) for c in b]\n  def g():\n    nonlocal a",
        "async def f():\n  return [await a async for a in b]",
        "def f():\n  return (await a for a in b), lambda: (yield)",
        "try: pass\nexcept* E:\n  for a in *b, *c: break",
        "class C:\n  def run(self):\n    return self.postcondition(1)",
    ] {
        beside_a_block(code).is_proved();
    }
}

#[test]
fn a_number_that_outgrows_the_memory_is_a_limit() {
    python("x = 3\nwhile True:\n  x = x * x\ninvarspec('«x mod 1000003 != 7»')").is_undecided("limit");
    python("x = 3\nwhile True:\n  x = x * x\ninvarspec('x mod 10 != 7')").is_proved();
    python("x = 3\nwhile True:\n  x = x * x\ninvarspec('x > 0')").is_proved();
}

#[test]
fn an_encoding_is_accepted_only_if_cpython_reads_the_same_text() {
    beside_a_block("# coding: «nope»").fails("unsupported");
    beside_a_block("#!/usr/bin/python\r\n# vim: set fileencoding=«utf-16» :").fails("unsupported");
    beside_a_block("# coding: «latin-1»\né = 1").fails("unsupported");
    beside_a_block("# coding: ascii\n# «é»").fails("syntax");
    beside_a_block("\u{feff}# coding: «ascii»").fails("syntax");
    for code in ["# -*- coding: UTF_8 -*-\n# é", "# coding=latin-1", "a = 1\n# coding: nope", "\n\n# coding: nope"] {
        beside_a_block(code).is_proved();
    }
}

#[test]
fn a_postcondition_from_a_star_import_is_ours_only_with_pynuxmvs_arguments() {
    let folder = folder(&[
        ("prose.py", "from contracts import *\npostcondition('result is sorted')"),
        ("formula.py", "from contracts import *\npostcondition('result > 0', 'must be positive')"),
        ("old.py", "from contracts import *\nprint 'hello'\npostcondition('result > 0')"),
        ("ours.py", "from helpers import *\nx = 1\npostcondition('x = 1', False)"),
    ]);
    let output = run_in(folder.path(), &["--format", "short", "."]).output;
    assert!(output.starts_with("./ours.py:1:1: error[unsupported]"), "{output}");
    assert!(output.ends_with("./ours.py: failed (1 error)\n"), "{output}");
}

#[test]
fn a_local_of_a_function_is_not_a_variable_of_the_block() {
    let function = "def f():\n    n = 1\n    return n\n";
    python(&format!("{function}m = 0\nn = 5\nx = f()\nltlspec('n = 5')")).is_proved();
    python(&format!("{function}n: int\nx = f()\npostcondition('x = 1', False)")).is_proved();
}

#[test]
fn a_built_in_used_as_a_value_is_unsupported_and_not_unknown() {
    python("Count = «int»\nx = 1\ninvarspec('x = 1')").fails("unsupported");
}
