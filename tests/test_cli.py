import pytest
from click.testing import CliRunner

from maya_batch.cli import COMMANDS, main


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_is_listed_and_explains_itself(name):
    assert f"\n  {name} " in CliRunner().invoke(main, ["--help"]).output
    assert CliRunner().invoke(main, [name, "--help"]).output.startswith("Usage:")


def test_an_error_never_passes_control_characters_to_the_terminal():
    result = CliRunner().invoke(main, ["status", "no\x07where"])
    assert result.exit_code == 2
    assert "no\\x07where" in result.stderr
