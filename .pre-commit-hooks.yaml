# The hook uses the driftless on your PATH. A maintainer passes `--server` and `--against` in `args`.
- id: driftless-check
  name: driftless check
  description: Holds MCP servers to their lock, or your own server to its last published release
  entry: driftless check
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit]
