mod networks;
mod transcripts;

use crate::support::{finish, folder, help, process, program, run};

#[test]
fn names_and_alphabets_are_checked() {
    process("P = (a -> «Q»)").fails("unknown-process");
    process("P = (a -> P)\n«P» = (b -> P)").fails("duplicate-name");
    process("P «{a}» = (a -> b -> P)").fails("alphabet");
    process("P = (a -> «P(1)»)").fails("wrong-arguments");
    process("P = (a -> «)»").fails("syntax");
}

#[test]
fn recursion_must_pass_an_event() {
    process("P = Q [] (a -> P)\nQ = «P»").fails("unguarded-recursion");
}

#[test]
fn a_renaming_must_keep_events_apart() {
    process("P = «f(Q)»\nQ = (a -> b -> Q)\nf(a) = c\nf(b) = c").fails("non-injective");
}

#[test]
fn a_deadlock_comes_with_a_shortest_trace() {
    let report = process("«S» = L || R\nL = (go -> a -> b -> L)\nR = (go -> b -> a -> R)").fails("deadlock");
    assert_eq!(run(&report), ["go"]);
    process("S = L || R\nL = (go -> a -> b -> L)\nR = (go -> a -> b -> R)").is_proved();
}

#[test]
fn termination_is_no_deadlock_and_a_written_stop_is_a_warning() {
    process("P = (a -> SKIP {a, b}); (b -> SKIP {a, b})").is_proved();
    process("«P» = (a -> STOP {a})").warns("stops");
}

#[test]
fn hiding_a_loop_diverges() {
    process("«P» = Q \\ {a}\nQ = (a -> Q | b -> Q)").fails("divergence");
    process("P = Q \\ {a}\nQ = (a -> b -> Q)").is_proved();
}

#[test]
fn the_models_tell_the_two_choices_apart() {
    let choices = "E = (a -> E | b -> E)\nI = (a -> E) |~| (b -> E)\n";
    process(&format!("{choices}assert E [T= I\nassert I [FD= E\nassert E :[deterministic]")).is_proved();
    process(&format!("{choices}«assert E [F= I»")).fails("property-fails");
    process(&format!("{choices}«assert I :[deterministic]»")).fails("property-fails");
}

#[test]
fn integer_channels_are_proved_for_all_values() {
    let channels = "alpha left = alpha right = integer\n";
    process(&format!("{channels}P = D >> D\nD = (left?x -> right!x + x -> D)")).is_proved();
    process(&format!("{channels}P = (left?x -> right!«100 div x» -> P)")).fails("division-by-zero");
    process(&format!("{channels}P = (@[x > 0] left?x -> right!100 div x -> P)")).is_proved();
    process(&format!("{channels}P = (left?x -> right!«x - 1» -> P)")).fails("out-of-range");
}

#[test]
fn a_process_that_grows_without_bound_is_undecided() {
    process("«P» = (a -> (P ||| P))").is_undecided("undecided");
}

#[test]
fn a_number_that_is_squared_for_ever_behind_a_sequence_is_left_to_the_solver() {
    process("S = P(3)\nP(n) = (a -> SKIP {a}) ; P(n * n)").is_proved();
}

#[test]
fn a_file_as_people_save_it_is_read() {
    process("\u{feff}-- caf\u{e9}\r\nP =\t(a -> Q)\r\nQ = (b -> P)").is_proved();
}

#[test]
fn a_trace_follows_every_state_that_its_events_can_lead_to() {
    let folder = folder(&[("p.csp", "P = (a -> b -> P) |~| (a -> c -> P)\n")]);
    let trace = |flags, events| finish(&mut program(folder.path(), &["trace", flags, "p.csp"]), events);
    let expected = "Alphabet: {a, b, c}\nAcceptable: {a}\nAcceptable: {b, c}\nAcceptable: {a}\nOK\n";
    assert_eq!(trace("-p", "a c").output, expected);
    let refused = trace("-apv", "a a");
    assert_eq!((refused.status, refused.errors.as_str()), (1, "cannot accept a\n"));
    assert_eq!(trace("-apv", "z").status, 1);
    assert_eq!(trace("-A", "").output, "a\nb\nc\n");
}

#[test]
fn a_channel_in_a_set_stands_for_its_events_however_they_were_declared() {
    process("«P» = f(A) \\ {d}\nA = (c?x -> A)\nf(c) = d\nalpha c = {0, 1}").fails("divergence");
    let apart = "A = (c?x -> A)\nB = (c?x -> B)\nalpha c(A) = {0}\nalpha c(B) = {0, 1}";
    process(&format!("«P» = A \\ {{c}}\n{apart}")).fails("divergence");
    process(&format!("«P» = A || STOP {{c}}\n{apart}")).fails("deadlock");
    process("P = (c?x -> P)\nalpha c = {0, 1}\nassert P [T= RUN {c}").is_proved();
    process("P = («c» -> P)\nalpha c = {0, 1}").fails("alphabet");
}

