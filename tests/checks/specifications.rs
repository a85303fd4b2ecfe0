use crate::support::{Case, folder, help, piped, run, run_in, specification};
use scribble_check::Verdict;

const COMMON: &str = "module m; role a { int id; } role b {} state s(int n) { kOff, kOn }
message mOne { encode \"json\"; required int x; optional string text; repeated bool flags; optional mIn inner; message mIn { required int y; } }
message[] mMany { required int x; } message mProto { encode \"stl.lib.ProtobufEncoding\"; external \"proto.Message\"; }
qualifier int Fresh(int previous) = external \"stl.lib.UniqueInt\";
event Send(mOne message_) = external \"wire.Send\"; event Take(int& into) = external \"wire.Take\";\n";

fn module(marked: &str) -> Case {
    specification(&format!("{COMMON}{marked}"))
}

fn sending(marked: &str) -> Case {
    module(&format!("event E(int& id, int plain) = Send({marked});"))
}

/// `name: before -> after`, each over `s(…)`.
fn step(name: &str, before: &str, after: &str) -> String {
    format!(
        "transition {name} {{ pre_states = [{before}] events {{ a -> Send(mOne {{ x = 1; }}) -> b; }} post_states = [{after}] }}\n"
    )
}

fn toggle(number: usize) -> String {
    let [off, on] = ["kOff", "kOn"].map(|value| format!("s({number}).{value}"));
    step(&format!("up{number}"), &off, &on) + &step(&format!("down{number}"), &on, &off)
}

#[test]
fn every_kind_of_value_is_read() {
    let report = sending(r#"mOne { x = Fresh(id) -> id; text = mMany [{ x = -1; }, { x = a.id; },] flags = [true, null]; inner = { y = &id; } }"#).gives(Verdict::Proved, &[]);
    assert_eq!(report.notes[0].text, "the fields of `mProto` are not checked");
    sending(r#"mProto { any = ["\"", { b = plain; }]; }"#).is_proved();
    module("event Nothing; const int kA = kB; const int kB; event Of(role r) = Take(&r.id); message mKeyed { required int k : \"ord\" = 0, \"key\" = \"k\"; }").is_proved();
}

#[test]
fn names_are_checked_where_nothing_uses_them() {
    assert_eq!(help(&module("event E = «Sned»(mOne { x = 1; });").fails("unknown-name")), "did you mean `Send`?");
    assert_eq!(help(&sending("mOne { x = 1; «txet» = null; }").fails("unknown-name")), "did you mean `text`?");
    sending("«mOen» {}").fails("unknown-message");
    sending("mOne { x = «plane»; }").fails("unknown-variable");
    sending("mOne { x = a.«name»; }").fails("unknown-name");
    sending("mOne { x = «c».id; }").fails("unknown-role");
    sending("mProto { x = «nothing»; }").fails("unknown-variable");
    module(&step("t(int n)", "s(n).«kOf»", "")).fails("unknown-name");
    module("role c { «integer» x; }").fails("unknown-type");
    module("event E(«mOnes» m) = external \"x.Y\";").warns("unknown-type");
    module("event Of(role r) = Take(&r.«id»); transition t { pre_states = [s(1).kOff] events { a -> Of(b) -> b; } post_states = [] }").fails("unknown-name");
}

#[test]
fn types_arity_and_fields_are_checked() {
    for wrong in [
        "mOne { x = «\"1\"»; }",
        "mOne { x = 1; flags = «true»; }",
        "mMany «{ x = 1; }»",
        "«7»",
        "mOne { x = Fresh(1) -> «plain»; }",
        "mOne { x = 1; text = «Fresh(1)»; }",
    ] {
        sending(wrong).fails("type-mismatch");
    }
    module("const int k = «true»;").fails("type-mismatch");
    module("event E = Take(«1»);").fails("type-mismatch");
    module(&step("t", "s(1).kOff", "s(1).{kOn, «kOff»}")).fails("type-mismatch");
    module(&step("t", "«s».kOff", "")).fails("wrong-arguments");
    sending("mOne { x = 1; inner = «{}»; }").fails("missing-field");
    module("const int k = «99999999999999999999»;").fails("out-of-range");
    module("event «E» = F; event F = E;").fails("unguarded-recursion");
}

#[test]
fn nothing_is_declared_twice() {
    for twice in [
        "role «s» {}",
        "state t { k, «k» }",
        "event E(int p, int «p»);",
        "message m { required int f; optional int «f»; }",
    ] {
        module(twice).fails("duplicate-name");
    }
    sending("mOne { x = 1; «x» = 2; }").fails("duplicate-name");
    module(&(step("t(int i, int j)", "s(0).kOff", "s(i).kOn, s(j).kOff") + "transition «u» = t(1, 1);"))
        .fails("duplicate-name");
}

#[test]
fn each_definition_has_its_own_syntax_error() {
    specification("module m; role «{» } state s { k } const int k = «1» event E;")
        .gives(Verdict::Failed, &["syntax"; 2]);
    specification("«role» a {}").fails("syntax");
    specification("module m; const string k = «\"»open;").fails("syntax");
}

#[test]
fn the_graph_shows_what_cannot_happen_or_be_undone() {
    module(&(toggle(1) + &toggle(2))).is_proved();
    let stuck = format!(
        "module m; state s {{ kOff, «kOn» }} {}",
        step("«t»", "s.kOn", "s.kOff").replace("a -> Send(mOne { x = 1; }) -> b;", "")
    );
    specification(&stuck).gives(Verdict::Proved, &["never-reached", "never-fires"]);
    assert_eq!(run(&module(&step("«up»", "s(1).kOff", "s(1).kOn")).warns("no-way-back")), ["s(1) = kOn"]);
    let recovering = step("try", "s(1).kOff", "] error_states = [s(1).kOn") + &step("mend", "s(1).kOn", "s(1).kOff");
    module(&recovering).is_proved();
    module(&format!("{recovering}//@ «invariant s(1) = kOff»")).fails("property-fails");
}

#[test]
fn independent_states_are_not_multiplied() {
    let report = module(&(0..200).map(toggle).collect::<String>()).gives(Verdict::Proved, &[]);
    assert!(
        report
            .render()
            .contains("400 transitions, 1606938044258990275541962092341162602522202993782792835301376 states")
    );
}

#[test]
fn a_graph_that_several_threads_explore_has_each_state_once_and_shortest_runs() {
    let switches: String = (0..13).map(toggle).collect();
    let each_has_a_value: Vec<String> =
        (0..13).map(|number| format!("(s({number}) = kOn | s({number}) = kOff)")).collect();
    let report =
        module(&format!("{switches}//@ invariant {}", each_has_a_value.join(" & "))).gives(Verdict::Proved, &[]);
    assert_eq!(report.properties[0].states, Some(1 << 13));
    let all_on: Vec<String> = (0..13).map(|number| format!("s({number}).kOn")).collect();
    let last = step("«last»", &format!("{}, s(13).kOff", all_on.join(", ")), "s(13).kOn");
    let expected: Vec<String> = (0..14).map(|number| format!("s({number}) = kOn")).collect();
    assert_eq!(run(&module(&format!("{switches}{last}")).warns("no-way-back")), expected);
}

#[test]
fn properties_name_states_and_transitions() {
    let two = toggle(1) + &toggle(2);
    module(&format!("{two}//@ ltl G (up1 -> s(1) = kOn)\n//@ ctl AG EF all(i in 1..2: s(i) = kOff)\n//@ norm forbids up2\n//@ ctl <{{a}}> AG s(2) = kOff")).is_proved();
    assert_eq!(
        run(&module(&format!("{two}//@ «ltl F up2»")).fails("property-fails"))[..2],
        ["s(1) = kOn", "s(1) = kOff"]
    );
    module(&format!("{two}//@ invariant «s(3)» = kOff")).fails("unknown-variable");
}

#[test]
fn a_constant_that_may_join_two_states_leaves_the_graph_undecided() {
    let text =
        format!("{COMMON}const int k;{}{}", toggle(1), step("t", "s(k).kOff", "")).replace("module m", "module «m»");
    specification(&text).is_undecided("undecided");
    specification(&text.replace("s(k)", "s(a.id)")).is_undecided("undecided");
}

#[test]
fn a_module_has_the_files_beside_it_but_not_their_other_versions() {
    let instances = format!("module m;\n{}//@ invariant s(1) = kOff", step("stay", "s(1).kOff", ""));
    let more = format!("module m;{}", toggle(1));
    let alone = format!("{COMMON}{}", toggle(2));
    let files = folder(&[
        ("base.stl", COMMON),
        ("own.stl", &instances),
        ("more.STL", &more),
        ("other.stl", "module n; nonsense"),
    ]);
    let finished = run_in(files.path(), &["--format", "short", "own.stl"]);
    assert!(finished.output.starts_with("own.stl:3:5: error[property-fails]"), "{}", finished.output);
    let versions = folder(&[("one.stl", &alone), ("two.stl", &format!("{alone} nonsense"))]);
    assert_eq!(run_in(versions.path(), &["one.stl"]).status, 0);
    let twice = folder(&[("base.stl", &alone), ("own.stl", &format!("module m;{}", toggle(2)))]);
    assert!(run_in(twice.path(), &["--format", "short", "own.stl"]).output.contains("error[duplicate-name]"));
}

#[test]
fn the_graph_can_be_printed() {
    let printed = piped(&["project", "-", "--language", "stl"], &format!("{COMMON}{}", toggle(1))).output;
    assert_eq!(
        printed,
        "module m\n  start: 0\n  0: s(1) = kOff\n  1: s(1) = kOn\n  0 -> 1: up1\n  1 -> 0: down1\n  end: never\n"
    );
}

#[test]
fn empty_pre_states_are_a_warning() {
    specification("module m; transition t { «pre_states» = [] events {} post_states = [] }").warns("likely-typo");
}

#[test]
fn a_typed_name_with_a_value_is_a_constant() {
    let values = "int myInt = 0;\nint myOtherInt = 9001;\nstring myEmptyString = \"\";\nbool myTrueBool = true;\n";
    module(&format!("{values}event E() = Send(mOne {{ x = myOtherInt; text = myEmptyString; }});")).is_proved();
    module("int myInt = «true»;").fails("type-mismatch");
}
