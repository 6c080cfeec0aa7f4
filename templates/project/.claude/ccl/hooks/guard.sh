#!/usr/bin/env bash
# PreToolUse hook: keeps the file tools away from secrets, and from editing lock files and build output by hand.
set -euo pipefail

deny_call() {
  echo "$1" >&2
  exit 2
}

# Asking git takes several processes, so it is asked only about a path that holds the plain end of some pattern.
may_match() {
  local pattern
  while IFS= read -r pattern || [[ -n $pattern ]]; do
    pattern=${pattern#$'\357\273\277'}
    [[ $pattern != [\#!]* && $pattern == *[![:space:]]* ]] || continue
    while [[ $pattern == *[/*?[:space:]] ]]; do pattern=${pattern%?}; done
    [[ $path != *"${pattern##*[]/*?\\]}"* ]] || return 0
  done <"$1"
  return 1
}

# Git does the matching, in an empty repository, so that no .gitignore of the project takes part.
is_listed() {
  local status=0
  [[ -f $1 ]] && may_match "$1" || return 1
  if [[ -z $scratch ]]; then
    scratch=$(mktemp -d "${TMPDIR:-/tmp}/ccl.XXXXXX") || deny_call "The ccl guard hook cannot create a temporary directory."
    trap 'rm -rf "$scratch"' EXIT
    mkdir "$scratch/objects" "$scratch/refs"
    echo 'ref: refs/heads/none' >"$scratch/HEAD"
  fi
  git -C "$scratch" --git-dir=. --work-tree=. -c core.excludesFile="$1" -c core.ignoreCase=true \
    check-ignore --no-index -- "./$path" >/dev/null || status=$?
  ((status < 2)) || deny_call "The ccl guard hook cannot check $path: git check-ignore exited with status $status."
  return $status
}

# Any status but 2 would let the tool run.
call=$(jq -r '@sh "tool=\(.tool_name) file=\(.tool_input.file_path // .tool_input.notebook_path // "")"') ||
  deny_call "The ccl guard hook cannot check this call. It needs jq."
tool='' file=''
eval "$call"

root=$CLAUDE_PROJECT_DIR
[[ $file == "$root"/* ]] || exit 0
path=${file#"$root"/} scratch='' LC_ALL=C
shopt -s nocasematch

if is_listed "$root/.claude/ccl/paths/secrets"; then
  deny_call "$path may hold secrets, so agents do not read or edit it. Work from an example file, or say what you need."
elif is_listed "$root/.claudeignore"; then
  deny_call "$path is listed in .claudeignore, so agents do not read or edit it."
elif [[ $tool != Read ]] && is_listed "$root/.claude/ccl/paths/generated"; then
  deny_call "$path is generated. Change what it is made from, and run the tool that writes it."
fi
