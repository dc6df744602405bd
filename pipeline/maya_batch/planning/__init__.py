"""From a job's source to the scripts that a run speaks, with no model files."""

from collections.abc import Callable
from typing import Any

from maya_batch import engines
from maya_batch.planning.planner import Planner
from maya_batch.planning.report import format_findings, format_preview, format_totals
from maya_batch.planning.summary import Summary
from maya_batch.script import Script
from maya_batch.settings import JobSource, load_job_to_plan

__all__ = ["Planner", "Summary", "format_findings", "format_preview", "format_totals", "plan"]


def plan(
    source: JobSource,
    *,
    on_row: Callable[[Script], object] | None = None,
    progress: bool = True,
    **flags: Any,
) -> Summary:
    """Check a source and size its job, writing nothing. `flags` are those of `run`.

    `on_row` is called with each good row, in order. Raises `InputError`, listing every problem,
    if `run` would refuse the source. It prints nothing, whatever `progress` is.
    """
    job = load_job_to_plan(source, **flags)
    planner = Planner(job, engines.family(job.model).describe(job.model))
    for row in planner.rows():
        if on_row and isinstance(row, Script):
            on_row(row)
    planner.check()
    return planner.summary
