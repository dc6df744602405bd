"""An export holds the rows that were committed when it began, or names the file that is wrong."""

import shutil

import pytest

from maya_batch.corpus.reader import open_corpus
from maya_batch.corpus.scores import save_scores
from maya_batch.errors import MayaBatchError
from tests.exporting.formats import ROW_FORMATS
from tests.support.beep_corpus import beep_row, files_of, nemo_clips, write_corpus
from tests.support.runs import by_id, invoke, make, write_rows

MODEL = "tone:x@8000"
TEXTS = {"r4": "Quixotic zebras vex a jumbled dwarf.", "r7": "Be SILENT always."}
SHARD = "train-00001.parquet"

every_layout = pytest.mark.parametrize("layout", [*ROW_FORMATS, "nemo --tarred"])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    """A finished run of ten rows in four shards. `r7` is rejected."""
    folder = tmp_path_factory.mktemp("made")
    make(write_rows(folder / "rows.jsonl", **TEXTS), folder / "corpus", model=MODEL)
    return folder


@pytest.fixture
def corpus(made, tmp_path):
    shutil.copytree(made, tmp_path, dirs_exist_ok=True)
    return tmp_path / "corpus"


@pytest.fixture
def out(tmp_path):
    (tmp_path / "exports").mkdir()
    return tmp_path / "exports" / "out"


def export(corpus, out, layout="nemo", *flags):
    return invoke("export", corpus, "-o", out, "--format", *layout.split(), *flags)


def written(corpus, out, layout, *flags):
    """What an export prints and writes. Each goes to `out`, since Kaldi records the path."""
    result = export(corpus, out, layout, *flags)
    assert result.exit_code == 0, result.output
    files = files_of(out)
    shutil.rmtree(out)
    return result.output, files


def download(corpus):
    """A copy of the card and the kept rows."""
    copy = corpus.with_name("download")
    shutil.copytree(corpus / "data", copy / "data")
    shutil.copy(corpus / "README.md", copy)
    return copy


def double_a_shard(corpus):
    shutil.copy(corpus / "data" / "train-00000.parquet", corpus / "data" / SHARD)


def change_a_letter(corpus):
    path = corpus / "data" / SHARD
    path.write_bytes(path.read_bytes().replace(b"zebras", b"zebraz", 1))
    assert "zebraz" in by_id(corpus)["r4"]["text"]


def cut_a_shard(corpus):
    path = corpus / "data" / SHARD
    path.write_bytes(path.read_bytes()[:-100])


def assert_refused_by_name(result, out):
    assert result.exit_code == 1
    assert f"{SHARD}: damaged" in result.output
    assert "Cannot write" not in result.output
    assert not list(out.parent.iterdir())


@every_layout
@pytest.mark.parametrize("damage", [double_a_shard, change_a_letter, cut_a_shard])
@pytest.mark.parametrize("is_copy", [False, True])
def test_a_damaged_shard_is_refused_by_name(corpus, out, layout, damage, is_copy):
    source = download(corpus) if is_copy else corpus
    damage(source)
    assert_refused_by_name(export(source, out, layout), out)


@pytest.mark.parametrize("flags", ["--splits 90,5,5", "--lang en", "--per-piece"])
def test_no_flag_reads_around_the_check(corpus, out, flags):
    change_a_letter(corpus)
    assert_refused_by_name(export(corpus, out, "nemo", *flags.split()), out)


@every_layout
def test_a_shard_damaged_during_the_export_is_refused(corpus, out, layout, after_first_clip):
    after_first_clip(lambda: change_a_letter(corpus))
    assert_refused_by_name(export(corpus, out, layout, "--threads", 1), out)


@every_layout
def test_a_redo_during_the_export_changes_nothing_in_it(corpus, out, layout, after_first_clip):
    manifest = write_rows(corpus.with_name("rows.jsonl"), 9, r4="A new text for this row.")
    before = written(corpus, out, layout)
    after_first_clip(lambda: make(manifest, corpus, model=MODEL, redo_changed=True))
    assert written(corpus, out, layout, "--threads", 1) == before
    assert by_id(corpus)["r4"]["text"] == "A new text for this row."
    assert written(corpus, out, layout) != before


def test_a_shard_moved_away_during_the_export_is_still_exported(corpus, out, after_first_clip):
    before = written(corpus, out, "nemo")
    after_first_clip((corpus / "data" / SHARD).unlink)
    assert written(corpus, out, "nemo", "--threads", 1) == before


def test_a_shard_that_returns_too_late_is_still_said_to_be_missing(corpus, out, after_first_clip):
    away = (corpus / "data" / SHARD).rename(corpus.with_name(SHARD))
    after_first_clip(lambda: away.rename(corpus / "data" / SHARD))
    result = export(corpus, out)
    assert [clip["id"] for clip in nemo_clips(out)] == ["r0", "r1", "r2", "r6", "r8", "r9"]
    assert f"missing 1 shard ({SHARD})" in result.output


def test_scores_that_change_the_choice_of_clips_stop_the_export(
    exported, tmp_path, out, after_first_clip
):
    rows = [beep_row(str(n), "One", cer=0.0) for n in range(4)]
    view = open_corpus(write_corpus(tmp_path / "corpus", rows, shard_size=1))
    after_first_clip(lambda: save_scores(view, view.shards()[-1], [{"cer": 0.9}], "a recogniser"))
    with pytest.raises(MayaBatchError, match="was scored while it was being exported"):
        exported(view.root, output=out, max_cer=0.1, threads=1)
    assert not list(out.parent.iterdir())


@every_layout
@pytest.mark.parametrize("flags", ["", "--per-piece --splits 60,20,20"])
def test_a_copy_of_the_card_and_shards_exports_as_the_original(corpus, out, layout, flags):
    from_copy = written(download(corpus), out, layout, *flags.split())
    assert from_copy == written(corpus, out, layout, *flags.split())


def test_a_copy_names_the_shard_it_lacks_and_the_one_it_should_not_have(corpus, out):
    copy = download(corpus)
    (copy / "data" / SHARD).rename(copy / "data" / "train-00009.parquet")
    result = export(copy, out)
    assert len(nemo_clips(out)) == 6
    assert f"missing 1 shard ({SHARD})" in result.output
    assert "no record of data/train-00009.parquet" in result.output


@every_layout
@pytest.mark.parametrize("is_copy", [False, True])
def test_an_unfinished_corpus_is_said_to_be(tmp_path, out, layout, is_copy):
    corpus = tmp_path / "corpus"
    make(write_rows(tmp_path / "rows.jsonl"), corpus, model=MODEL, part="1/2")
    result = export(download(corpus) if is_copy else corpus, out, layout)
    assert result.exit_code == 0
    assert "train: 6 clips" in result.stdout
    assert "Warning: The corpus is unfinished, with 2 of 4 shards" in result.stderr
