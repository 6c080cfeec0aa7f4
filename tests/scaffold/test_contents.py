"""What `init` writes: how much, the wheel, and the path lists."""

import io
import json
import zipfile

import pytest

from ccl.api import scaffolding
from ccl.path_lists import find_denied_paths, match_paths, read_path_list
from ccl.project import STACKS
from ccl.scaffold.wheel import WHEEL_PATH, build_wheel
from tests.scaffolds import LOCK, PYTHON, load_json

# Both formatters add an opt-out file, and TypeScript and React each add a rule.
PACKAGES = ("prettier", "@biomejs/biome", "typescript", "eslint", "jest", "react")
MANIFEST = {"scripts": {"test": "jest"}, "devDependencies": dict.fromkeys(PACKAGES, "2")}
NODE = {"package.json": json.dumps(MANIFEST), ".prettierrc": "{}", "biome.json": "{}", "tsconfig.json": "{}"}
JAVA = {"pom.xml": "<project/>"}
SAMPLES = {
    "django": PYTHON | {"manage.py": "import django\n"},
    "fastapi": PYTHON,
    "generic": {"Makefile": "test:\n\t./check\n"},
    "go": {"go.mod": "module m\n", "m.go": ""},
    "java": JAVA,
    "nextjs": NODE,
    "node": NODE,
    "python": PYTHON,
    "rust": {"Cargo.toml": "[package]\n"},
    "spring-boot": JAVA,
}
FRONTEND = {f"frontend/{name}": text for name, text in NODE.items()}


@pytest.fixture(autouse=True)
def use_scratch_home(project, monkeypatch):
    monkeypatch.setenv("HOME", str(project.home))
    monkeypatch.delenv("XDG_CONFIG_HOME", raising=False)


@pytest.mark.parametrize("extra_files", [{}, FRONTEND], ids=["alone", "with a frontend"])
@pytest.mark.parametrize("stack", sorted(path.stem for path in STACKS.glob("*.toml")))
def test_the_scaffold_is_small(project, stack, extra_files):
    scaffolding.init(project.commit(SAMPLES[stack] | extra_files).root, stack=stack)
    paths = project.git("ls-files", "--others", "--modified").splitlines()
    line_count = sum(project.read(path).count("\n") for path in paths if path.startswith("scripts/"))
    lock_size = (project.root / LOCK).stat().st_size
    print(f"{stack}: {len(paths)} files, {line_count} script lines, a lock of {lock_size} bytes")

    assert len(paths) <= 35
    assert line_count <= 300
    assert lock_size < 50_000
    assert not [path for path in paths if "/prompts/" in path or path.endswith((".jq", ".awk"))]


def test_the_wheel_is_compressed_reproducible_and_binary(project):
    scaffolding.init(project.write({".gitattributes": "* text\n"}).root)
    content = (project.root / WHEEL_PATH).read_bytes()

    assert content == build_wheel(project.home)
    assert {entry.compress_type for entry in zipfile.ZipFile(io.BytesIO(content)).infolist()} == {zipfile.ZIP_DEFLATED}
    assert project.git("check-attr", "text", "diff", "--", WHEEL_PATH).count(": unset") == 2


def test_a_wheel_from_another_compressor_is_not_rewritten(project):
    scaffolding.init(project.root)
    original = zipfile.ZipFile(io.BytesIO(build_wheel(project.root)))
    with zipfile.ZipFile(project.root / WHEEL_PATH, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as recompressed:
        for name in original.namelist():
            recompressed.writestr(name, original.read(name))

    assert WHEEL_PATH not in [change.path for change in scaffolding.upgrade(project.root).changes]
    assert build_wheel(project.root) == (project.root / WHEEL_PATH).read_bytes()


def test_path_lists_hold_only_additions_except_those_of_the_guard(project):
    scaffolding.init(project.write(SAMPLES["rust"]).root)

    assert {path.name for path in project.root.glob(".claude/ccl/paths/*")} == {"caches", "generated", "secrets"}
    assert "__pycache__" not in project.read(".claude/ccl/paths/caches")
    assert {"Cargo.lock", "/target/"} < set(project.read(".claude/ccl/paths/generated").splitlines())
    assert match_paths(read_path_list(project.root, "caches"), ["target/a", "a.pyc", "a.rs"]) == {"target/a", "a.pyc"}
    assert load_json(project, ".claude/ccl/stack.json")["build_caches"] == ["target"]


def test_a_deleted_secret_pattern_takes_effect_but_a_deleted_list_does_not(project):
    scaffolding.init(project.root)
    path = ".claude/ccl/paths/secrets"

    project.write({path: project.read(path).replace("*.pem\n", "")})
    assert find_denied_paths(project.root, ["a.pem", ".env"]) == {".env"}
    project.write({path: None})
    assert find_denied_paths(project.root, ["a.pem", ".env"]) == {"a.pem", ".env"}
