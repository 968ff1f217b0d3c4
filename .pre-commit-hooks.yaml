- id: agent-audit
  name: agent-audit
  description: Audits what AI agents can do with nobody watching.
  entry: agent-audit scan
  language: rust
  # Findings span files, and a deleted file is never passed to a hook.
  pass_filenames: false
  always_run: true
