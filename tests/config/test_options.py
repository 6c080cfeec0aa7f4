import json

import jsonschema
import pytest

from ccl.config.migrations import migrate_config_text
from ccl.config.options import OPTIONS, Config, build_json_schema, list_help_rows


def test_a_record_round_trips_through_json():
    values = {"gates.test": "make", "coder_allow": ["Bash"], "time_limit": 5, "max_wait": "1h30m", "supervisor": False}
    config = Config().replace_values(values)
    assert (config.gates.test, config.coder.allow, config.supervisor_enabled) == ("make", ("Bash",), False)
    assert (config.time_limit.seconds, config.max_wait.seconds) == (300, 5400)
    assert config.to_record().items() >= values.items()
    assert Config.from_record(json.loads(json.dumps(config.to_record()))) == config


def test_a_record_may_have_unknown_and_missing_keys():
    assert Config.from_record({"start_ahead": True, "coder_command": "x"}) == Config()
    assert Config().get_role("reviewer").turns == 8


def test_hidden_variables_include_the_credentials_of_providers():
    config = Config().replace_values({"reviewer_command": "HOST=x ask $MY_TOKEN --key-variable 'vendor_id'"})
    assert config.hidden_variables == (*Config().hidden_variables, "MY_TOKEN", "vendor_id")
    assert "ANTHROPIC_API_KEY" in config.hidden_variables


def test_help_lists_a_role_option_once():
    flags = dict(list_help_rows())
    assert {"--ROLE-turns N", "--reviewer-command COMMAND", "--[no-]supervisor", "--resume [ID]"} <= flags.keys()
    assert not {"--coder-turns N", "--ROLE-command COMMAND"} & flags.keys()


def test_the_schema_accepts_the_defaults_and_rejects_an_unknown_key():
    validator = jsonschema.Draft7Validator(build_json_schema())
    defaults = {option.key: option.default for option in OPTIONS if "." not in option.key}
    validator.validate(defaults | {"version": 1, "gates": {"test": "make"}})
    assert not validator.is_valid({"gates": {"tests": "make"}})


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('\ufeff{\r\n\t"start_ahead": false,\r\n\t"jobs": 2\r\n}', '\ufeff{\r\n\t"jobs": 2\r\n}'),
        ('{"jobs":2, "No-Start-Ahead": true, "start_ahead": 1}', '{"jobs":2}'),
        ('{"setup": "start_ahead"}', '{"setup": "start_ahead"}'),
        ('{"start_ahead": ', '{"start_ahead": '),
    ],
)
def test_migration_removes_only_the_removed_option(text, expected):
    assert migrate_config_text(text) == expected
