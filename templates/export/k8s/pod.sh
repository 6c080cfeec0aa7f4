#!/usr/bin/env bash
# What a pod's containers run: pod.sh clone, work or push; or idle, in the Deployment.
# Written by `ccl export k8s`; `ccl upgrade` keeps your edits.
# shellcheck disable=SC2034,SC2154

here=$(dirname "$0")
# shellcheck source=/dev/null
. "$here/job.sh"

# An earlier pod's checkout is left as it is: git would run the hooks and config in it with the token at hand.
stage_clone() {
  [[ ! -e $repo ]] || return 0
  configure_credentials
  rm -rf "$repo.new"
  git clone --quiet --recurse-submodules --branch "$ref" -- "$repository" "$repo.new" ||
    abort_job "$RETRY" "cannot clone $ref of $repository. Is it pushed, and does the Secret ccl-git have a token that may read it?"
  mv "$repo.new" "$repo"
}

stage_work() {
  mkdir -p "$HOME"
  [[ -s $record/task ]] || printf '%s' "$task" >"$record/task"
  [[ $(<"$record/task") == "$task" ]] ||
    abort_job 2 "in an earlier Job named $JOB_NAME, this index was another task. Export with a new --name."
  run_task "./$task"
  # All of a verified task is in its bundle, and the volume has other checkouts to hold. Go makes its cache read-only.
  if ((status == 0)); then
    chmod -R u+w "$repo" "$HOME" || true
    find "$repo" "$HOME" -mindepth 1 -delete || true
  fi
}

stage_push() {
  configure_credentials
  receive_result
  push_commits
  exit "$status"
}

stage_idle() {
  mkdir -p "$HOME"
  (enter_project && run_setup) || log_message "the checkout is not set up; see above."
  log_message "ready in $repo"
  run_forwarding_signals sleep 2147483647
}

settings=$(jq -r --argjson index "${JOB_INDEX:-0}" \
  '@sh "repository=\(.repository) ref=\(.ref) minutes=\(.minutes) task=\(.tasks[$index] // "")"' "$here/job.json")
eval "$settings"
repo=$JOB_FOLDER/repo record=${JOB_RECORD:-}
branch=$(build_branch_name "${JOB_NAME:-}" "${JOB_INDEX:-0}" "$task")
"stage_$1"
