"""The early start of the workers that fit a table. The command imports this before any slow library."""

from dnnate_core.execution.local import IDLE_TIMEOUT_SECONDS, prestart_workers

FIT_MODULES = ("dnnate_core.protocols.crossfit.training", "dnnate_core.analysis.fitting")


def prestart_fit_workers(count: int = 1, idle_timeout: float | None = IDLE_TIMEOUT_SECONDS) -> None:
    """Let `count` workers import TensorFlow while this process imports pandas, and reads and checks the table."""
    prestart_workers(*FIT_MODULES, count=count, idle_timeout=idle_timeout)
