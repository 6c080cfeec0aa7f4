#!/usr/bin/env bash
# Stop hook: runs the given command, and sends the agent back once if it fails. In a run the build gate does this.
set -uo pipefail

[[ -z ${CCL_RUN:-} ]] || exit 0
jq -e '.stop_hook_active or (.agent_type | IN("reviewer", "planner", "supervisor"))' >/dev/null && exit 0
cd "$CLAUDE_PROJECT_DIR" || exit 0
[[ -n $(git status --porcelain) ]] || exit 0
output=$(bash -c "$1" </dev/null 2>&1) && exit 0
printf '%s fails:\n%s\n' "$1" "$(tail -n 40 <<<"$output")" >&2
exit 2
