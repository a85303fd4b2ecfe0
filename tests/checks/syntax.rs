use crate::support::{body, file, help, wrapped};
use scribble_check::Verdict;

#[test]
fn each_dialect_is_read() {
    file(
        r#"module a.b.Test;
        type <java> "java.lang.Integer" from "rt.jar" as Count;
        data <xsd> "{urn:x}Order" from "order.xsd" as Order;
        sig <java> "smtp.Ready" from "Ready.java" as 220;
        global protocol P(role A, role B) { 220 from B to A; (Count, Order) from A to B; 250d() from B to A; }"#,
    )
    .is_proved();
    file("(*# RefinementTypes #*) (* outer (* inner *) *) (*) line\n protocol P(role A, role B) { m(x': int{x' <> 0}) from A to B; go from B to A; }").nuscr().is_proved();
    file(r#"global protocol P(role A, role B) @'A[n: int = 0] n >= 0' { m(x: int) from A to B; @"x > n" do P(A, B); @'A[x]' }"#).is_proved();
    body("[x > 0] m(x: Int) from A to B; @ [y > x] n(y: Int) from B to A;").is_proved();
}

#[test]
fn keywords_of_one_dialect_are_names_in_another() {
    body("data(type: Int, from: Int) from A to B; @[to > type] connect(to: Int, from) from B to A; and() from A to B; continue() from B to A; par() from A to B;").is_proved();
}

#[test]
fn several_errors_are_reported() {
    body("m() from A to «B»\nn() from B «A»;\n@[x > «]» o(x: Int) from A to B;\nchoice «A» { p() from A to B; }")
        .gives(Verdict::Failed, &["syntax"; 4]);
}

#[test]
fn errors_say_what_was_expected() {
    assert_eq!(
        body("m() from A to «;» n() from A to B;").fails("syntax").diagnostics[0].message,
        "expected a role, found `;`"
    );
    assert_eq!(help(&body("m() «form» A to B;").fails("syntax")), "did you mean `from`?");
    assert_eq!(help(&body("choise «at» A { m() from A to B; }").fails("syntax")), "did you mean `choice` before it?");
    assert_eq!(help(&body("@[x > 0 «and» x < 9] m(x: Int) from A to B;").fails("syntax")), "write `&&`");
    assert_eq!(help(&body("@[x «≤» 9] m(x: Int) from A to B;").fails("syntax")), "write `<=`");
}

#[test]
fn what_is_left_open_is_named() {
    file("global protocol P(role A, role B) { m() from A to B«;»").fails("syntax");
    file("«/*» global protocol P(role A, role B) { }").fails("syntax");
    body("@[s = «\"»open] m(s: String) from A to B;").fails("syntax");
    body("@[true] «choice» at A { m() from A to B; }").fails("syntax");
}

#[test]
fn other_extensions_are_named() {
    for (text, feature) in [
        ("«local» protocol P at A(role A, role B) { m() to B; }", "local protocols"),
        ("«nested» protocol P(role A; new role B) { m() from A to B; }", "nested protocols"),
        ("global protocol P(role A, role B) { m() from A to B «within» [0;1] using t; }", "timed protocols"),
        ("global protocol P(role A, role «W»[1..4]) { m() from A to W[1]; }", "indexed roles"),
        ("global protocol P(«reliable» role A, role B) { m() from A to B; }", "crash-stop protocols"),
    ] {
        assert_eq!(file(text).fails("unsupported").diagnostics[0].message, format!("{feature} are not supported"));
    }
}

#[test]
fn an_unknown_pragma_is_a_warning() {
    let report = file("(*# ShowPragmas, «RefinementType» #*) protocol P(role A, role B) { m() from A to B; }")
        .nuscr()
        .warns("unknown-pragma");
    assert_eq!(help(&report), "did you mean `RefinementTypes`?");
}

#[test]
fn files_as_people_save_them_give_the_same_place() {
    let clean = wrapped("// prix élevé\n\tcafé(é: Int) from A to B;\n\t«@[2 * y = é]» 返事(y: Int) from B to A;");
    for text in
        [clean.clone(), clean.replace('\n', "\r\n"), clean.replace('\n', "\r"), format!("\u{feff}{}", clean.trim_end())]
    {
        let report = file(&text).fails("no-progress");
        let at = report.sources.start(report.diagnostics[0].span);
        assert_eq!((at.line, at.column), (4, 2));
    }
}

#[test]
fn a_file_with_no_protocol_is_empty() {
    file("«»// nothing yet").gives(Verdict::Empty, &["empty"]);
    file("«»aux global protocol Q(role A, role B) { m() from A to B; }").gives(Verdict::Empty, &["empty"]);
}
