name: driftless check
description: Holds MCP servers to their lock, or your own server to its last published release
branding: { icon: lock, color: green }
inputs:
  config:
    description: The client configuration whose servers are checked
    default: .mcp.json
  lockfile:
    description: The lock
    default: driftless.lock
  server:
    description: 'For a maintainer: your own server, such as "cmd:node dist/index.js"'
    default: ""
  against:
    description: "For a maintainer: the published package, such as npm:NAME"
    default: ""
  publish:
    description: "For a maintainer: the listed package or endpoint whose tool lists are sent to `service`, in place of a check. With `server`, that is what is captured"
    default: ""
  service:
    description: The address of the driftless service to publish to
    default: ""
  fail-on:
    description: "The mildest break that fails: every-call, some-calls or edge. By default driftless.toml decides, or else edge"
    default: ""
  arguments:
    description: More arguments for `driftless check` or `driftless publish`, one on each line
    default: ""
  secrets:
    description: NAME=VALUE lines that become the servers' variables. A pull request never gets them
    default: ""
  keep-env:
    description: "Names of variables, one on each line, that a pull request's check keeps too. Name none that holds a secret"
    default: ""
  comment-token:
    description: "A token that may write to pull requests. With it, one that changes a pinned server gets a comment with the verdict"
    default: ""
  binary:
    description: A driftless that is installed already. Without it, driftless is built from source
    default: ""
runs:
  using: composite
  steps:
    - name: Install driftless
      if: inputs.binary == ''
      shell: bash
      working-directory: ${{ github.action_path }}
      run: |
        sandbox/setup.sh
        cargo install --locked --path crates/driftless --root "$RUNNER_TEMP/driftless"
    - name: Read the base's lock
      id: base
      if: inputs.comment-token != '' && github.event_name == 'pull_request' && inputs.publish == '' && inputs.server == ''
      continue-on-error: true
      shell: bash
      env:
        INPUT_TOKEN: ${{ inputs.comment-token }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_LOCKFILE: ${{ inputs.lockfile }}
      run: exec "$GITHUB_ACTION_PATH/action/comment.sh" prepare
    - name: Check against the base's lock
      if: steps.base.outputs.lockfile != ''
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary || format('{0}/driftless/bin/driftless', runner.temp) }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_LOCKFILE: ${{ steps.base.outputs.lockfile }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_KEEP_ENV: ${{ inputs.keep-env }}
      run: exec "$GITHUB_ACTION_PATH/action/comment.sh" judge
    - name: Keep the comment up to date
      if: steps.base.outcome == 'success'
      continue-on-error: true
      shell: bash
      env:
        INPUT_TOKEN: ${{ inputs.comment-token }}
      run: exec "$GITHUB_ACTION_PATH/action/comment.sh" post
    - name: Check
      shell: bash
      env:
        INPUT_BINARY: ${{ inputs.binary || format('{0}/driftless/bin/driftless', runner.temp) }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_LOCKFILE: ${{ inputs.lockfile }}
        INPUT_SERVER: ${{ inputs.server }}
        INPUT_AGAINST: ${{ inputs.against }}
        INPUT_PUBLISH: ${{ inputs.publish }}
        INPUT_SERVICE: ${{ inputs.service }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_ARGUMENTS: ${{ inputs.arguments }}
        INPUT_KEEP_ENV: ${{ inputs.keep-env }}
        # Left out here too, since a process can read the environment that its parents started with.
        INPUT_SECRETS: ${{ contains(fromJSON('["push", "schedule", "workflow_dispatch", "release"]'), github.event_name) && inputs.secrets || '' }}
      run: exec "$GITHUB_ACTION_PATH/action/check.sh"
