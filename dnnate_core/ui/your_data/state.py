"""One visitor's table and its analysis. They are kept in the session only, never in a cache or the store."""

from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pandas as pd
import streamlit as st

from dnnate_core.analysis import example
from dnnate_core.analysis.checks import check_sampling, check_table
from dnnate_core.analysis.covariate_choice import mark_candidates
from dnnate_core.analysis.coverage import start_coverage_check
from dnnate_core.analysis.fitting import count_concurrent_jobs, submit_fit
from dnnate_core.analysis.policy import PolicyResult
from dnnate_core.analysis.result import Analysis, build_result
from dnnate_core.data.limits import check_limit
from dnnate_core.data.preparation import PreparedTable, list_levels, prepare_table
from dnnate_core.errors import DnnateError, InputError
from dnnate_core.execution.executor import Job
from dnnate_core.findings import Finding
from dnnate_core.inference.estimands.base import Estimand
from dnnate_core.simulation.in_memory import InMemoryRun
from dnnate_core.ui import session
from dnnate_core.ui.disconnection import stop_on_disconnect
from dnnate_core.ui.your_data.table_input import TABLE_LIMIT, TableInput


@dataclass(eq=False)
class AnalysisSession:
    input: TableInput
    is_example: bool = False
    options: dict[str, Any] = field(default_factory=dict)  # The seed, and the arguments of `prepare_table`.
    is_fit_requested: bool = False  # Set by a remedy, whose widgets must be read before the fit starts.
    error: DnnateError | None = None
    fit_job: Job | None = None
    coverage_checks: dict[Analysis, InMemoryRun] = field(default_factory=dict)
    policies: dict[Analysis, PolicyResult] = field(default_factory=dict)  # The latest of each analysis.
    policy_arguments: dict[str, Any] = field(default_factory=dict)
    _table: PreparedTable | None = None
    _findings: list[Finding] = field(default_factory=list)
    _analyses: dict[tuple[Estimand, bool], Analysis] = field(default_factory=dict)
    _levels: dict[str, list[str]] = field(default_factory=dict)
    _marks: dict[str, dict[str, str]] = field(default_factory=dict)

    @property
    def file_name(self) -> str:
        return self.input.file_name

    @property
    def frame(self) -> pd.DataFrame:
        return self.input.frame

    def set_input(self, table_input: TableInput) -> None:
        self.discard_fit()
        self.input, self._levels, self._marks = table_input, {}, {}

    def get_levels(self, treatment: str) -> list[str]:
        if treatment not in self._levels:
            self._levels[treatment] = list_levels(self.frame, treatment)
        return self._levels[treatment]

    def get_marks(self, roles: dict[str, Any]) -> dict[str, str]:
        """Return the columns that may follow the treatment. Invalid roles give none: the fit reports them."""
        if (key := repr(roles)) not in self._marks:
            self._marks = {key: {}}
            with suppress(InputError):
                self._marks[key] = mark_candidates(self.frame, roles)
        return self._marks[key]

    def set_options(self, **options: Any) -> None:
        """A change discards the fit, so that a result is never shown under other options than its own."""
        if options != self.options:
            self.discard_fit()
            self.options = options

    def start_fit(self) -> None:
        self.discard_fit()
        roles = dict(self.options)
        seed = roles.pop("seed")
        try:
            self._table = prepare_table(self.frame, **roles)
            value_count = self._table.data.covariates.size
            check_limit(value_count, TABLE_LIMIT.value_count, "cells once encoded", TABLE_LIMIT.advice)
            check_sampling(self.frame, self._table)
            self._findings = check_table(self._table)
            self.fit_job = submit_fit(session.submit_local_job, self._table, seed)
        except DnnateError as error:
            self.error = error

    @property
    def is_fitted(self) -> bool:
        return bool(self.fit_job and self.fit_job.done() and not self.fit_job.exception())

    def get_analysis(self, estimand: Estimand, allow_extrapolation: bool) -> Analysis | None:
        """Return the analysis, or None before a fit. Raise the error of the preparation, the fit or the checks."""
        if self.error:
            raise self.error
        if not self.fit_job or not self._table:
            return None
        if (key := (estimand, allow_extrapolation)) not in self._analyses:
            nuisance_fit, seed = self.fit_job.result(), self.options["seed"]
            self._analyses[key] = build_result(
                self._table, nuisance_fit, estimand, seed, self._findings, allow_extrapolation
            )
        return self._analyses[key]

    def start_check(self, analysis: Analysis, count: int) -> None:
        job_count = count_concurrent_jobs(analysis.table, session.count_visitor_slots())
        check = start_coverage_check(session.submit_local_job, analysis, analysis.seed, count, job_count)
        self.coverage_checks[analysis] = check
        stop_on_disconnect(check.jobs)

    def get_policy(self, analysis: Analysis) -> PolicyResult:
        """Return the policy for `policy_arguments`. The previous one is reused if they are unchanged."""
        policy, previous = analysis.learn_policy(**self.policy_arguments), self.policies[analysis]
        if (policy.options, policy.rule) != (previous.options, previous.rule):
            self.policies[analysis] = policy
        return self.policies[analysis]

    def discard_fit(self) -> None:
        for check in self.coverage_checks.values():
            check.cancel()
        self.coverage_checks, self.policies = {}, {}
        if self.fit_job:
            self.fit_job.cancel()
        self.fit_job, self.error, self._table, self._analyses = None, None, None, {}


def get_state() -> AnalysisSession:
    if "analysis_session" not in st.session_state:
        load_example()
    return st.session_state["analysis_session"]


def replace_state(state: AnalysisSession) -> None:
    if "analysis_session" in st.session_state:
        get_state().discard_fit()
    st.session_state.update(analysis_session=state, table_count=st.session_state.get("table_count", 0) + 1)


def load_example() -> None:
    replace_state(AnalysisSession(TableInput(example.FILE_NAME, example.generate_example_table()), is_example=True))


def build_key(name: str) -> str:
    """Return a widget key that is specific to the current table, so that choices do not carry over to the next."""
    return f"your data {st.session_state['table_count']} {name}"
