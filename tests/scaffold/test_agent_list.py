import json

from tests.scaffolds import CONFIG, build_agent, expect_success


def test_lists_every_agent_with_its_effective_settings(project):
    expect_success(project, "init")
    config = {
        "model": "opus",
        "coder": {"turns": 5, "mcp": {"db": {"env": {"TOKEN": "hidden"}}}},
        "reviewer": {"agent": "critic", "model": "haiku"},
    }
    critic = build_agent("critic", fields="model: sonnet\ntools:\n  - Read\n  - Bash(git diff *)  # no more\n")
    project.write({CONFIG: json.dumps(config), ".claude/agents/x.md": critic, ".claude/agents/README.md": "Notes"})
    project.write({f"../home/.claude/agents/{name}.md": build_agent(name) for name in ("coder", "writer")})

    output = expect_success(project, "agent", "list", "--json").stdout
    agents = {agent["name"]: agent for agent in json.loads(output)}
    assert list(agents) == ["coder", "critic", "supervisor", "planner", "reviewer", "writer"]
    assert [agents[name]["source"] for name in ("coder", "critic", "writer")] == ["ccl", "project", "user"]
    coder, critic = agents["coder"], agents["critic"]
    assert (coder["model"], coder["turns"], coder["permission_mode"], coder["mcp"]) == (
        "opus",
        5,
        "acceptEdits",
        ["db"],
    )
    assert coder["overrides"] == {"model": "project", "turns": "project", "mcp": "project"}
    assert (critic["role"], critic["model"], critic["tools"]) == ("reviewer", "haiku", ["Read", "Bash(git diff *)"])
    assert agents["reviewer"]["role"] is None and "hidden" not in output
    assert "5  (set by the project)" in expect_success(project, "agent", "list").stdout
