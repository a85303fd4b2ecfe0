//! Generates the parsers and finds a Z3 to link against.

mod jumps;
mod z3;

fn main() {
    println!("cargo::rerun-if-changed=grammar");
    lalrpop::Configuration::new().set_in_dir("grammar").process().expect("the grammars have no conflicts");
    if let Err(problem) = z3::link() {
        for line in problem.lines() {
            println!("cargo::error={line}");
        }
    }
}
