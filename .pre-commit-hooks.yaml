- id: scribble-check
  name: scribble-check
  description: Proves or refutes Scribble protocols, CSP processes and norm models.
  entry: scribble-check
  language: rust
  files: (?i)\.(scr|nuscr|csp|nmc)$
  # One process checks all the files, on every core.
  require_serial: true
