//! Data flows one way: the table in the manual gives the order.

use std::path::Path;

#[test]
fn each_module_uses_only_those_in_its_own_row_or_above() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let page = std::fs::read_to_string(root.join("docs/architecture.md")).unwrap();
    let rows: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("| `")?.split(" |").next()).collect();
    let row = |module: &str| {
        rows.iter()
            .position(|names| names.split('`').any(|name| name == module))
            .unwrap_or_else(|| panic!("`{module}` is in no row"))
    };
    for entry in ignore::Walk::new(root.join("src")).flatten().filter(|entry| entry.path().is_file()) {
        let (path, text) =
            (entry.path().strip_prefix(root.join("src")).unwrap(), std::fs::read_to_string(entry.path()).unwrap());
        let own = path.iter().next().unwrap().to_str().unwrap().trim_end_matches(".rs");
        let used = text
            .split("crate::")
            .skip(1)
            .map(|rest| rest.split(|character: char| !character.is_alphanumeric()).next().unwrap());
        for other in used.filter(|_| own != "lib") {
            assert!(row(other) <= row(own), "{} uses `{other}`", path.display());
            assert!((own, other) != ("lang", "solve"), "{} calls the solver", path.display());
        }
        assert!(own == "solve" || !text.contains("z3::"), "{} names Z3", path.display());
    }
}
