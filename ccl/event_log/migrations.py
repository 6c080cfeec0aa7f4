"""Converts the events of released formats. No other module reads an old event."""

from ccl.event_log.events import Json

# Version 1, by event type. None of the old names is used in a later version, so a resumed record may mix both.
_RENAMED_FIELDS = {
    "start": {"worktree": "workspace"},
    "result": {"ending": "termination"},
    "proof": {"green": "passed", "rigged": "interference"},
    "message": {"heard": "delivered"},
    "plan": {"unheard": "has_undelivered_message"},
}


def migrate_event(stored: Json) -> list[Json]:
    """Return the events of the current format that the `stored` one stands for."""
    event_type = stored["type"]
    if event_type == "step":
        return [stored | {"event": inner} for inner in migrate_event(stored["event"])]
    names = _RENAMED_FIELDS.get(event_type, {})
    event = {names.get(name, name): value for name, value in stored.items() if value is not None}
    if event_type == "phase":
        return [{"name": None} | event]
    if event_type == "plan" and "phase" in stored:
        return [{"type": "phase", "name": stored["phase"], "time": stored["time"]}]
    if event_type == "start" and event["version"] == 1:
        event |= {"checkout_commit": event.get("base", ""), "in_place": _works_in_place(event)}
    if event_type == "resume" and "tree" in event:
        found = {"tree": event["tree"], "head": event.get("head", "")}
        return [event, {"type": "work", "external": True, "time": event["time"], **found}]
    return [event]


def _works_in_place(start: Json) -> bool:
    """A plan has no worktree itself, but its tasks have one each with `worktree` or several `jobs`."""
    config = start.get("config", {})
    uses_worktrees = start.get("kind") == "plan" and (config.get("worktree") or config.get("jobs", 1) > 1)
    return not (start.get("workspace") or uses_worktrees)
