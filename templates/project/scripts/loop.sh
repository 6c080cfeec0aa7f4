#!/usr/bin/env bash
# The order of the steps of every task. Start it with `ccl run task.md`, or with no ccl installed: bash loop.sh task.md
# This file is yours, and `ccl upgrade` keeps your edits. It cannot grant success: ccl derives that from the evidence.
#
# A step returns 0 (passed), 1 (failed) or 75 (rate limit). To add a gate and a second reviewer:
#
#   if run_step gates && run_step gate audit 'npm audit --omit=dev'; then
#     retry_on_rate_limit run_step review &&
#       retry_on_rate_limit run_step review --agent security-reviewer
#   fi

scripts=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd) || exit 2
for helper in engine stopping rate-limit report; do
  # shellcheck source=/dev/null
  . "$scripts/lib/$helper.sh" || exit 2
done

start_run "$@"             # a new run, or a resumed one
while start_next_round; do # lib/stopping.sh: the built-in stop conditions, then yours
  retry_on_rate_limit run_step code
  if run_step gates; then
    retry_on_rate_limit run_step review
  fi
  retry_on_rate_limit run_step supervise # returns at once unless the run is stalling
done
finish_run # lib/report.sh: outcome, delivery, report
