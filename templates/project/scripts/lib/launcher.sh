# shellcheck shell=bash disable=SC2154
# Starts the engine: the ccl on PATH if it has this scaffold's version, else the wheel in .claude/ccl/.
# The wheel is installed once, into a virtualenv under ~/.cache/ccl/, with uv or Python 3.11 or later.

# launch_engine ARGUMENT...: replaces this process, so signals and the exit status are the engine's.
launch_engine() {
  local directory=${scripts%/scripts*}/.claude/ccl version executable
  read_scaffold_version
  if ! executable=$(type -P ccl) || ! has_scaffold_version "$executable"; then find_cached_executable; fi
  exec "$executable" loop "$0" "$@"
}

abort_launch() {
  printf 'ccl: %s\n' "$1" >&2
  exit 2
}

# Sets $version.
read_scaffold_version() {
  local line pattern='"ccl": *"([^"]+)"'
  [[ -f $directory/lock.json ]] || abort_launch "$directory/lock.json is missing. Restore it, or run \`ccl init\`."
  while read -r line || [[ -n $line ]]; do
    [[ ! $line =~ $pattern ]] || { version=${BASH_REMATCH[1]} && return; }
  done <"$directory/lock.json"
  abort_launch "$directory/lock.json names no version of ccl. Restore it from git."
}

# has_scaffold_version EXECUTABLE: the metadata of its environment usually answers without a start of Python.
has_scaffold_version() {
  local target=$1 metadata
  if [[ -L $1 ]]; then target=$(readlink "$1"); fi
  [[ $target == /* ]] || target=${1%/*}/$target
  metadata=("${target%/*}"/../lib/python*/site-packages/claude_code_loops-*.dist-info)
  [[ ${#metadata[@]} == 1 && ${metadata[0]} == *-"$version".dist-info ]] ||
    [[ $("$1" --version 2>/dev/null </dev/null) == "ccl $version" ]]
}

# Sets $executable. The file $pointer names a virtualenv only once its installation is complete.
find_cached_executable() {
  local wheel=$directory/claude_code_loops-$version-py3-none-any.whl checksum pointer
  [[ -f $wheel ]] || abort_launch "ccl $version is not on PATH, and $wheel is missing. Restore it, or install ccl $version."
  checksum=$(git hash-object --no-filters -- "$wheel") || abort_launch "cannot read $wheel with git. Is git installed?"
  pointer=${XDG_CACHE_HOME:-$HOME/.cache}/ccl/environments/$checksum
  read_pointer || { install_environment && read_pointer; } ||
    abort_launch "cannot install $wheel. Correct the error above, or install ccl $version yourself."
}

# Sets $executable. Fails if there is no virtualenv, or if its Python was removed.
read_pointer() {
  [[ -f $pointer ]] && executable=$(<"$pointer")/bin/ccl && [[ -x $executable && -x ${executable%/*}/python ]]
}

# Each start installs into a directory of its own, so concurrent or killed installations cannot corrupt another.
install_environment() {
  local python='' environment
  type -P uv >/dev/null || python=$(find_python) ||
    abort_launch "the loop needs ccl $version, uv, or Python 3.11 or later with its venv module. Install one of them."
  mkdir -p "${pointer%/*}" && environment=$(mktemp -d "$pointer.XXXXXX") || return
  echo "ccl: installing ccl $version into $environment (first run only)" >&2
  if install_wheel </dev/null >&2 && ! read_pointer; then
    echo "$environment" >"$environment/pointer" && mv -f "$environment/pointer" "$pointer"
  else
    rm -rf "$environment"
  fi
}

# In a subshell outside the project, whose configuration and modules must not affect the installation.
install_wheel() (
  cd "$environment" || exit
  unset PYTHONPATH PYTHONHOME
  if [[ -n $python ]]; then
    "$python" -m venv . && bin/python -m pip install --quiet --disable-pip-version-check "$wheel"
  else
    uv venv --quiet --no-project --python '>=3.11' "$environment" &&
      uv pip install --quiet --compile-bytecode --python "$environment/bin/python" "$wheel"
  fi
)

# Prints the interpreter itself: a version manager's shim may choose another one outside the project.
find_python() {
  local name probe='import sys, ensurepip; assert sys.version_info >= (3, 11); print(sys.executable)'
  for name in python3 python3.{15,14,13,12,11} python; do
    ! "$name" -I -c "$probe" 2>/dev/null </dev/null || return 0
  done
  return 1
}
