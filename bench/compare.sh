#!/usr/bin/env bash
# Times a scan of each folder against agnix and against reading its files, in one run.
# Needs hyperfine, ripgrep, agnix and GNU time.
set -euo pipefail

binary=${AGENT_AUDIT:-"$(dirname "$0")/../target/release/agent-audit"}
times=$(mktemp)
trap 'rm -f "${times}"' EXIT

peak_megabytes() { env time --format %M "$@" 2>&1 >/dev/null | awk 'END { printf "%.0f", $1 / 1024 }' || true; }

echo "| Folder | Scan | agnix | \`rg -l\` | agnix ÷ scan | Scan ÷ \`rg\` | Memory: scan, agnix |"
echo "|---|---|---|---|---|---|---|"
for folder in "$@"; do
  hyperfine --shell none --ignore-failure --warmup 3 --min-runs 15 --export-csv "${times}" \
    --command-name scan "'${binary}' scan '${folder}'" \
    --command-name agnix "agnix '${folder}'" \
    --command-name rg "rg -l --hidden --glob !.git mcpServers '${folder}'" >/dev/null 2>&1
  awk -F, -v name="$(basename "${folder}")" \
    -v memory="$(peak_megabytes "${binary}" scan "${folder}") MB, $(peak_megabytes agnix "${folder}") MB" '
    { median[$1] = $4 * 1000 }
    END {
      printf "| %s | %.1f ms | %.1f ms | %.1f ms | %.1f | %.1f | %s |\n", name, median["scan"], median["agnix"],
        median["rg"], median["agnix"] / median["scan"], median["scan"] / median["rg"], memory
    }' "${times}"
done
