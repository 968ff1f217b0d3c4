name: agent-audit
description: Audits what AI agents can do with nobody watching. Compares a pull request with its base, and scans on any other event.
branding:
  icon: shield
  color: gray-dark

inputs:
  path:
    description: The folder to audit.
    default: "."
  fail-on:
    description: The least that fails the job. One of error, warning, note, wider and never.
    default: error
  base:
    description: A revision to compare with. A pull request is compared with its base by default.
    default: ""
  trust-config:
    description: Judge a change by its own agent-audit.toml, and not by the base's.
    default: "false"
  strict:
    description: Fail if anything could not be seen.
    default: "false"
  upload:
    description: Whether to send SARIF to code scanning. With auto, a public repository tries, and a refusal does not fail the job.
    default: auto

outputs:
  sarif:
    description: The path of a SARIF file with every finding in the checkout.
    value: ${{ steps.audit.outputs.sarif }}
  errors:
    description: The number of errors; in a comparison, of new ones.
    value: ${{ steps.audit.outputs.errors }}
  warnings:
    description: The number of warnings; in a comparison, of new ones.
    value: ${{ steps.audit.outputs.warnings }}
  notes:
    description: The number of notes; in a comparison, of new ones.
    value: ${{ steps.audit.outputs.notes }}

runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: bash "${GITHUB_ACTION_PATH}/action.sh" key

    - uses: actions/cache@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        path: ${{ runner.temp }}/agent-audit/bin
        key: agent-audit-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.hash }}

    - id: build
      shell: bash
      run: bash "${GITHUB_ACTION_PATH}/action.sh" build

    - id: audit
      shell: bash
      run: bash "${GITHUB_ACTION_PATH}/action.sh" audit
      env:
        AUDIT_PATH: ${{ inputs.path }}
        AUDIT_FAIL_ON: ${{ inputs.fail-on }}
        AUDIT_BASE: ${{ inputs.base }}
        AUDIT_TRUST_CONFIG: ${{ inputs.trust-config }}
        AUDIT_STRICT: ${{ inputs.strict }}
        AUDIT_UPLOAD: ${{ inputs.upload }}
        PULL_REQUEST_BASE: ${{ github.event.pull_request.base.sha }}
        REPOSITORY_IS_PRIVATE: ${{ github.event.repository.private }}

    - if: steps.audit.outputs.upload == 'true'
      uses: github/codeql-action/upload-sarif@5595ccaf912efad79be6eef63a5619ff05969be3 # v4.37.6
      continue-on-error: ${{ inputs.upload == 'auto' }}
      with:
        sarif_file: ${{ steps.audit.outputs.sarif }}
        category: agent-audit

    # Last, so that findings never prevent the upload.
    - id: gate
      shell: bash
      run: exit "${STATUS}"
      env:
        STATUS: ${{ steps.audit.outputs.status }}
