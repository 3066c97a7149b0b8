"""The estimates of other methods, and the control that adds the slower ones."""

from dataclasses import replace
from itertools import chain
from weakref import WeakKeyDictionary, finalize

import streamlit as st

from dnnate_core.analysis.cross_checks import OPTIONAL_PROTOCOLS
from dnnate_core.analysis.fitting import count_concurrent_jobs
from dnnate_core.analysis.result import Analysis
from dnnate_core.effects.cross_checks import submit_cross_checks
from dnnate_core.execution.executor import Job, compute_mean_progress, list_errors
from dnnate_core.reporting.analysis_sections import build_cross_check_section
from dnnate_core.ui import session
from dnnate_core.ui.text import display_errors, render_error
from dnnate_core.ui.your_data.answer import render_section


def render_cross_checks(analysis: Analysis) -> None:
    jobs = _get_jobs().get(analysis, [])
    if not all(job.done() for job in jobs):
        _poll_jobs(jobs)
    elif not _have_succeeded(jobs):
        for error in list_errors(jobs):
            render_error(error)
        if st.button("Add lasso and boosting", icon=":material/play_arrow:"):
            with display_errors():
                _submit_jobs(analysis)
                st.rerun()
    render_section(build_cross_check_section(analysis, add_cross_checks(analysis).cross_checks))


def add_cross_checks(analysis: Analysis) -> Analysis:
    """Return `analysis` with the cross-checks that the visitor requested for it, if they are complete."""
    if not _have_succeeded(jobs := _get_jobs().get(analysis, [])):
        return analysis
    return replace(analysis, cross_checks=tuple(chain(analysis.cross_checks, *(job.result() for job in jobs))))


def _get_jobs() -> WeakKeyDictionary[Analysis, list[Job]]:
    """The keys are weak, so that a discarded analysis releases its table and its jobs."""
    return st.session_state.setdefault("cross_check_jobs", WeakKeyDictionary())


def _have_succeeded(jobs: list[Job]) -> bool:
    return bool(jobs) and all(job.done() and not job.cancelled() and job.exception() is None for job in jobs)


def _submit_jobs(analysis: Analysis) -> None:
    table, protocols = analysis.table, list(OPTIONAL_PROTOCOLS.values())
    job_count = count_concurrent_jobs(table, session.count_visitor_slots())
    jobs = submit_cross_checks(session.submit_local_job, table, protocols, analysis.target, analysis.seed, job_count)
    _get_jobs()[analysis] = jobs
    for job in jobs:
        finalize(analysis, job.cancel)


@st.fragment(run_every=0.5)
def _poll_jobs(jobs: list[Job]) -> None:
    if all(job.done() for job in jobs):
        st.rerun()
    st.progress(compute_mean_progress(jobs), "Fitting the lasso and the boosted trees")
