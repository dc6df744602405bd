"""The files in data/manifests, through the command."""

import json
from pathlib import Path

import pytest

from tests.support.planning import cli

FOLDER = Path(__file__).parents[1] / "data" / "manifests"
EXPECTED = json.loads((FOLDER / "expected.json").read_text(encoding="utf-8"))["files"]
REFUSED = [name for name, case in EXPECTED.items() if "error" in case]


def mentions(message, words):
    return [word.casefold() in message.casefold() for word in words]


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - REFUSED))
def test_good_rows_are_read_and_bad_rows_are_named(name):
    case = EXPECTED[name]
    result = cli("plan", FOLDER / name, "--json")
    rows = [json.loads(line) for line in result.stdout.splitlines()]
    assert len({row["id"] for row in rows}) == len(rows)
    for row, expected in zip(rows, case["rows"], strict=True):
        given = {key: value for key, value in expected.items() if value is not None}
        assert {key: row[key] for key in given} == given
    assert result.exit_code == (2 if "bad_rows" in case else 0)
    problems = [line.removeprefix(str(FOLDER / name)) for line in result.stderr.splitlines()]
    problems = [line for line in problems if line.startswith(", line")]
    for problem, expected in zip(problems, case.get("bad_rows", []), strict=True):
        assert problem.startswith(f", line {expected['line']}")
        assert any(mentions(problem, expected["mention_any"]))


@pytest.mark.parametrize("name", REFUSED)
def test_a_fault_of_the_whole_file_cannot_be_skipped(name):
    result = cli("plan", FOLDER / name, "--skip-bad-rows")
    message = result.stderr.replace(str(FOLDER / name), "")
    assert result.exit_code == 2
    assert all(mentions(message, EXPECTED[name]["error"]["mention_all"]))
    assert any(mentions(message, EXPECTED[name]["error"]["mention_any"]))


@pytest.mark.parametrize("name", sorted(EXPECTED.keys() - REFUSED))
def test_standard_input_needs_no_file_name(name):
    piped = cli("plan", "-", "--json", stdin=(FOLDER / name).read_bytes())
    assert piped.stdout == cli("plan", FOLDER / name, "--json").stdout
