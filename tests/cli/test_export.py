import json
from dataclasses import fields

import pytest
from click.testing import CliRunner

import maya_batch
from maya_batch.cli import main
from maya_batch.cli.export import command
from maya_batch.errors import InputError
from maya_batch.exporting.options import ExportOptions
from tests.support.beep_corpus import beep_row, write_corpus


@pytest.fixture
def export(tmp_path):
    rows = [beep_row("a", "One two"), beep_row("b", "One"), beep_row("c", "एक", lang="hi")]
    corpus = write_corpus(tmp_path / "corpus", rows, unmade=1)
    start = ["export", str(corpus), "-o", str(tmp_path / "out")]
    return lambda flags: CliRunner().invoke(main, start + flags.split(), catch_exceptions=False)


def test_it_says_what_it_wrote_and_left_out(export, tmp_path):
    result = export("--format nemo --tarred --lang en --min-seconds 1 --loudness -23")
    assert result.exit_code == 0
    assert result.stdout.splitlines()[1:] == [
        "  train: 1 clip, 1.2 s",
        "  left out by --lang: 1 clip",
        "  left out by --min-seconds: 1 clip",
    ]
    assert result.stderr.startswith("Warning: The corpus is unfinished")
    assert json.loads((tmp_path / "out" / "tarred_audio_manifest.json").read_text())["id"] == "a"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--format kadli", "--format must be one of webdataset, "),
        ("--format kaldi --audio-format flac", "take only wav"),
        ("--format ljspeech --audio-format mp3", "take only wav"),
        ("--format lhotse --tarred", "is for --format nemo"),
        ("--format nemo --audio-format mp3 --sample-rate 96000", "cannot hold 96000 Hz"),
        ("--format nemo --sample-rate 16", "whole number from 8000"),
        ("--format nemo --splits 90,10", "three shares"),
        ("--format nemo --splits 90,10,10", "add up to 100"),
        ("--format nemo --loudness 23", "from -60 to -5"),
        ("--format nemo --speed 1,nan", "from 0.5 to 2"),
        ("--format nemo --max-cer 10", "from 0 to 1"),
        ("--format nemo --snr-db 10", "does nothing without --noise"),
        ("--format nemo --unchecked keep", "does nothing without --max-cer"),
        ("--format nemo --min-seconds 5 --max-seconds 1", "no clip could pass"),
        ("--format nemo --noise nowhere", "found no audio"),
        ("--format nemo --voice ,", "one or more values"),
    ],
)
def test_bad_flags_are_refused_before_anything_is_made(export, tmp_path, flags, message):
    result = export(flags)
    assert result.exit_code == 2
    assert message in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["corpus"]


def test_every_option_is_a_flag():
    flags = {param.name for param in command.params} - {"corpus", "output"}
    assert flags == {field.name for field in fields(ExportOptions)} - {"progress"}


def test_the_python_api_exports_what_run_made(tmp_path):
    (tmp_path / "texts.txt").write_text("Hello there.\nGood morning.\n")
    corpus, out = tmp_path / "corpus", tmp_path / "out"
    with pytest.raises(InputError, match="is not a corpus"):
        maya_batch.export(corpus, format="kaldi", output=out)
    maya_batch.run(tmp_path / "texts.txt", output=corpus, model="tone:x", takes=2, progress=False)
    with pytest.raises(InputError, match="Did you mean sample_rate"):
        maya_batch.export(corpus, format="kaldi", output=out, samplerate=16_000)
    summary = maya_batch.export(corpus, format="kaldi", output=out, per_piece=True)
    assert (summary.clips, summary.warnings) == ({"train": 4}, ())
    assert (out / "text").read_text().count("Good morning.") == 2
