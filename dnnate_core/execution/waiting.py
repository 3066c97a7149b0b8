"""The wait for jobs in the API and the command line, with a progress bar."""

from collections.abc import Callable, Sequence
from concurrent.futures import wait
from typing import Any

from tqdm import tqdm

from dnnate_core.execution.executor import Job, compute_mean_progress

BAR_FORMAT = "{l_bar}{bar}| {elapsed}<{remaining}"


def collect_results(
    jobs: Sequence[Job], label: str, show_progress: bool, get_fraction: Callable[[], float] | None = None
) -> list[Any]:
    """Return the results of `jobs`, or raise their first exception. They are cancelled however the wait ends.

    Without `get_fraction`, the progress of each job must be its completed fraction.
    """
    try:
        with tqdm(total=1, desc=label, bar_format=BAR_FORMAT, disable=not show_progress or None, leave=False) as bar:
            while wait(jobs, timeout=0.2).not_done:
                bar.update((get_fraction() if get_fraction else compute_mean_progress(jobs)) - bar.n)
        return [job.result() for job in jobs]
    finally:
        for job in jobs:
            job.cancel()
