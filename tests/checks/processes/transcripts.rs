//! The interactive sessions in the manual of Andreas Borchert's `trace`, whose processes are from Hoare's book.

use crate::support::{finish, folder, program};

/// A line of the session that the program does not print is an event that is typed.
#[track_caller]
fn runs_as_printed(file: &str, session: &str) {
    let is_printed = |line: &&str| *line == "OK" || line.contains(": ");
    let (printed, typed): (Vec<_>, Vec<_>) = session.lines().partition(is_printed);
    let folder = folder(&[("p.csp", file)]);
    let output = finish(&mut program(folder.path(), &["trace", "p.csp"]), &typed.join("\n")).output;
    assert_eq!(output.lines().collect::<Vec<_>>(), printed);
}

#[test]
fn a_clock() {
    runs_as_printed(
        "CLOCK = mu X: {tick}. (tick -> X)",
        "Tracing: CLOCK = mu X:{tick}.(tick -> X)
Alphabet: {tick}
Acceptable: {tick}
tick
Process: mu X:{tick}.(tick -> X)
Acceptable: {tick}
tick
Process: mu X:{tick}.(tick -> X)
Acceptable: {tick}
OK",
    );
}

#[test]
fn a_vending_machine() {
    runs_as_printed(
        "VMS = (coin -> choc -> VMS)",
        "Tracing: VMS = (coin -> choc -> VMS)
Alphabet: {choc, coin}
Acceptable: {coin}
coin
Process: (choc -> VMS)
Acceptable: {choc}
choc
Process: VMS = (coin -> choc -> VMS)
Acceptable: {coin}
OK",
    );
}

#[test]
fn a_process_that_stops() {
    runs_as_printed(
        "P = (up -> STOP alpha P | right -> right -> up -> STOP alpha P)",
        "Tracing: P = (up -> STOP {right, up} | right -> right -> up -> STOP {right, up})
Alphabet: {right, up}
Acceptable: {right, up}
right
Process: (right -> up -> STOP {right, up})
Acceptable: {right}
right
Process: (up -> STOP {right, up})
Acceptable: {up}
up
Process: STOP {right, up}
Acceptable: {}
OK",
    );
}

#[test]
fn mutual_recursion() {
    runs_as_printed(
        "DD = (setorange -> O | setlemon -> L)
O  = (orange -> O | setlemon -> L | setorange -> O)
L  = (lemon -> L | setorange -> O | setlemon -> L)",
        "Tracing: DD = (setorange -> O | setlemon -> L)
Alphabet: {lemon, orange, setlemon, setorange}
Acceptable: {setlemon, setorange}
setlemon
Process: L = (lemon -> L | setorange -> O | setlemon -> L)
Acceptable: {lemon, setlemon, setorange}
lemon
Process: L = (lemon -> L | setorange -> O | setlemon -> L)
Acceptable: {lemon, setlemon, setorange}
lemon
Process: L = (lemon -> L | setorange -> O | setlemon -> L)
Acceptable: {lemon, setlemon, setorange}
setorange
Process: O = (orange -> O | setlemon -> L | setorange -> O)
Acceptable: {orange, setlemon, setorange}
orange
Process: O = (orange -> O | setlemon -> L | setorange -> O)
Acceptable: {orange, setlemon, setorange}
OK",
    );
}

#[test]
fn a_greedy_customer() {
    runs_as_printed(
        "P = GRCUST || VMCT
GRCUST = (toffee -> GRCUST | choc -> GRCUST | coin -> choc -> GRCUST)
VMCT = (coin -> (choc -> VMCT | toffee -> VMCT))",
        "Tracing: P = GRCUST || VMCT
Alphabet: {choc, coin, toffee}
Acceptable: {coin}
coin
Process: (choc -> GRCUST) || (choc -> VMCT | toffee -> VMCT)
Acceptable: {choc}
choc
Process: GRCUST || VMCT
Acceptable: {coin}
coin
Process: (choc -> GRCUST) || (choc -> VMCT | toffee -> VMCT)
Acceptable: {choc}
choc
Process: GRCUST || VMCT
Acceptable: {coin}
OK",
    );
}

#[test]
fn a_foolish_customer() {
    runs_as_printed(
        "P = FOOLCUST || VMC
FOOLCUST {in1p, in2p, out1p, small, large} =
   (in2p -> large -> FOOLCUST | in1p -> large -> FOOLCUST)
VMC = (in2p -> (large -> VMC | small -> out1p -> VMC) |
      in1p -> (small -> VMC | in1p -> (large -> VMC | in1p -> STOP alpha VMC)))",
        "Tracing: P = FOOLCUST || VMC
Alphabet: {in1p, in2p, large, out1p, small}
Acceptable: {in1p, in2p}
in2p
Process: (large -> FOOLCUST) || (large -> VMC | small -> out1p -> VMC)
Acceptable: {large}
large
Process: FOOLCUST || VMC
Acceptable: {in1p, in2p}
in1p
Process: (large -> FOOLCUST) || (small -> VMC | in1p -> (large -> VMC | in1p -> STOP {in1p, in2p, large, out1p, small}))
Acceptable: {}
OK",
    );
}

