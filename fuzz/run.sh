#!/usr/bin/env bash
# Fuzzes each named target of tests/invariants for FUZZ_SECONDS, ten minutes unless set. Needs a C++ compiler.
set -euo pipefail
cd "$(dirname "$0")/.."

host=$(rustc --print host-tuple)
coverage=(-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-{level=4,inline-8bit-counters,pc-table,trace-compares})
# Naming the target keeps these flags off the build scripts.
RUSTFLAGS="${coverage[*]} -Copt-level=1" CARGO_INCREMENTAL=0 \
  cargo build --locked --target "${host}" --target-dir target/fuzz --features fuzz --example fuzz

# Each seed is a project in the form that the `project` target reads.
seed() {
  for project in testdata/incidents/*/bad; do
    (cd "${project}" && find . -type f -printf '%P\0' | xargs -0 tail -v -n +1 | sed 's/ <==$//') >"$1/$(basename "${project%/bad}")"
  done
}

for target; do
  work="target/fuzz/${target}"
  mkdir -p "${work}/corpus"
  seed "${work}/corpus"
  FUZZ_TARGET="${target}" "target/fuzz/${host}/debug/examples/fuzz" "${work}/corpus" -artifact_prefix="${work}/" \
    -max_total_time="${FUZZ_SECONDS:-600}" -timeout=5 -max_len=8192
done
