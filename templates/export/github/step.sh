#!/usr/bin/env bash
# What the jobs of the ccl workflow run: step.sh list, work or publish.
# Whatever a person typed is read from the event's file with jq, so none of it is ever part of a command.
# Written by `ccl export github`; `ccl upgrade` keeps your edits.
# shellcheck disable=SC2034,SC2154

# shellcheck source=/dev/null
. "$(dirname "$0")/job.sh"

MAX_TASKS=256 BODY_LENGTH=60000 # a matrix and a pull request hold no more

read_event() { jq -r "$1 // empty" "$GITHUB_EVENT_PATH"; }

# An issue form can put a label on a stranger's issue, and the triage role can label too.
check_sender() {
  local sender permission
  sender=$(read_event .sender.login)
  permission=$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$sender/permission" --jq .permission)
  [[ $permission == admin || $permission == write ]] || abort_job 2 "$sender may not write to this repository, so their label starts no run."
}

# Prints the files that the input `tasks` names, each ended by a NUL.
find_tasks() {
  local input pattern
  input=$(read_event .inputs.tasks)
  if [[ -f $input ]]; then
    git --literal-pathspecs ls-files -z --error-unmatch -- "$input" || abort_job 2 "the task file is not in the repository."
    return
  fi
  jq -j '.inputs.tasks // "" | split(",")[] | gsub("^\\s+|\\s+$"; "") | select(. != "") + "\u0000"' "$GITHUB_EVENT_PATH" |
    while IFS= read -r -d '' pattern; do
      git --glob-pathspecs ls-files -z --error-unmatch -- "$pattern" || abort_job 2 "each item of \`tasks\` must match a file."
    done || exit
}

step_list() {
  local tasks count
  if [[ -n $issue ]]; then
    check_sender
    tasks="[\"issue-$issue.md\"]"
  else
    find_tasks >"$RUNNER_TEMP/tasks"
    tasks=$(jq -Rsc '[split("\u0000")[] | select(. != "")] | unique' <"$RUNNER_TEMP/tasks")
  fi
  count=$(jq length <<<"$tasks")
  ((count > 0 && count <= MAX_TASKS)) || abort_job 2 "give 1 to $MAX_TASKS task files, not $count."
  {
    echo "tasks=$tasks"
    echo "indexes=$(jq -c keys <<<"$tasks")"
    echo "batch=$GITHUB_RUN_ID-$GITHUB_RUN_ATTEMPT"
  } >>"$GITHUB_OUTPUT"
}

step_work() {
  local file=./$task token
  mkdir -p "$record"
  if [[ -n $issue ]]; then
    file=$RUNNER_TEMP/$task
    read_event '.issue | "Approved: no\n\n# \(.title)\n\n\(.body // "")"' >"$file"
  fi
  # The runner obeys lines of output that start with "::", and these quote the task and the agent.
  token=$(od -An -N16 -tx1 /dev/urandom | tr -d ' \n')
  echo "::stop-commands::$token"
  # shellcheck disable=SC2064
  trap "echo ::$token::" EXIT
  run_task "$file"
}

open_pull_request() {
  local title flags=(--repo "$GITHUB_REPOSITORY" --head "$branch") open
  open=$(gh pr list "${flags[@]}" --state all --json url,isCrossRepository --jq '.[] | select(.isCrossRepository | not).url')
  [[ -z $open ]] || { echo "$open" && return; }
  title=$(read_event .issue.title)
  [[ -n $title ]] || title=$(jq -r '.title | tostring[:200]' result.json)
  ((status == 0)) || flags+=(--draft)
  {
    [[ -z $issue ]] || printf 'Closes #%s\n\n' "$issue"
    [[ ! -f report.md ]] || jq -Rrs --argjson most $BODY_LENGTH '.[:$most]' report.md
  } >body.md
  gh pr create "${flags[@]}" --base "$GITHUB_REF_NAME" --title="$title" --body-file body.md ||
    abort_job "$RETRY" "$branch is pushed, but has no pull request. Let Actions create them (Settings, Actions, General), and re-run this job."
}

step_publish() {
  configure_credentials
  receive_result
  [[ ! -f report.md ]] || head -c 1000000 report.md >>"$GITHUB_STEP_SUMMARY"
  push_commits
  if $pushed; then GH_TOKEN=$GIT_TOKEN open_pull_request; fi
  exit "$status"
}

issue=$(read_event .issue.number)
if [[ $1 != list ]]; then
  repo=$PWD repository=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY record=$RUNNER_TEMP/record minutes=${JOB_MINUTES:-}
  task=$(jq -r --argjson index "$JOB_INDEX" '.[$index]' <<<"$JOB_TASKS")
  branch=$(build_branch_name "$JOB_NAME" "$JOB_INDEX" "$task")
fi
"step_$1"
