use crate::support::{body, folder, run_in, wrapped};

/// The body after its first repair, which must leave it proved.
#[track_caller]
fn repaired(text: &str, is_nuscr: bool) -> String {
    let read = |text: &str| if is_nuscr { body(text).nuscr() } else { body(text) };
    let report = read(text).report();
    let whole = report.diagnostics[0].repairs[0].apply(&report.main().text);
    let mended = whole.split_once("{\n").unwrap().1.strip_suffix("\n}\n").unwrap().to_owned();
    read(&mended).is_proved();
    mended
}

#[test]
fn an_earlier_assertion_is_strengthened_in_the_style_of_the_file() {
    let half = "@[2 * y = x] n(y: Int) from B to A;";
    let mended = |first: &str, is_nuscr| repaired(&format!("{first} {half}"), is_nuscr).replace(half, "");
    assert_eq!(
        mended("@[x < 0 || x > 9] m(x: Int) from A to B;", false),
        "@[(x < 0 || x > 9) && x % 2 = 0] m(x: Int) from A to B; "
    );
    assert_eq!(mended("  m(x: Int) from A to B;", false), "  @[x % 2 = 0]\n  m(x: Int) from A to B; ");
    assert_eq!(mended("m(x: int) from A to B;", true), "m(x: int{x % 2 = 0}) from A to B; ");
    assert_eq!(
        repaired("m(x: int) from A to B; n(y: int) from B to A; @'2 * y = x'", false),
        "m(x: int) from A to B; @\"x % 2 = 0\" n(y: int) from B to A; @'2 * y = x'"
    );
}

#[test]
fn a_condition_is_carried_back_as_far_as_it_must_go() {
    assert_eq!(
        repaired(
            "@[x < 99] a(x: Int) from A to B; @[y < x] b(y: Int) from B to A; @[0 < z && z < y] c(z: Int) from A to B;",
            false
        ),
        "@[x < 99 && x >= 3] a(x: Int) from A to B; @[y < x && y >= 2] b(y: Int) from B to A; @[0 < z && z < y] c(z: Int) from A to B;"
    );
}

#[test]
fn a_variable_is_forwarded_along_existing_messages() {
    assert_eq!(
        repaired("a(x: Int) from A to B; b() from B to C; c(Bool) from C to D; @[y = x] d(y: Int) from D to A;", false),
        "a(x: Int) from A to B; b(x) from B to C; c(Bool, x) from C to D; @[y = x] d(y: Int) from D to A;"
    );
}

#[test]
fn a_role_is_told_in_each_branch_that_leaves_it_out() {
    assert_eq!(
        repaired("choice at A { l() from A to B, C; } or { m() from A to B; } or { r() from A to B; }", false),
        "choice at A { l() from A to B, C; } or { m() from A to B; m() from A to C; } or { r() from A to B; r() from A to C; }"
    );
}

#[test]
fn a_repair_that_would_bring_another_fault_is_not_offered() {
    let report = body("m(x: Int) from A to B; choice at B { @[x < 0] l() from B to A; } or { r() from B to A; } «@[0 < y && y < x]» n(y: Int) from A to B;").fails("no-progress");
    assert_eq!(report.diagnostics[0].repairs, []);
}

#[test]
fn fix_changes_nothing_but_the_repairs_and_shows_what_narrows() {
    let save = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let protocol = |bound: &str, told: &str| {
        save(wrapped(&format!(
            "\t@[x < 10{bound}] m(x: Int) from A to B; // prix\n\t@[x > y && y > 6] n(y: Int) from B to A;\n\
             \tchoice at A {{\n\t\tl() from A to B, C;\n\t}} or {{\n\t\tr() from A to B; // fin{told}\n\t}}"
        )))
    };
    let folder = folder(&[("a.scr", &protocol("", ""))]);
    let finished = run_in(folder.path(), &["--fix", "a.scr"]);
    assert_eq!(finished.status, 0, "{}", finished.output);
    assert_eq!(
        std::fs::read_to_string(folder.path().join("a.scr")).unwrap(),
        protocol(" && x >= 8", "\n\t\tr() from A to C;")
    );
    let changes: Vec<&str> = finished.output.lines().filter(|line| line.starts_with("+\t")).collect();
    assert_eq!(changes, ["+\t@[x < 10 && x >= 8] m(x: Int) from A to B; // prix"]);
}

#[cfg(unix)]
#[test]
fn fix_keeps_links_and_permissions_and_respects_a_read_only_file() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let text = wrapped("m(x: Int) from A to B; @[2 * y = x] n(y: Int) from B to A;");
    let folder = folder(&[("real.scr", &text)]);
    let (real, link) = (folder.path().join("real.scr"), folder.path().join("link.scr"));
    symlink(&real, &link).unwrap();
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o440)).unwrap();
    assert_eq!(run_in(folder.path(), &["--fix", "link.scr"]).status, 2);
    assert_eq!(std::fs::read_to_string(&real).unwrap(), text);
    std::fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    assert_eq!(run_in(folder.path(), &["--fix", "link.scr"]).status, 0);
    assert!(link.is_symlink());
    assert_eq!(real.metadata().unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn fix_mends_more_faults_than_one_check_reports() {
    let untold = |n: usize| {
        format!(
            "choice at A {{ y{n}() from A to B; s{n}() from C to A; }}\nor {{ n{n}() from A to B; d{n}() from C to A; }}\n"
        )
    };
    let unseen =
        |n: usize| format!("a(x{n}: Int) from A to B; b() from B to C; @[y{n} > x{n}] c(y{n}: Int) from C to A;\n");
    for text in [(0..14).map(untold).collect::<String>(), (0..25).map(unseen).collect()] {
        let finished = run_in(folder(&[("a.scr", &wrapped(&text))]).path(), &["--fix", "a.scr"]);
        assert_eq!(finished.status, 0, "{}", finished.output);
    }
}
