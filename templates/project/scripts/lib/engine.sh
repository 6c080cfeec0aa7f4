# shellcheck shell=bash disable=SC2154 # loop.sh sets $scripts.
# Talks to ccl's engine, the parent of loop.sh. After each request these variables hold the run's state:
#
#   run_id  task_title  round  cost_cents  elapsed_seconds  changed_file_count  failed_gate_count  open_finding_count
#   branch  commit  workspace  reset_time (at a rate limit)  outcome and report (after finish_run)

# start_run ARGUMENT...: started by hand, the script becomes the engine, which starts it again.
start_run() {
  if [[ -z ${CCL_ENGINE:-} ]]; then
    # shellcheck source=/dev/null
    . "$scripts/lib/launcher.sh" && launch_engine "$@"
    exit 2
  fi
  read -r engine_requests engine_replies <<<"$CCL_ENGINE"
  unset CCL_ENGINE
  send_request state
}

# run_step code | gates | gate NAME COMMAND | review [--agent NAME] | supervise
run_step() { send_request step "$@"; }

# send_request WORD...: returns the engine's status for it.
send_request() {
  local status variable
  printf '%s\0' "$#" "$@" >&"${engine_requests:?call start_run first}"
  IFS= read -r -d '' status <&"$engine_replies" || exit 1
  while IFS= read -r -d '' variable <&"$engine_replies" && [[ -n $variable ]]; do
    printf -v "${variable%%=*}" %s "${variable#*=}"
  done
  return "$status"
}
