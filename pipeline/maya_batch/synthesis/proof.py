"""Makes `doctor`'s checks before a model first runs on a device, and remembers the result."""

import json
import platform
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import Any

from maya_batch.engines import family
from maya_batch.engines.base import EngineOptions, FatalFinding, Finding, IncompleteFinding
from maya_batch.engines.disk_cache import cache_home, cached_bytes
from maya_batch.engines.memory import release_unused
from maya_batch.errors import CheckError, MayaBatchError
from maya_batch.job import Job
from maya_batch.synthesis.failures import hardware_failure
from maya_batch.synthesis.task import format_error
from maya_batch.wording import counted


class _NotKept(Exception):
    """Carries findings past the cache, so that the next load checks again."""


def prove(job: Job, say: Callable[[str], None]) -> str | None:
    """Check the model on this device, at the precision that `job` has recorded.

    Returns the result in a line, for the card, or None for a model that asks for no proof.
    Raises `CheckError` if a check is near chance.
    """
    models: Any = family(job.model)
    if not (hasattr(models, "needs_proof") and models.needs_proof(job.model)):
        return None
    options = replace(job.engine_options, spare_gb=0)  # no recogniser is loaded yet
    setup = models.prepare(options)
    place = f"{setup.device} in {setup.precision}"
    if not job.proof:
        return f"Not proved on {place} (--no-proof)."

    def run(test: Callable[[EngineOptions], Iterator[Finding]]) -> list[Finding]:
        say(f"Checking the model, as it is new on {place}. --no-proof skips this.")
        findings = list(_errors_as_findings(test(options)))
        release_unused()
        return findings

    software = version("maya-batch"), version("mlx"), platform.platform(), setup.engine_version
    key = [place, sorted(setup.revisions.items()), software]
    findings = []
    for name in ("device_test", "self_test"):
        findings += _remembered([name, *key], partial(run, getattr(models, name)))
        _stop_if_fatal(findings, place)
    return _summary([finding for finding in findings if finding.passed is not None], place)


def _summary(checks: list[Finding], place: str) -> str:
    total = counted(len(checks), "check")
    if off := [finding.detail.rstrip(".") for finding in checks if not finding.passed]:
        return (
            f"Warning: {len(off)} of {total} did not pass on {place}, so listen to some rows: "
            f"{'; '.join(off)}."
        )
    figures = "".join(f"; {finding.detail}" for finding in checks if finding.subject == "proof")
    return f"Proved on {place}: {total} passed{figures}."


def _remembered(key: list[Any], run: Callable[[], list[Finding]]) -> list[Finding]:
    """The findings of `run`, cached unless one is fatal or incomplete: that may be mended."""

    def compute() -> bytes:
        findings = run()
        if any(isinstance(finding, FatalFinding | IncompleteFinding) for finding in findings):
            raise _NotKept(findings)
        return json.dumps(findings).encode()

    try:
        stored = cached_bytes(cache_home() / "proofs", json.dumps(key), compute)
    except _NotKept as not_kept:
        return list(not_kept.args[0])
    return [Finding(*finding) for finding in json.loads(stored)]


def _errors_as_findings(findings: Iterator[Finding]) -> Iterator[Finding]:
    """Turn an error in a check into a finding, as it says nothing of the speech."""
    try:
        yield from findings
    except Exception as error:
        if isinstance(error, MayaBatchError) or hardware_failure(error):
            raise
        yield IncompleteFinding("proof", f"a check broke down: {format_error(error)}", False)


def _stop_if_fatal(findings: list[Finding], place: str) -> None:
    if fatal := [finding.detail for finding in findings if isinstance(finding, FatalFinding)]:
        raise CheckError(
            f"On {place} the model gives results near chance, so its speech would be of no use:\n"
            + "".join(f"  {detail}\n" for detail in fatal)
            + "Check that its files are the official ones, try another --precision, and report "
            "what `maya-batch doctor --json` prints. --no-proof runs the job all the same.",
            fatal,
        )
