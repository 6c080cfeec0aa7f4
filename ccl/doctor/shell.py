"""What a line of shell would run, as far as that can be told without running it."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from ccl.doctor.machine import run_query

_PREFIX = re.compile(r"\w+=.*|[{}!]|if|then|else|elif|fi|do|done|while|until|time|exec", re.DOTALL)
_NO_COMMAND = re.compile(r"[#<>&]|\d$")  # a comment, or a redirection after a bracket
_INTERPRETER = re.compile(r"bash|sh|zsh|node|python[\d.]*|ruby|perl")
# Where these appear, the words that follow may not be commands, or may be allowed to fail.
_OPAQUE = re.compile(r"<<|\$\(|\bcase\b|\(\)|\[\[|\|\|")


def split_commands(line: str) -> list[list[str]]:
    """Return the words of each command in a line, without leading assignments and keywords. A bracket is one too."""
    lexer = shlex.shlex(line.replace("\\\n", " "), posix=True, punctuation_chars="();<>|&\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    commands: list[list[str]] = [[]]
    try:
        for word in lexer:
            if re.fullmatch(r"[();|&\n]+", word):
                commands += [*([bracket] for bracket in word if bracket in "()"), []]
            elif commands[-1] or not _PREFIX.fullmatch(word):
                commands[-1].append(word)
    except ValueError:  # an open quote
        return []
    return [words for words in commands if words and not _NO_COMMAND.match(words[0])]


def find_missing_programs(line: str, root: Path, directory: str = ".", bin_dirs: Sequence[str] = ()) -> Iterator[str]:
    """Yield the programs and scripts that `line` needs and would not find, except any that it probes for."""
    if _OPAQUE.search(line):
        return
    path = os.pathsep.join([*(str(root / name) for name in bin_dirs), os.environ.get("PATH", "")])
    current_directory, directory_stack = root / directory, []
    for words in split_commands(line):
        program, *arguments = (_expand_variables(word, root) for word in words)
        first = arguments[0] if arguments else ""
        if program in ("source", ".", "export", "command", "which", "type", "test", "[") or "$" in program:
            return
        if program == "(":
            directory_stack.append(current_directory)
        elif program == ")":
            current_directory = directory_stack.pop() if directory_stack else current_directory
        elif program == "cd":
            current_directory /= first
            if not current_directory.is_dir():
                yield from [first] * ("$" not in first)
                return
        elif not _is_found(program, current_directory, path):
            yield program
        elif _INTERPRETER.fullmatch(Path(program).name) and _is_missing_script(first, current_directory):
            yield first


def _expand_variables(word: str, root: Path) -> str:
    known = {"CLAUDE_PROJECT_DIR": str(root), "HOME": str(Path.home())}
    word = re.sub(r"^~(?=/)", "$HOME", word)
    return re.sub(r"\$\{?(CLAUDE_PROJECT_DIR|HOME)\b\}?", lambda match: known[match[1]], word)


def _is_found(program: str, directory: Path, path: str) -> bool:
    if "/" in program:
        return os.access(directory / program, os.X_OK)
    return not run_query(directory, "bash", "-c", 'PATH=$1; command -v -- "$2"', "ccl", path, program).returncode


def _is_missing_script(word: str, directory: Path) -> bool:
    return bool(re.fullmatch(r"[^-$][^$*]*\.\w+", word)) and not (directory / word).exists()
