"""`maya_batch.status`: reads a corpus's progress."""

from maya_batch.corpus.reader import open_corpus
from maya_batch.corpus.status import Status, read_status
from maya_batch.settings.keywords import AnyPath, as_path


def status(folder: AnyPath, *, progress: bool = True) -> Status:
    """A corpus's progress, speed and time left, also during a run. It prints nothing."""
    return read_status(open_corpus(as_path("The folder", folder)))
