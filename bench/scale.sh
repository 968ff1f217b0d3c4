#!/usr/bin/env bash
# Times a scan of generated projects at one size and at ten times that size. Needs hyperfine and GNU time.
set -euo pipefail

binary=${AGENT_AUDIT:-"$(dirname "$0")/../target/release/agent-audit"}
scratch=$(mktemp -d)
trap 'rm -rf "${scratch}"' EXIT

# Prints a pattern once for each number up to a count, with & standing for the number.
each() { seq "$1" | sed "s|.*|$2|"; }
listed() { each "$1" "$2" | paste -sd,; }

rules() { echo "{\"permissions\": {\"allow\": [$(listed "$1" '"Bash(git push origin b& *)"')], \"deny\": [$(listed "$1" '"Bash(tool& *)"')]}}" >.claude/settings.json; }
# shellcheck disable=SC2016 # the variable is part of the generated file
servers() { echo "{\"mcpServers\": {$(listed "$1" '"s&": {"command": "s&", "env": {"TOKEN": "$S&_TOKEN"}}')}}" >.mcp.json; }
tools() {
  echo '{"mcpServers": {"db": {"command": "db"}}}' >.mcp.json
  echo "{\"tools\": [$(listed "$1" '{"name": "delete_row_&"}')]}" >.agent-audit/servers/db.json
}
sentences() { each "$1" '- Never edit src/part&.rs.' >CLAUDE.md; }
projects() {
  for number in $(seq "$1"); do
    mkdir -p "p${number}/.claude"
    echo '{"permissions": {"allow": ["Bash(terraform *)"]}}' >"p${number}/.claude/settings.json"
  done
}

measure() {
  local folder="${scratch}/$1-$2"
  mkdir -p "${folder}/.claude" "${folder}/.agent-audit/servers"
  (cd "${folder}" && echo '{}' >.claude/settings.json && "$1" "$2")
  hyperfine --shell none --ignore-failure --runs 5 --export-csv "${scratch}/times" "'${binary}' scan '${folder}'" >/dev/null 2>&1
  awk -F, 'END { printf "%s ", $4 }' "${scratch}/times"
  env time --format %M "${binary}" scan --fail-on never --output /dev/null "${folder}" 2>&1
}

echo "| 200, then 2,000 | Time | Memory |"
echo "|---|---|---|"
for kind in rules servers tools sentences projects; do
  echo "$(measure "${kind}" 200) $(measure "${kind}" 2000)" |
    awk -v kind="${kind}" '{ printf "| %s | × %.1f | × %.1f |\n", kind, $3 / $1, $4 / $2 }'
done
