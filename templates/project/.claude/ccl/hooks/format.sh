#!/usr/bin/env bash
# PostToolUse hook: runs the project's formatters on the file that was just edited.
# A formatter that is missing or fails is passed over: the lint gate is what judges.
set -uo pipefail

cd "$CLAUDE_PROJECT_DIR" || exit 0
# The plan is bash: the file, the PATH, and a call of `format` for each formatter that takes the file.
plan=$(jq -r --rawfile project .claude/ccl/ccl.json --slurpfile stack .claude/ccl/stack.json '
  def glob: "^" + gsub("(?<c>[^\\w*?])"; "\\" + .c) + "$" | split("*") | join(".*") | split("?") | join(".");
  .tool_input.file_path as $file | ($ENV.CLAUDE_PROJECT_DIR + "/") as $root
  | @sh "file=\($file)",
    ($stack[0].bin_dirs // [] | reverse[] | @sh "PATH=\($root + .):$PATH"),
    ($project | ltrimstr("\ufeff") | fromjson | .formatters // [] | .[] | (.dir // ".") as $dir
     | select($file | startswith($root + ($dir + "/" | ltrimstr("./"))))
     | select(any(.files[]; glob as $glob | $file | split("/") | last | test($glob)))
     | @sh "format \($dir) \(.command)")') || exit 0

# shellcheck disable=SC2329 # The plan calls it.
format() { (cd "$1" && eval "$2 \"\$file\"") </dev/null >/dev/null 2>&1; }

eval "$plan"
exit 0
