"""The two files that ccl shares with the user: settings.json and CLAUDE.md."""

import json

import pytest

from tests.scaffolds import SETTINGS, expect_refusal, expect_success, load_json, take_snapshot

BEGIN = "<!-- ccl:begin -->"
OWN = {
    "future": {"n": 1.50, "text": "é // not a comment"},
    "permissions": {"allow": ["Bash(ls)"], "deny": ["Read(.env)", "Read(*.example)"]},
    "hooks": {"PreToolUse": [{"matcher": "Bash", "hooks": [{"type": "command", "command": "true"}]}]},
}
PRETTY = json.dumps(OWN, indent=2, ensure_ascii=False) + "\n"
FORMS = {
    "pretty": PRETTY,
    "tabs": json.dumps(OWN, indent="\t"),
    "crlf": PRETTY.replace("\n", "\r\n"),
    "bom": "\ufeff" + PRETTY,
    "one line": json.dumps(OWN, separators=(",", ":")),
    "empty": "",
    "blank": "\ufeff \n",
    "empty object": "{ }",
    "empty parts": '{"hooks": {\n}, "permissions": {"deny": [ ]}}',
    "a key twice": '{"permissions": {"deny": ["A"]}, "permissions": {}}',
}


def is_subsequence(part, whole):
    rest = iter(whole)
    return all(item in rest for item in part)


@pytest.mark.parametrize("form", FORMS)
def test_settings_are_spliced_and_given_back(project, form):
    before = take_snapshot(project.write({SETTINGS: FORMS[form]}).root)
    expect_success(project, "init")
    text, settings = (project.root / SETTINGS).read_bytes().decode(), load_json(project, SETTINGS)
    assert "Bash(git push *)" in settings["permissions"]["deny"]
    assert "guard.sh" in settings["hooks"]["PreToolUse"][-1]["hooks"][0]["command"]
    if "future" in text:
        assert is_subsequence(FORMS[form], text)
        assert settings["permissions"]["deny"].count("Read(.env)") == 1
        assert settings["permissions"]["deny"][-2:] == OWN["permissions"]["deny"], "the user's rules have the last word"
    if form == "tabs":
        assert text == json.dumps(settings, indent="\t")
    if form == "crlf":
        assert text.count("\n") == text.count("\r\n")
    if form == "one line":
        assert "\n" not in text
    expect_success(project, "uninstall", "--yes")
    assert take_snapshot(project.root) == before


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('{\n  // why\n  "model": "opus"\n}', "line 2, column 3: JSON allows no comments"),
        ('{\r\n  "model": "opus",\r\n}', "line 2, column 18: JSON allows no trailing comma"),
        ('{"a": NaN}', "line 1, column 7"),
        ("{}".encode("utf-16"), "UTF-8"),
        ("[]", "object"),
        ('{"permissions": {"deny": "Bash"}}', "`permissions.deny` must be a list"),
    ],
)
def test_settings_that_claude_code_would_drop_stop_everything(project, text, words):
    message = expect_refusal(project.write({SETTINGS: text}), "init", "--backup")
    assert SETTINGS in message and words in message and "ignores" in message


def test_linked_settings_stay_a_link_with_their_mode(project):
    project.write({"shared/settings.json": "{}", ".claude/notes": ""})
    (project.root / "shared/settings.json").chmod(0o600)
    (project.root / SETTINGS).symlink_to("../shared/settings.json")
    expect_success(project, "init")
    assert (project.root / SETTINGS).is_symlink() and "hooks" in load_json(project, "shared/settings.json")
    assert (project.root / SETTINGS).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    ("files", "link", "home"),
    [
        ({"CLAUDE.md": b"Caf\xe9\r\nno newline"}, None, "CLAUDE.md"),
        ({"CLAUDE.md": "Old Mac\r"}, None, "CLAUDE.md"),
        ({"docs/ai.md": "Mine\n"}, "docs/ai.md", "docs/ai.md"),
        ({}, "AGENTS.md", "AGENTS.md"),
        ({"CLAUDE.md": "@AGENTS.md\n", "AGENTS.md": "Mine\n"}, None, "AGENTS.md"),
        ({".claude/CLAUDE.md": "Mine\n"}, None, ".claude/CLAUDE.md"),
        ({"../outside.md": "Mine\n"}, "../outside.md", ".claude/CLAUDE.md"),
    ],
    ids=["plain", "cr", "link", "dangling link", "only an import", "in .claude", "link out"],
)
def test_the_section_goes_where_the_instructions_live(project, files, link, home):
    project.write(files)
    if link:
        (project.root / "CLAUDE.md").symlink_to(link)
    before = take_snapshot(project.directory)
    expect_success(project, "init")
    after = take_snapshot(project.directory)
    assert BEGIN.encode() in after[f"repo/{home}"][1]
    assert after[f"repo/{home}"][1].startswith(before.get(f"repo/{home}", (0, b""))[1])
    assert {path for path in before if before[path] != after[path]} <= {f"repo/{home}"}
    assert ("repo/CLAUDE.md" in after) == ("repo/CLAUDE.md" in before)
    expect_success(project, "uninstall", "--yes")
    assert take_snapshot(project.directory) == before


def test_a_new_claude_md_imports_the_agents_md_that_it_would_hide(project):
    before = take_snapshot(project.write({"AGENTS.md": "Mine\n"}).root)
    expect_success(project, "init")
    assert project.read("CLAUDE.md").startswith(f"@AGENTS.md\n\n{BEGIN}\n")
    assert project.read("AGENTS.md") == "Mine\n"
    expect_success(project, "uninstall", "--yes")
    assert take_snapshot(project.root) == before


def test_half_a_section_is_refused(project):
    assert "ccl:end" in expect_refusal(project.write({"CLAUDE.md": f"{BEGIN}\nMine\n"}), "init")


def test_utf16_instructions_are_left_alone(project):
    result = expect_success(project.write({"CLAUDE.md": "Mine".encode("utf-16")}), "init")
    assert (project.root / "CLAUDE.md").read_bytes() == "Mine".encode("utf-16")
    assert "UTF-8" in result.stderr
