import time

import numpy as np

from dnnate_core.analysis.example import generate_example_table
from dnnate_core.analysis.fitting import fit_table
from dnnate_core.data.preparation import prepare_table
from dnnate_core.execution import local


class CountingExecutor(local.LocalExecutor):
    job_count = 0

    def submit(self, *arguments):
        self.job_count += 1
        return super().submit(*arguments)


def test_second_small_fit_uses_more_processes_and_gives_the_same_numbers():
    table = prepare_table(generate_example_table(1200), treatment="contact", outcome="spend", covariates=["age"])
    local.terminate_idle_workers()
    first_executor, second_executor = CountingExecutor(2), CountingExecutor(2)
    expected = fit_table(first_executor, table, 0, show_progress=False)
    deadline = time.monotonic() + 20
    while local.count_idle_workers() < 2:
        assert time.monotonic() < deadline
        time.sleep(0.05)
    actual = fit_table(second_executor, table, 0, show_progress=False)

    assert (first_executor.job_count, second_executor.job_count) == (1, 2)
    np.testing.assert_equal(list(map(vars, actual.repeats)), list(map(vars, expected.repeats)))
    np.testing.assert_equal(actual.fold_ids, expected.fold_ids)
    np.testing.assert_equal(*(vars(fit.predict(table.data.covariates)) for fit in (actual, expected)))
    assert actual.measures == expected.measures
