"""Makes `doctor`'s checks before a model first runs on a device, and remembers the result."""

import json
import platform
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from maya_batch.engines import family
from maya_batch.engines.base import FatalFinding, Finding, IncompleteFinding, Setup
from maya_batch.engines.disk_cache import cache_home, cached_bytes
from maya_batch.engines.memory import release_unused
from maya_batch.errors import CheckError, MayaBatchError
from maya_batch.job import Job
from maya_batch.synthesis.failures import hardware_failure
from maya_batch.synthesis.task import format_error
from maya_batch.wording import counted


def needs_proof(job: Job) -> bool:
    """Whether the job's model has figures that it must be held to."""
    models: Any = family(job.model)
    return hasattr(models, "needs_proof") and bool(models.needs_proof(job.model))


def prove(job: Job, setup: Setup) -> str:
    """The result in a line, for the card. Raises `CheckError` if a check is near chance."""
    place = f"{setup.device} in {setup.precision}"
    if not job.proof:
        return f"Not proved on {place} (--no-proof)."
    findings = _findings(job, setup, place)
    checks = [finding for finding in findings if finding.passed is not None]
    if off := [finding.detail for finding in checks if not finding.passed]:
        return (
            f"Warning: {len(off)} of {counted(len(checks), 'check')} were off on {place}, so "
            f"listen to some rows: {'; '.join(off).rstrip('.')}."
        )
    figures = "".join(f"; {finding.detail}" for finding in checks if finding.subject == "proof")
    return f"Proved on {place}: {counted(len(checks), 'check')} passed{figures}."


class _Unproved(Exception):
    """Carries findings past the cache, so that the next run checks again."""


def _findings(job: Job, setup: Setup, place: str) -> list[Finding]:
    """A result is kept unless it is fatal or incomplete, whose cause may be mended since."""

    def check() -> bytes:
        models: Any = family(job.model)
        options = replace(job.engine_options, precision=setup.precision, spare_gb=0)
        findings: list[Finding] = []
        for test in (models.device_test, models.self_test):
            findings += _surviving(test(options))
            release_unused()
        if any(isinstance(finding, FatalFinding | IncompleteFinding) for finding in findings):
            raise _Unproved(findings)
        return json.dumps(findings).encode()

    software = version("maya-batch"), version("mlx"), platform.platform(), setup.engine_version
    key = json.dumps([place, sorted(setup.revisions.items()), software])
    try:
        stored = json.loads(cached_bytes(cache_home() / "proofs", key, check))
    except _Unproved as unproved:
        return _unless_fatal(unproved.args[0], place)
    return [Finding(*finding) for finding in stored]


def _surviving(findings: Iterator[Finding]) -> Iterator[Finding]:
    """A check that breaks down says nothing of the speech, so it must not cost the job."""
    try:
        yield from findings
    except Exception as error:
        if isinstance(error, MayaBatchError) or hardware_failure(error):
            raise
        yield IncompleteFinding("proof", f"a check broke down: {format_error(error)}", False)


def _unless_fatal(findings: list[Finding], place: str) -> list[Finding]:
    if fatal := [finding.detail for finding in findings if isinstance(finding, FatalFinding)]:
        raise CheckError(
            f"On {place} the model gives results near chance, so its speech would be of no use:\n"
            + "".join(f"  {detail}\n" for detail in fatal)
            + "Check that its files are the official ones, try another --precision, and report "
            "what `maya-batch doctor --json` prints. --no-proof runs the job all the same.",
            fatal,
        )
    return findings
