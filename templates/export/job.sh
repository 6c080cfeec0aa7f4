# shellcheck shell=bash disable=SC2034,SC2154
# One task, on a machine that is thrown away afterwards. Written by `ccl export`; `ccl upgrade` keeps your edits.
#
# `run_task` and `push_commits` never share a container or a runner: the first runs the agent and the project's code, and the second
# holds the token. All that passes between them is data in the directory $record: result.json, report.md and a git bundle.
# The caller also sets $repo (the checkout), $repository (its URL), $branch and $minutes.

RETRY=75 # the exit status of a failure that a retry may fix. The loop's own are 0 to 3.
signalled=false

set -Eeuo pipefail
trap 'exit $RETRY' ERR
trap 'exit 143' INT TERM

log_message() { printf 'ccl: %s\n' "$*" >&2; }

# abort_job STATUS MESSAGE
abort_job() {
  log_message "$2"
  exit "$1"
}

# An outcome has been paid for, so nothing runs the task again. 2 is none: the set-up is at fault.
is_outcome() { [[ $1 == [013] ]]; }

read_exit_code() { jq -r .exit_code "$1" 2>/dev/null || true; }

# build_branch_name BATCH INDEX TASK
build_branch_name() {
  jq -nr --arg prefix "ccl/$1-$2" --arg task "./$3" \
    '[$prefix, ($task | split("/")[-1] | sub("[.][^.]*$"; "")[:40] | ascii_downcase | scan("[a-z0-9]+"))] | join("-")'
}

# run_forwarding_signals COMMAND...: sets $status. bash would hold a signal back until a command in the foreground has ended.
run_forwarding_signals() {
  local child=''
  trap 'signalled=true; kill -TERM $child 2>/dev/null || true' INT TERM
  set -m # or the command would ignore SIGINT, with which the loop stops its own children
  "$@" </dev/null &
  child=$!
  set +m
  while true; do
    status=0
    wait $child || status=$?
    kill -0 $child 2>/dev/null || break
  done
  # A signal can cut `wait` short just as the command ends.
  ((status <= 128)) || { wait $child && status=0; } || status=$?
  trap 'exit 143' INT TERM
}

