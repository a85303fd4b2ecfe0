- id: scribble-check
  name: scribble-check
  description: Proves or refutes Scribble protocols, CSP processes, STL specifications and norm models.
  entry: scribble-check
  language: rust
  files: (?i)\.(scr|nuscr|csp|stl|nmc)$
  # One process checks all the files, on every core.
  require_serial: true
