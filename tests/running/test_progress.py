import sys

from tests.support.runs import TONE, invoke, make, write_rows


def test_a_terminal_gets_a_bar_with_hours_speed_and_time_left(manifest, out, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    make(manifest, out, progress=True)
    last = capsys.readouterr().err.split("\r")[-1]
    assert last.startswith("100%") and "audio hours" in last and "audio-s/s, 00:00 left" in last


def test_a_long_wait_is_reported(manifest, out, monkeypatch):
    monkeypatch.setenv("TONE_STEP_SECONDS", "2.5")
    write_rows(manifest, 1)
    result = invoke("run", manifest, "-o", out, "--model", TONE, "--stall-seconds", 0.5)
    assert "Nothing has moved for 1 s" in result.stderr


def test_an_id_cannot_drive_the_terminal_or_forge_a_line_of_the_log(manifest, out):
    write_rows(manifest, [{"id": "a\x1b[2J\nb", "text": "This will RAISE now."}])
    result = invoke("run", manifest, "-o", out, "--model", TONE)
    for text in (result.stderr, (out / ".state" / "log.txt").read_text()):
        assert "Row 'a\\x1b[2J\\nb' breaks" in text