#[test]
fn an_infinite_alphabet_can_lose_one_value() {
    let rest = "A = (@[x > 3] c?x -> A)\nB = (c!3 -> d!(«1 div 0») -> B | k -> B)\nalpha c = alpha d = integer";
    process(&format!("P = (A \\ {{c.3}}) || B\n{rest}")).fails("division-by-zero");
    process(&format!("P = f(A) || B\nf(c.3) = z\n{rest}")).fails("division-by-zero");
    process("P = «f(A)»\nA = (c?x -> A)\nf(c.0) = c.1\nalpha c = integer").fails("non-injective");
}

#[test]
fn a_variable_is_never_read_as_a_plain_word() {
    let rest = "Q = (d?y -> Q)\nalpha c = alpha d = {0, 1}";
    process(&format!("P = (c?x -> (Q \\ {{«d.x»}}))\n{rest}")).fails("unsupported");
    process(&format!("P = (c?x -> («x»:Q))\n{rest}")).fails("unsupported");
    process(&format!("P = (c?x -> «x.d»!0 -> Q)\n{rest}")).fails("unsupported");
    process("P = (c?x -> P)\nalpha c = {«u.0», u.1}").fails("unsupported");
}

#[test]
fn a_choice_that_can_end_may_refuse_its_other_side() {
    process("S = SKIP {a} [] T\nT = (a -> SKIP {a})\n«assert S || T :[deadlock free]»").fails("deadlock");
}

#[test]
fn comparisons_and_symbols_are_read_as_written() {
    process("P = (c?x -> if x - 1 = 0 then P else P)\nalpha c = integer").is_proved();
    process("P = (c!true -> P)\nalpha c = {true, false}").is_proved();
}

#[test]
fn refinement_over_integers_is_decided_for_all_values() {
    let channels = "\nalpha left = alpha right = integer\n";
    let doubles = format!("D = (left?x -> right!x + x -> D)\nT = (left?x -> right!2 * x -> T){channels}");
    process(&format!("{doubles}assert D [FD= T\nassert T [FD= D\nassert D >> D :[deterministic]")).is_proved();
    let odd = "O = (left?x -> if x = 41 then (right!0 -> O) else (right!x + x -> O))";
    assert_eq!(run(&process(&format!("{doubles}{odd}\n«assert D [T= O»")).fails("property-fails")), ["left.41"]);
    let picky = format!("{doubles}N = (@[x != 9] left?x -> right!x + x -> N)\n");
    process(&format!("{picky}assert D [T= N")).is_proved();
    let report = process(&format!("{picky}«assert D [F= N»")).fails("property-fails");
    assert!(report.diagnostics[0].run.as_ref().unwrap().outcome.as_ref().unwrap().contains("{left.9}"));
}

#[test]
fn a_specification_with_values_may_be_nondeterministic() {
    let rest =
        "S = (c?x -> ((d!x -> S) |~| (d!x + 1 -> S)))\nP = (c?x -> d!x + x mod 2 -> P)\nalpha c = alpha d = integer\n";
    process(&format!("{rest}assert S [FD= P\nassert CHAOS alpha P [FD= S")).is_proved();
    process(&format!("{rest}«assert P [T= S»")).fails("property-fails");
    process(&format!("{rest}«assert S :[deterministic]»")).fails("property-fails");
    process(&format!("{rest}«assert S [FD= CHAOS alpha P»")).fails("property-fails");
}

#[test]
fn recursion_that_an_if_ends_needs_no_event() {
    process("P = (a -> Q(3))\nQ(n) = if n = 0 then P else Q(n - 1)").is_proved();
    process("«P» = (a -> Q(3))\nQ(n) = if n = 0 then P else Q(n)").fails("divergence");
    process("P = Q(3)\nQ(n) = if n = 0 then (a -> P) else Q(n - 1) [] R\nR = «R»").fails("unguarded-recursion");
}

#[test]
fn a_choice_that_unfolds_into_itself_diverges() {
    process("«P» = (SKIP {a} ; P) [] (a -> P)").fails("divergence");
}

#[test]
fn a_subordinate_does_nothing_without_its_master() {
    process("P = (m:S) // M\nS = (idle -> S | work -> S)\nM = (m.work -> done -> M)").is_proved();
    process("«P» = (m:S) // M\nS = (start -> work -> S)\nM = (m.work -> done -> M)").fails("deadlock");
}

#[test]
fn a_trace_shows_where_a_process_stands() {
    let folder = folder(&[("p.csp", "P = (c?x -> c!x -> P)\nalpha c = string\n")]);
    let output = finish(&mut program(folder.path(), &["trace", "-av", "p.csp"]), "c.\"a b\"").output;
    assert_eq!(output, "Tracing: P = (c?x -> (c!x -> P))\nProcess: (c!x -> P)\nOK\n");
}

