#!/usr/bin/env bash
# The steps of action.yml.
set -euo pipefail

work="${RUNNER_TEMP}/agent-audit"
binary="${work}/bin/agent-audit"

output() { echo "$1=$2" >>"${GITHUB_OUTPUT}"; }

# Names the cached binary after the source that it is built from.
key() {
  cd "${GITHUB_ACTION_PATH}"
  output hash "$(find Cargo.toml Cargo.lock askama.toml build.rs build rules src -type f | LC_ALL=C sort |
    git hash-object --stdin-paths | git hash-object --stdin)"
}

build() {
  [[ -x ${binary} ]] && return
  # In the workspace, cargo would obey the audited repository's toolchain and config files.
  cd "${GITHUB_ACTION_PATH}"
  cargo install --locked --path . --root "${work}" --target-dir "${work}/target"
}

# The commit that a pull request changes. A merge commit names it even in a shallow clone.
pull_request_base() {
  local parents base=${PULL_REQUEST_BASE}
  read -r -a parents <<<"$(git cat-file commit HEAD | sed -n '/^$/q; s/^parent //p' | tr '\n' ' ')"
  if [[ ${GITHUB_REF:-} == refs/pull/*/merge && $(git rev-parse HEAD) == "${GITHUB_SHA:-}" && ${#parents[@]} == 2 ]]; then
    base=${parents[0]}
  fi
  # If the fetch fails too, the audit stops and says how to check out the base.
  git cat-file -e "${base}" 2>/dev/null || git fetch --quiet --no-tags --depth=1 origin "${base}" || true
  echo "${base}"
}

may_upload() {
  case ${AUDIT_UPLOAD} in
    true | false) echo "${AUDIT_UPLOAD}" ;;
    auto)
      # Code scanning needs a licence in a private repository, and Dependabot's pushes have no right to it.
      [[ ${REPOSITORY_IS_PRIVATE} != true && "${GITHUB_ACTOR:-} ${GITHUB_EVENT_NAME}" != "dependabot[bot] push" ]] &&
        echo true || echo false
      ;;
    *) echo "::error::The input upload is auto, true or false." >&2 && exit 2 ;;
  esac
}

audit() {
  local base=${AUDIT_BASE} fail_on=${AUDIT_FAIL_ON} status=0 command upload run
  upload=$(may_upload)
  run=$(mktemp -d "${work}/run.XXXXXX")
  if [[ -z ${base} && -n ${PULL_REQUEST_BASE} ]]; then
    base=$(cd -- "${AUDIT_PATH}" && pull_request_base)
  fi
  if [[ -n ${base} ]]; then
    # Code scanning closes every alert that an upload lacks, so it gets the whole scan.
    "${binary}" scan --fail-on=never --format=sarif --output="${run}/results.sarif" -- "${AUDIT_PATH}"
    command=(diff "--base=${base}")
    if [[ ${AUDIT_TRUST_CONFIG} == true ]]; then command+=(--trust-config); fi
  else
    command=(scan "--sarif=${run}/results.sarif")
    fail_on=${fail_on/wider/error}
  fi
  if [[ ${AUDIT_STRICT} == true ]]; then command+=(--strict); fi

  "${binary}" "${command[@]}" --fail-on="${fail_on}" --format=github --summary="${run}/summary.md" -- "${AUDIT_PATH}" \
    >"${run}/annotations" || status=$?
  cat "${run}/annotations"
  ((status < 2)) || exit "${status}"
  cat "${run}/summary.md" >>"${GITHUB_STEP_SUMMARY}"

  local level counts
  counts=$(tail -n 1 "${run}/annotations")
  for level in error warning note; do
    [[ ${counts} =~ ([0-9]+)\ (new )?${level} ]]
    output "${level}s" "${BASH_REMATCH[1]}"
  done
  output sarif "${run}/results.sarif"
  output upload "${upload}"
  output status "${status}"
}

case $1 in
  key | build | audit) "$1" ;;
  *) echo "usage: action.sh key|build|audit" >&2 && exit 2 ;;
esac
