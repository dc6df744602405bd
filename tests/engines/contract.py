"""What every model family promises, as tests.

A family's test module subclasses `EngineContract` and gives it a class-scoped `options` fixture.
"""

import json
import os
import signal
import subprocess
import sys
import time
from collections import deque
from dataclasses import asdict, replace

import numpy as np
import pytest

from maya_batch.corpus.reader import open_corpus
from maya_batch.engines import family
from maya_batch.engines.base import CUT_STOPS, NATURAL_STOPS, Piece

STOP_REASONS = NATURAL_STOPS | CUT_STOPS | {"max_frames", "unknown"}
HEAVY_LIBRARIES = {"mlx.core", "torch", "transformers", "onnxruntime"}


class Abandoned(Exception):
    pass


def speak(engine, pieces, tick=lambda seconds: None):
    return list(engine.speak(deque(pieces), tick))


def assert_same_take(one, other, tolerance=0.0):
    assert (one.piece, one.frames) == (other.piece, other.frames)
    assert one.stop_reason == other.stop_reason
    np.testing.assert_array_equal(one.codes, other.codes)
    np.testing.assert_allclose(one.audio, other.audio, rtol=0, atol=tolerance)


def kill_and_resume(arguments, folder):
    """The rows of an unbroken `maya-batch run`, and of one killed after its first shard."""
    command = [sys.executable, "-m", "maya_batch", "run", *map(str, arguments), "-o"]
    # A quick model can finish between two looks at the folder; that run proves nothing.
    attempts = (folder / f"killed-{attempt}" for attempt in range(5))
    killed = next((output for output in attempts if _killed_midway(command, output)), None)
    assert killed, "every run ended before it could be killed"
    return _finish(command, folder / "unbroken"), _finish(command, killed)


def _killed_midway(command, output):
    with output.with_suffix(".log").open("w+") as log:
        run = subprocess.Popen([*command, output], stdout=log, stderr=log, start_new_session=True)
        while run.poll() is None and not any(output.glob("*/train-*.parquet")):
            time.sleep(0.005)
        if run.poll() is None:
            os.killpg(run.pid, signal.SIGKILL)
        status = run.wait()
        log.seek(0)
        assert status in (0, 3, -signal.SIGKILL), log.read()
    return bool(open_corpus(output).unfinished())


def _finish(command, output):
    done = subprocess.run([*command, output], capture_output=True, text=True, timeout=600)
    assert done.returncode in (0, 3), done.stderr
    corpus = open_corpus(output)
    rows = [*corpus.rows(), *corpus.rows(rejected=True)]
    return [row | {"generation_seconds": None} for row in rows]