#[test]
fn a_renaming() {
    runs_as_printed(
        "NEWVMC = f(VMC)
f(in2p) = in10p
f(in1p) = in5p
f(out1p) = out5p
VMC = (in2p -> (large -> VMC | small -> out1p -> VMC) |
      in1p -> (small -> VMC | in1p -> (large -> VMC | in1p -> STOP alpha VMC)))",
        "Tracing: NEWVMC = f(VMC)
Alphabet: {in10p, in5p, large, out5p, small}
Acceptable: {in10p, in5p}
in5p
Process: f((small -> VMC | in1p -> (large -> VMC | in1p -> STOP {in1p, in2p, large, out1p, small})))
Acceptable: {in5p, small}
small
Process: f(VMC)
Acceptable: {in10p, in5p}
OK",
    );
}

#[test]
fn labels() {
    runs_as_printed(
        "(left:VMS) || (right:VMS)
VMS = (coin -> choc -> VMS)",
        "Tracing: left:VMS || right:VMS
Alphabet: {left.choc, left.coin, right.choc, right.coin}
Acceptable: {left.coin, right.coin}
left.coin
Process: left:(choc -> VMS) || right:VMS
Acceptable: {left.choc, right.coin}
right.coin
Process: left:(choc -> VMS) || right:(choc -> VMS)
Acceptable: {left.choc, right.choc}
left.choc
Process: left:VMS || right:(choc -> VMS)
Acceptable: {left.coin, right.choc}
OK",
    );
}

#[test]
fn copying_bits() {
    runs_as_printed(
        "COPYBIT = mu X. (in?x -> (out!x -> X))
alpha in(COPYBIT) = {0, 1}
alpha out(COPYBIT) = {0, 1}",
        "Tracing: COPYBIT = mu X.(in?x -> (out!x -> X))
Alphabet: {in.0, in.1, out.0, out.1}
Acceptable: {in.0, in.1}
in.0
Process: (out!x -> X)
Acceptable: {out.0}
out.0
Process: mu X.(in?x -> (out!x -> X))
Acceptable: {in.0, in.1}
in.1
Process: (out!x -> X)
Acceptable: {out.1}
out.1
Process: mu X.(in?x -> (out!x -> X))
Acceptable: {in.0, in.1}
OK",
    );
}

#[test]
fn doubling_integers() {
    runs_as_printed(
        "DOUBLE = mu X. (left?x -> right!(x + x) -> X)
alpha left = alpha right = integer",
        "Tracing: DOUBLE = mu X.(left?x -> (right!(x + x) -> X))
Alphabet: {left.*integer*, right.*integer*}
Acceptable: {left.*integer*}
left.21
Process: (right!(x + x) -> X)
Acceptable: {right.42}
right.42
Process: X
Acceptable: {left.*integer*}
OK",
    );
}

#[test]
fn a_variable() {
    runs_as_printed(
        "VAR = (left?x -> VAR_helper(x))
VAR_helper(x) = (
   left?y -> VAR_helper(y) |
   right!x -> VAR_helper(x)
)
alpha left = alpha right = {0, 1}",
        "Tracing: VAR = (left?x -> VAR_helper(x))
Alphabet: {left.0, left.1, right.0, right.1}
Acceptable: {left.0, left.1}
left.1
Process: VAR_helper(x)
Acceptable: {left.0, left.1, right.1}
right.1
Process: VAR_helper(x)
Acceptable: {left.0, left.1, right.1}
left.0
Process: VAR_helper(y)
Acceptable: {left.0, left.1, right.0}
right.0
Process: VAR_helper(x)
Acceptable: {left.0, left.1, right.0}
OK",
    );
}

#[test]
fn a_line_printer() {
    runs_as_printed(
        "lp:LP
LP = (acquire -> mu X. (left?s -> h!s -> X | release -> LP))
alpha left = alpha h = string",
        r#"Tracing: lp:LP
Alphabet: {lp.acquire, lp.h.*string*, lp.left.*string*, lp.release}
Acceptable: {lp.acquire}
lp.acquire
Process: lp:mu X.(left?s -> (h!s -> X) | release -> LP)
Acceptable: {lp.left.*string*, lp.release}
lp.left."A.JONES"
Process: lp:h!s -> X
Acceptable: {lp.h."A.JONES"}
lp.h."A.JONES"
Process: lp:X
Acceptable: {lp.left.*string*, lp.release}
lp.release
Process: lp:LP
Acceptable: {lp.acquire}
OK"#,
    );
}