#[test]
fn a_process_can_have_plain_values_for_events() {
    process("P = (1 -> 2 -> P)\nassert RUN integer [T= P").is_proved();
    process("P string = (\"a\" -> P)\nassert RUN string [T= P").is_proved();
    process("P integer = (1 -> P)\nQ integer = (2 -> Q)\n«assert P || Q :[deadlock free]»").fails("deadlock");
    let folder = folder(&[("p.csp", "(l:RUN integer) || RUN string")]);
    let finished = finish(&mut program(folder.path(), &["trace", "-pv", "p.csp"]), "l.7 \"a\" 7");
    assert_eq!(finished.output, "Alphabet: {*string*, l.*integer*}\n");
    assert!(finished.errors.starts_with("cannot accept 7"), "{}", finished.errors);
}

#[test]
fn habits_from_cspm_are_explained() {
    assert!(help(&process("P = a -> P [] «b ->» P").fails("syntax")).contains("`(a -> P) [] (b -> Q)`"));
    assert!(help(&process("N = «3»\nP = (a -> P)").fails("syntax")).contains("`.cspm`"));
}

#[test]
fn a_long_trace_of_ever_new_values_is_judged_as_a_short_one_is() {
    let text = "P = D >> S(0)\nD = (left?x -> if x mod 7 = 0 then D else (right!x * x -> D))
        S(n) = (left?y -> right!n + 100 div (y mod 1000003) -> S(n + 1))\nalpha left = alpha right = integer";
    let folder = folder(&[("p.csp", text)]);
    let mut events = String::new();
    let mut count = 0;
    for x in (1..30_000u128).chain([1 << 40, 5]) {
        events += &format!("left.{x} ");
        if x % 7 != 0 {
            events += &format!("right.{} ", count + 100 / (x * x % 1_000_003));
            count += 1;
        }
    }
    let trace =
        |start: &str, rest| finish(&mut program(folder.path(), &["trace", "-apv", "p.csp"]), &format!("{start}{rest}"));
    assert_eq!(trace(&events, "").output, "OK\n");
    let shorter = &events[..events.find("left.29000 ").unwrap()];
    assert_eq!(trace(shorter, "left.11 right.0").errors, "cannot accept right.0\n");
    let faulty = trace(shorter, "left.1000003");
    assert!(faulty.errors.starts_with("error[division-by-zero]"), "{}", faulty.errors);
}

#[test]
fn a_prefix_before_an_operator_needs_brackets() {
    let with = |definition: &str| process(&format!("{definition}\nQ = (b -> Q)\nR = (c -> R)"));
    let report = with("P = a -> d -> «(Q) [] R ||| Q»").fails("syntax");
    assert_eq!(
        help(&report),
        "write `(a -> d -> (Q)) [] R ||| Q`, as the book reads it, or `a -> d -> ((Q) [] R ||| Q)`"
    );
    with("P = a -> Q | d -> «Q |~| R»").fails("syntax");
    with("P = if 1 < 2 then a -> «Q ; R» else Q").fails("syntax");
    with("P = b -> «Q \\ {b}»").fails("syntax");
    with("P = (a -> «Q [] R»)").warns("likely-typo");
    with("P = (a -> SKIP {a} ; Q)").is_proved();
    with("P = a -> (Q [] R)").is_proved();
    with("P = (a -> Q) [] R").is_proved();
}

#[test]
fn either_side_of_a_connective_excuses_a_divisor() {
    for values in ["integer", "{0, 1, 2}"] {
        let taking = |condition: &str| process(&format!("P = (@[{condition}] c?x -> P)\nalpha c = {values}"));
        taking("6 / x > 0 && x != 0").is_proved();
        taking("x != 0 && 6 / x > 0").is_proved();
        taking("6 mod x = 0 || x = 0").is_proved();
        taking("6 / x > 9 => x = 0").is_proved();
        taking("«6 / x» > 0 && x != 1").fails("division-by-zero");
        taking("«6 / x» > 0 && 4 / x > 0").fails("division-by-zero");
    }
}

#[test]
fn hiding_an_event_that_the_process_lacks_is_a_warning() {
    let report = process("S = P \\ {«tokc», tick}\nP = (tick -> tock -> P)").warns("likely-typo");
    assert_eq!(help(&report), "did you mean `tock`?");
    process("S = P \\ {«c.2»}\nP = (c?x -> a -> P)\nalpha c = {0, 1}").warns("likely-typo");
    process("S = (m:P) \\ {m.c}\nP = (c?x -> a -> P)\nalpha c = {0, 1}").is_proved();
}
