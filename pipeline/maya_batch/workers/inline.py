"""One worker: the calling thread, with a model that the caller has loaded."""

from collections.abc import Callable

from maya_batch.engines.base import Engine, Setup
from maya_batch.job import Job
from maya_batch.synthesis.synthesiser import Synthesiser
from maya_batch.workers.base import Worker


class InlineWorker:
    """Runs tasks on the calling thread. An engine that crashes or hangs takes the caller along."""

    def __init__(self, engine: Engine) -> None:
        self._setup = engine.setup
        self._synthesiser = Synthesiser(engine)

    def prepare(self, job: Job) -> Setup:
        return self._setup

    def drive(self, loop: Callable[[Worker], None]) -> None:
        loop(self._synthesiser)

    def close(self) -> None:
        self._synthesiser.close()