class EngineContract:
    lang = "en"
    texts = ("Yes.", "The ferry left early.", "Who locked the gate?", "It rained all night.")
    max_frames = None
    """A limit on every piece, for a model with random weights that would ramble on."""
    run_flags = ("--no-checks",)
    batch_tolerance = 1e-4
    """How far a sample may move when its piece is batched with others."""

    @pytest.fixture(scope="class")
    @staticmethod
    def engine(options):
        return family(options.model).load(options)

    @pytest.fixture(scope="class")
    @staticmethod
    def pieces(request, options):
        own = request.cls
        voice = family(options.model).describe(options.model).voices[0]
        return [
            Piece(text, own.lang, voice, seed=100 + row, max_frames=own.max_frames, row=row)
            for row, text in enumerate(own.texts)
        ]

    @pytest.fixture(scope="class")
    @staticmethod
    def spoken(engine, pieces):
        return speak(engine, pieces)

    def test_describes_itself_without_a_heavy_library(self, options):
        program = (
            "import sys; from maya_batch.engines import family; model = sys.argv[1]; "
            "info = family(model).describe(model); "
            f"assert info.licence and info.voices and {self.lang!r} in info.langs; "
            f"assert not (loaded := {HEAVY_LIBRARIES} & set(sys.modules)), loaded"
        )
        subprocess.run([sys.executable, "-c", program, options.model], check=True)

    def test_runs_as_it_was_prepared(self, options, engine):
        assert engine.setup == family(options.model).prepare(options)
        assert engine.setup.revisions["model"]

    def test_makes_one_speech_for_each_piece(self, engine, pieces, spoken):
        assert sorted((speech.piece for speech in spoken), key=lambda piece: piece.row) == pieces
        setup = engine.setup
        for speech in spoken:
            assert speech.audio.dtype == np.float32 and speech.audio.ndim == 1
            assert speech.audio.any() and np.isfinite(speech.audio).all()
            frames = len(speech.audio) / setup.sample_rate / setup.frame_seconds
            assert frames == pytest.approx(speech.frames, abs=1)
            assert speech.codes is None or len(speech.codes) == speech.frames
            assert speech.stop_reason in STOP_REASONS
            assert speech.started <= speech.finished <= time.monotonic()

    def test_an_empty_queue_makes_nothing(self, engine):
        assert speak(engine, []) == []

    def test_the_same_queue_gives_the_same_audio_in_the_same_order(self, engine, pieces, spoken):
        for first, again in zip(spoken, speak(engine, pieces), strict=True):
            assert_same_take(first, again)

    def test_the_seed_decides_the_take_and_the_label_does_not(self, engine, pieces):
        piece = pieces[1]
        take, relabelled, reseeded = (
            speak(engine, [replace(piece, **change)])[0].audio
            for change in ({}, {"row": 7, "index": 3, "attempt": 2}, {"seed": piece.seed + 1})
        )
        assert np.array_equal(take, relabelled)
        assert not np.array_equal(take, reseeded)

    def test_a_piece_alone_equals_itself_among_others(self, engine, spoken):
        for speech in spoken:
            assert_same_take(speech, speak(engine, [speech.piece])[0], self.batch_tolerance)

    def test_pieces_may_join_between_yields_even_after_the_last(self, engine, pieces, spoken):
        queue, late = deque(pieces[:1]), deque(pieces[1:])
        made = {}
        for speech in engine.speak(queue, lambda seconds: None):
            made[speech.piece] = speech
            if late:
                queue.append(late.popleft())
        assert len(made) == len(pieces) and not queue
        for speech in spoken:
            assert_same_take(speech, made[speech.piece], self.batch_tolerance)

    def test_max_frames_cuts_a_piece_and_says_so(self, engine, spoken):
        longest = max(spoken, key=lambda speech: speech.frames)
        limit = longest.frames // 2
        (cut,) = speak(engine, [replace(longest.piece, max_frames=limit)])
        assert (cut.frames, cut.stop_reason) == (limit, "max_frames")
        assert len(cut.audio) == round(
            limit * engine.setup.frame_seconds * engine.setup.sample_rate
        )

    def test_ticks_add_up_to_the_speech_made(self, engine, pieces):
        ticks = []
        made = speak(engine, pieces, ticks.append)
        frame = engine.setup.frame_seconds
        assert min(ticks) >= 0
        # A step may count a piece's closing frame, which is not kept.
        seconds = frame * sum(speech.frames for speech in made)
        assert sum(ticks) == pytest.approx(seconds, abs=2 * frame * len(made))

    def test_a_tick_can_abandon_the_work_and_leave_no_trace(self, engine, pieces, spoken):
        ticks = []

        def give_up(seconds):
            ticks.append(seconds)
            if len(ticks) == 2:
                raise Abandoned

        with pytest.raises(Abandoned):
            speak(engine, pieces[::-1], give_up)
        for first, again in zip(spoken, speak(engine, pieces), strict=True):
            assert_same_take(first, again)

    def test_figures_are_running_totals(self, engine, pieces):
        before = engine.figures()
        speak(engine, pieces[:1])
        after = engine.figures()
        assert all(after[name] >= total for name, total in before.items())

    def test_a_killed_run_resumes_to_the_same_audio(self, options, tmp_path):
        manifest = tmp_path / "rows.jsonl"
        rows = [{"id": f"r{i}", "text": text} for i, text in enumerate(self.texts * 2)]
        manifest.write_text("".join(json.dumps(row) + "\n" for row in rows))
        settings = asdict(options) | {"lang": self.lang, "max_frames": self.max_frames}
        flags = [] if settings.pop("prefix_cache") else ["--no-prefix-cache"]
        flags += [f"--{key.replace('_', '-')}={value}" for key, value in settings.items() if value]
        unbroken, resumed = kill_and_resume(
            [manifest, "--shard-size=2", *flags, *self.run_flags], tmp_path
        )
        assert [row["id"] for row in resumed] == [row["id"] for row in rows]
        assert all(row["audio"]["bytes"] for row in resumed)
        assert resumed == unbroken
