//! What was found about a property beyond its verdict: its states and its coalitions.

use crate::base::diagnostic::{Coalitions, Property, counted, listing};
use itertools::Itertools;

const COALITIONS_SHOWN: usize = 12;

pub fn lines(property: &Property) -> Vec<String> {
    let mut lines = Vec::new();
    if let Some(satisfying) = &property.satisfying {
        let states = counted(property.states.unwrap_or(0), "state");
        let transitions = counted(property.transitions.unwrap_or(0), "transition");
        lines.push(format!("holds in {} of {states} ({transitions})", satisfying.count));
        if satisfying.count == satisfying.first.len() {
            lines.extend(satisfying.first.iter().map(|state| {
                format!("  {}", state.iter().map(|(name, value)| format!("{name} = {value}")).join(", "))
            }));
        } else {
            lines.push("  `--verbose` lists them".into());
        }
    }
    lines.extend(property.coalitions.iter().filter_map(coalitions));
    lines
}

fn coalitions(Coalitions { minimal, is_whole }: &Coalitions) -> Option<String> {
    let shown = minimal.iter().take(COALITIONS_SHOWN).map(|members| format!("{{{}}}", members.join(", ")));
    Some(match &minimal[..] {
        [] => return is_whole.then(|| "no such coalition is enough".into()),
        [only] if only.is_empty() => "nobody needs to comply".into(),
        [_] if *is_whole => format!("the smallest coalition that is enough is {}", shown.format("")),
        _ if *is_whole && minimal.len() <= COALITIONS_SHOWN => {
            format!("the smallest coalitions that are enough are {}", listing(shown, "and"))
        }
        _ => format!("among the smallest coalitions that are enough: {}", listing(shown, "and")),
    })
}
