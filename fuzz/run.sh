#!/usr/bin/env bash
# Fuzzes each named target of tests/invariants for FUZZ_SECONDS. Needs cargo-fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."

# Each seed is a project in the form that the `project` target reads.
seed() {
  for project in testdata/incidents/*/bad; do
    (cd "${project}" && find . -type f -printf '%P\0' | xargs -0 tail -v -n +1 | sed 's/ <==$//') >"$1/$(basename "${project%/bad}")"
  done
}

cargo fuzz build --sanitizer none --debug-assertions --codegen-units 16
for target; do
  work="fuzz/target/${target}"
  mkdir -p "${work}/corpus"
  seed "${work}/corpus"
  FUZZ_TARGET="${target}" fuzz/target/*/release/invariants "${work}/corpus" -artifact_prefix="${work}/" \
    -max_total_time="${FUZZ_SECONDS:-600}" -timeout=5 -max_len=8192
done