# Enters the checkout, and sets $loop, $setup and $time_limit_seconds. The loop's launcher finds or installs ccl.
enter_project() {
  local options lock=.claude/ccl/lock.json
  cd "$repo"
  [[ -f $lock ]] || abort_job 2 "the clone has no $lock. Commit and push what \`ccl init\` wrote."
  loop=$(jq -r .scripts "$lock")/loop.sh
  options=$(bash "$loop" --dry-run </dev/null) || exit 2
  setup=$(read_option setup <<<"$options" | jq -r '. // ""')
  time_limit_seconds=$(read_option time_limit <<<"$options" | jq '
    if type == "string" then [scan("([0-9.]+)([smh])") | (.[0] | tonumber) * {s: 1, m: 60, h: 3600}[.[1]]] | add
    else (. // 0) * 60 end | ceil')
}

# read_option KEY: prints the JSON value of KEY in the output of --dry-run, whose lines are `KEY VALUE (SOURCE)`.
read_option() { sed -n "s/^$1  *\(.*\) ([a-z]*)\$/\1/p"; }

# Runs the project's set-up command, once for each checkout. The run's workspace gets a copy of what it installs.
run_setup() {
  [[ ! -e .git/ccl-set-up ]] || return 0
  git config user.name >/dev/null || git config user.name ccl
  git config user.email >/dev/null || git config user.email ccl@localhost
  if [[ -n $setup ]]; then
    log_message "setting up: $setup"
    run_forwarding_signals env -u ANTHROPIC_API_KEY -u ANTHROPIC_AUTH_TOKEN -u CLAUDE_CODE_OAUTH_TOKEN CI=true bash -c "$setup"
    ! $signalled || exit 143
    ((status == 0)) || abort_job $RETRY "the set-up command failed with status $status. It is \`setup\` in .claude/ccl/ccl.json."
    git reset --quiet --hard # it may have rewritten a lock file, and the loop wants a clean start
  fi
  : >.git/ccl-set-up
}

# run_task TASK_FILE: takes the task to an outcome, from wherever an earlier try left it. Exits if there is none.
run_task() {
  local seconds=$((minutes * 60))
  status=$(read_exit_code "$record/result.json")
  if is_outcome "$status"; then
    log_message "the task already ended with status $status, so it does not run again."
    return
  fi
  rm -f "$record/result.json"
  status=$(read_exit_code "$record/run/summary.json")
  if ! is_outcome "$status"; then
    enter_project
    [[ -f $1 ]] || abort_job 2 "the clone has no $1. Commit and push it."
    run_setup
    ((time_limit_seconds == 0 || time_limit_seconds > seconds)) || seconds=$time_limit_seconds
    run_forwarding_signals bash "$loop" --record "$record/run" --branch "$branch" --time-limit "${seconds}s" \
      --commit --no-worktree --no-monitor "$1"
    # A loop that broke down before it recorded its end has reached no outcome, whatever its status.
    ! is_outcome "$status" || [[ $(read_exit_code "$record/run/summary.json") == "$status" ]] || status=$RETRY
  fi
  pack_result
  ! $signalled || exit 143
  is_outcome "$status" || exit "$status"
}

# Copies the run's work out of the checkout. result.json comes last, so with it the rest is whole.
pack_result() {
  local summary=$record/run/summary.json patch=$record/uncommitted.patch result='{}' base='' head='' tree=''
  rm -f "$record"/{commits.bundle,report.md}
  if [[ -f $summary ]]; then
    result=$(jq '{outcome, title: .task.title, base, head}' "$summary")
    read -r base head tree < <(jq -r '"\(.base) \(.head) \(.tree)"' "$summary")
    # Work beyond the last judged commit: it was interrupted, or a commit hook rejected it.
    git -C "$repo" diff-tree --binary "$head" "$tree" >"$patch"
    [[ -s $patch ]] || rm "$patch"
  fi
  if [[ $head != "$base" ]]; then
    git -C "$repo" update-ref refs/ccl/result "$head" # the commit that was judged, wherever the branch is now
    git -C "$repo" bundle create --quiet "$record/commits.bundle" "$base..refs/ccl/result"
  fi
  [[ ! -f $record/run/report.md ]] || cp "$record/run/report.md" "$record/"
  jq --argjson status "$status" '{version: 1, exit_code: $status} + .' <<<"$result" >"$record/result.tmp"
  mv "$record/result.tmp" "$record/result.json"
}

# Moves to a new directory, where git has no config or hook that an agent wrote, and offers $GIT_TOKEN to the repository's host.
configure_credentials() {
  local host
  HOME=$(mktemp -d)
  cd "$HOME"
  unset XDG_CONFIG_HOME
  export HOME GIT_TERMINAL_PROMPT=0
  [[ $repository =~ ^(https?://([^/]+)) ]] || return 0
  host=${BASH_REMATCH[2]}
  # shellcheck disable=SC2016 # The token stays in the environment: it is in no file and on no command line.
  git config --global "credential.${BASH_REMATCH[1]}.helper" \
    '!f() { echo "username=${GIT_USERNAME:-x-access-token}"; echo "password=$GIT_TOKEN"; }; f'
  git config --global "url.${BASH_REMATCH[1]}/.insteadOf" "git@$host:" # for submodules
}

# Copies what `run_task` left to the current directory. A link there could lead to the token.
receive_result() {
  local name
  for name in result.json report.md commits.bundle; do
    [[ ! -L $record/$name ]] || abort_job 1 "$name is a link, which ccl never makes. Nothing was pushed."
    [[ ! -f $record/$name ]] || cp "$record/$name" .
  done
  status=$(read_exit_code result.json)
}

# Pushes the commits that `receive_result` took, if there are any, to $branch and never by force. Sets $pushed.
push_commits() {
  local base head
  pushed=false
  is_outcome "$status" || abort_job 2 "the task has no outcome, so nothing was pushed."
  [[ -f commits.bundle ]] || { log_message "the run made no commit, so there is nothing to push." && return; }
  base=$(jq -r .base result.json) head=$(jq -r .head result.json)
  [[ "$base $head" =~ ^[0-9a-f]{40,}\ [0-9a-f]{40,}$ ]] || abort_job 1 "result.json names no commits. Nothing was pushed."
  git init --quiet --bare clean.git
  git -C clean.git fetch --quiet --depth=1 "$repository" "$base"
  git -C clean.git bundle unbundle ../commits.bundle >/dev/null
  git -C clean.git push --quiet "$repository" "$head:refs/heads/$branch" ||
    abort_job $RETRY "cannot push $branch. The work is kept in commits.bundle, beside the run's record."
  pushed=true
  log_message "pushed $branch"
}
