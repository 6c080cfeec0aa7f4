"""What a script in package.json really does, and whether it can serve as a gate."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\\.|>&|[^\s&|;])+|&&|\|\||[&|;]""")
_OPERATORS = ("&&", "||", ";", "&", "|")
_MANAGERS = ("npm", "pnpm", "yarn", "bun")
_SEQUENCERS = ("run-s", "run-p", "npm-run-all", "npm-run-all2", "concurrently")
_LAUNCHERS = re.compile(r"\w+=.*|-.*|cross-env|env|npx|bunx|exec|run|npm|pnpm|yarn")
_WATCH = re.compile(r"--watch(All|-all)?(=true)?|--ui")
_SHORT_WATCH = {"mocha", "ava", "vitest", "tsc", "rollup", "webpack", "babel", "tap"}  # for Jest, -w means workers
_UPDATE = re.compile(r"--update-?[sS]napshots?")
_WATCHERS = {"nodemon", "onchange", "chokidar", "watch", "tsc-watch", "webpack-dev-server"}
_EXTERNAL_COMMANDS = {"publish", "deploy", "push", "gh-pages", "semantic-release", "docker", "docker-compose", "dlx"}
CHECKERS = {"eslint", "prettier", "biome", "standard", "semistandard", "xo", "oxlint", "stylelint", "tslint", "jshint"}
_NOT_TESTS = CHECKERS | {
    *("echo", "exit", "true", "false", ":", "printf", "cd", "rm", "rimraf", "mkdir", "cp", "tsc", "vue-tsc", "flow"),
    *("dprint", "oxfmt", "markdownlint", "remark", "cspell", "publint", "attw", "knip", "svelte-check", "ts-standard"),
    *("lint-staged", "jscs", "rollup", "webpack", "tsup", "babel", "esbuild"),
}


class Step(NamedTuple):
    """One simple command of a script, as its words stand there."""

    words: list[str]

    @property
    def call(self) -> list[str]:
        """The program and its arguments, without variables and launchers."""
        start = next((i for i, word in enumerate(self.words) if not _LAUNCHERS.fullmatch(word)), len(self.words))
        return self.words[start:] or [":"]

    @property
    def program(self) -> str:
        """The program's bare name."""
        return self.call[0].rpartition("/")[2]

    @property
    def may_test(self) -> bool:
        """Any program may run tests, unless it is known not to."""
        return self.program not in _NOT_TESTS and self.call[1:2] not in (["lint"], ["build"], ["check"], ["fmt"])

    @property
    def rewrites(self) -> bool:
        """Whether it changes source files."""
        flags = {"--fix", "--write", "--apply", "--apply-unsafe"} | ({"-w"} if self.program == "prettier" else set())
        return bool(flags & set(self.words))

    @property
    def is_unsuitable(self) -> bool:
        """Whether it never ends or reaches beyond this machine, whatever its flags."""
        return (
            self.program in _WATCHERS
            or self.call[:2] == ["cypress", "open"]
            or bool(_EXTERNAL_COMMANDS & set(self.call[:2]))
        )

    @property
    def single_run(self) -> "Step":
        """The step without what makes it watch files or accept new snapshots."""
        short = {"-w"} if self.program in _SHORT_WATCH else set()
        short |= {"jest": {"-u"}, "vitest": {"-u", "--update", "watch", "dev"}}.get(self.program, set())
        words = [
            word for word in self.words if not (word in short or _WATCH.fullmatch(word) or _UPDATE.fullmatch(word))
        ]
        return Step(words)


def list_steps(scripts: dict[str, str], name: str, callers: tuple[str, ...] = ()) -> list[Step]:
    """All that running a script runs: its `pre` and `post` scripts, and the scripts that these call."""
    if name in callers or name not in scripts:
        return []
    found: list[Step] = []
    for script in (f"pre{name}", name, f"post{name}"):
        for step in _split_steps(scripts.get(script, "")):
            called, arguments = _list_called_scripts(step, scripts)
            inner = [each for other in called for each in list_steps(scripts, other, (*callers, name, script))]
            found += [*inner[:-1], Step(inner[-1].words + arguments)] if inner else [] if called else [step]
    return found


def is_chain(script: str) -> bool:
    """Whether a script is only commands joined by `&&`, so that it can be put together again from its steps."""
    return not set(_WORD.findall(script)) & set(_OPERATORS[1:])


def _split_steps(script: str) -> list[Step]:
    commands: list[list[str]] = [[]]
    for word in _WORD.findall(script):
        if word in _OPERATORS:
            commands.append([])
        else:
            commands[-1].append(word)
    return [Step(words) for words in commands if words]


def _list_called_scripts(step: Step, scripts: dict[str, str]) -> tuple[list[str], list[str]]:
    """The scripts that a step calls, and the arguments that it passes on."""
    name, *arguments = step.call
    if step.program in _SEQUENCERS:
        globs = [re.sub(r"^(npm|pnpm|yarn)(:| run | )", "", word.strip("\"'")) for word in arguments]
        return [script for glob in globs for script in scripts if fnmatchcase(script, glob)], []
    if name in ("bun", "node") and arguments[1:] and arguments[0] in ("run", "--run"):
        name, *arguments = arguments[1:]
    elif not set(_MANAGERS) & set(step.words[: -len(step.call)]):
        return [], []
    elsewhere = any(re.match(r"-r$|--recursive|--filter|-F$|--workspace|-ws?$|--prefix", word) for word in step.words)
    return ([name], [word for word in arguments if word != "--"]) if name in scripts and not elsewhere else ([], [])
