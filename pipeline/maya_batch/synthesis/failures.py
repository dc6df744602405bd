"""Sorts a task's failures into those that a row may have caused and those that it may not."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from maya_batch.engines.faults import is_device_failure
from maya_batch.engines.memory import DeviceTooSmallError, is_out_of_memory
from maya_batch.errors import DeviceError, DeviceMemoryError, MayaBatchError, ModelError
from maya_batch.synthesis.task import (
    BlamelessError,
    DeviceFailure,
    MemoryFailure,
    TaskError,
    format_error,
)
from maya_batch.wording import listed, printable

_RESUME = "No row was rejected for it, and the same command resumes the run."
_DEVICE_ADVICE = (
    "Close other programs that use the GPU, try a lower --memory-gb or --batch-size, and run "
    "`maya-batch doctor`. On NVIDIA, `nvidia-smi -q` shows a card's errors. On a Mac, turn the "
    "display off (`pmset displaysleepnow`), as macOS ends GPU work that holds it up."
)


@contextmanager
def translating_errors(batch_size: int | None = None) -> Iterator[None]:
    """Turn a failure that another try might avoid into a `TaskError`."""
    try:
        yield
    except BlamelessError:
        raise
    except Exception as error:
        if failure := hardware_failure(error):
            if isinstance(failure, MemoryFailure):
                failure.batch_size = batch_size
            raise failure from error
        if isinstance(error, MayaBatchError):
            raise
        raise TaskError(format_error(error)) from error


def hardware_failure(error: Exception) -> DeviceFailure | None:
    """What to raise for `error`, if it says that the device failed or that memory ran out."""
    if isinstance(error, DeviceTooSmallError):
        return DeviceFailure(str(error).rstrip("."), DeviceMemoryError(f"{error} {_RESUME}"))
    if _is_memory_error(error):
        return _memory_failure(format_error(error.__cause__ or error))  # without its advice
    if (cause := error.__cause__) and isinstance(error, ModelError) and _is_memory_error(cause):
        return _memory_failure(format_error(cause))  # a recogniser's
    return _as_device_failure(error)


def crash_failure(ending: str, stderr: str) -> TaskError:
    """The error for a process that died. A library that aborts names the cause only on `stderr`."""
    for line in reversed(stderr.splitlines()):
        detail = f"{ending}, after {printable(line.strip()[:300])}"
        if is_out_of_memory(RuntimeError(line)):
            return _memory_failure(detail)
        if is_device_failure(line):
            return _device_failure(detail)
    return TaskError(ending)


def checks_failure(detail: str, row_ids: Sequence[str]) -> BlamelessError:
    """The error for checks that broke down while they judged these rows."""
    return BlamelessError(
        f"the checks broke down: {detail}",
        ModelError(
            f"The recogniser or another check keeps breaking down: {detail}. {_RESUME} It was "
            f"judging {listed(row_ids, 5)}. If it fails on the same rows each time, take them out "
            "of the manifest. The corpus's .state/log.txt has the details."
        ),
    )


def _is_memory_error(error: BaseException) -> bool:
    if isinstance(error, RuntimeError | MemoryError):
        return is_out_of_memory(error)
    return isinstance(error, DeviceMemoryError)


def _as_device_failure(error: BaseException) -> DeviceFailure | None:
    """Also looks at what led to `error`: an engine may wrap it, or fail again in its clean-up."""
    if isinstance(error, DeviceError):
        return DeviceFailure(format_error(error), DeviceError(str(error)))
    if _is_memory_error(error):  # whoever wrapped it has given advice
        return None
    if not isinstance(error, MayaBatchError) and is_device_failure(_in_full(error)):
        return _device_failure(format_error(error))
    return _as_device_failure(error.__context__) if error.__context__ else None


def _in_full(error: BaseException) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())}"


def _device_failure(detail: str) -> DeviceFailure:
    detail = detail.rstrip(".")
    final = DeviceError(f"The device keeps failing: {detail}. {_RESUME} {_DEVICE_ADVICE}")
    return DeviceFailure(f"the device failed: {detail}", final)


def _memory_failure(detail: str) -> MemoryFailure:
    detail = detail.rstrip(".")
    return MemoryFailure(
        detail, DeviceMemoryError(f"Memory keeps running out: {detail}. {_RESUME}")
    )
