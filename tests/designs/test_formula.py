import tomllib
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.special import expit, logit

from dnnate_core.designs.design import Design
from dnnate_core.designs.formula.distributions import DISTRIBUTIONS
from dnnate_core.designs.formula.spec import FormulaSpec, read_spec_file
from dnnate_core.designs.formula.templates import TEMPLATES
from dnnate_core.errors import InputError
from dnnate_core.random_streams import RandomStreams
from dnnate_core.simulation.design_preview import build_preview
from dnnate_core.simulation.grid import build_cell

LOYALTY = TEMPLATES["Loyalty scheme"]
CONFOUNDED = """
[covariates]
x1 = "uniform(0, 1)"
x2 = "uniform(0, 1)"
x3 = "uniform(0, 1)"
x4 = "uniform(0, 1)"
x5 = "uniform(0, 1)"
[model]
propensity = "logistic(2 * (x1 + x2 + x3) - 3)"
baseline = "3 * x1 + 2 * x2 + 2 * x3 + x4 + 2 * x1 * x2"
effect = "0.5 + x1"
"""
NUMBERS = st.sampled_from(["0", "1", "-1", "0.5", "3", "1000", "1e300", "1e-300", "(0/0)", "x"])
CALLS = st.builds(
    lambda name, arguments: f"{name}({', '.join(arguments[: DISTRIBUTIONS[name].argument_counts[0]])})",
    st.sampled_from(list(DISTRIBUTIONS)),
    st.tuples(NUMBERS, NUMBERS),
)


def format_spec(z="x", **formulas):
    model = {"propensity": "0.5", "baseline": "x", "effect": "1"} | formulas
    entries = "\n".join(f'{key} = "{text}"' for key, text in model.items())
    return f'[covariates]\nx = "normal(0, 1)"\nz = "{z}"\n[model]\n{entries}'


@pytest.mark.parametrize(
    ("name", "parameters", "reference"),
    [
        ("normal", (1, 2), stats.norm(1, 2)),
        ("uniform", (1, 3), stats.uniform(1, 2)),
        ("categorical", (0.5, 0.3, 0.2), stats.rv_discrete(values=([0, 1, 2], [0.5, 0.3, 0.2]))),
        ("lognormal", (1, 0.5), stats.lognorm(0.5, scale=np.e)),
        ("exponential", (3,), stats.expon(scale=3)),
        ("student_t", (3,), stats.t(3)),
        ("gamma", (2, 3), stats.gamma(2, scale=3)),
        ("beta", (2, 5), stats.beta(2, 5)),
        ("poisson", (np.linspace(0.01, 50, 500),), stats.poisson(np.linspace(0.01, 50, 500))),
        ("binomial", (12, 0.9), stats.binom(12, 0.9)),
    ],
)
def test_distribution_agrees_with_scipy(name, parameters, reference):
    u = np.random.default_rng(0).random(500)
    np.testing.assert_allclose(DISTRIBUTIONS[name].apply(u, *map(np.float64, parameters)), reference.ppf(u))


@pytest.mark.parametrize(
    "strengths", [{}, {"noise": 2, "confounder": 0.5, "selection": 2, "share_treated": 0.2, "effect": 3}]
)
def test_formula_design_draws_the_samples_of_the_equal_builtin_design(strengths):
    designs = Design(CONFOUNDED, **strengths), Design("confounded", **strengths)
    actual, expected = (design.draw(500, RandomStreams(1, 2)) for design in designs)
    np.testing.assert_allclose(actual.data.outcome, expected.data.outcome, atol=1e-5)
    np.testing.assert_allclose(actual.true_nuisance.propensity, expected.true_nuisance.propensity)
    assert designs[0].truth("att") == pytest.approx(designs[1].truth("att"), abs=1e-4)


def test_selection_keeps_the_mean_log_odds():
    sample = Design(format_spec(propensity="logistic(x - 2)"), selection=0).draw(50, RandomStreams(0))
    np.testing.assert_allclose(logit(sample.true_nuisance.propensity), -2, atol=0.03)


def test_share_treated_is_reached_under_extreme_selection():
    design = Design(format_spec(propensity="logistic(-20 * x^2)"), selection=10, share_treated=0.9)
    assert design.draw(5000, RandomStreams(0)).data.treatment.mean() == pytest.approx(0.9, abs=0.02)


def test_binary_outcome_has_effects_on_the_log_odds():
    design = Design(format_spec(baseline="-1", effect="2", noise="1", outcome="binary"))
    assert design.truth() == pytest.approx(expit(1) - expit(-1))
    assert design.draw(100, RandomStreams(0)).data.is_binary
    assert {"noise", "selection", "nonlinearity", "d"} <= design.find_inactive_settings().keys()


def test_covariate_may_use_earlier_ones_and_several_draws():
    design = Design(format_spec("2 * x + normal(0, 1) - normal(0, 1)", noise="3 * treatment"))
    sample = design.draw(20_000, RandomStreams(0))
    np.testing.assert_allclose(np.cov(sample.data.covariates.T), [[1, 2], [2, 6]], rtol=0.05)
    residuals, treatment = sample.true_nuisance.compute_residuals(sample.data), sample.data.treatment
    assert [residuals[treatment == arm].std() for arm in (0, 1)] == pytest.approx([0, 3], abs=0.1)


def test_key_hashes_the_normalised_spec():
    respelled = LOYALTY.replace("1 + 2 * member", "(1.0)+2*member").replace("[model]", "[model] # Text\nnoise = 1")
    assert build_cell(design=respelled).key == build_cell(design=LOYALTY).key == "b55baefbf813"
    assert build_cell(design=LOYALTY.replace("0.3", "0.31")).key != build_cell(design=LOYALTY).key


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_spec(propensity="1"), "propensity is 1\\."),
        (format_spec(propensity="0.5 + 0.1 * x"), "strictly between"),  # It fails only beyond 5 standard deviations.
        (format_spec(propensity="logistic(100 * x)"), "strictly between"),
        (format_spec(baseline="1 + log(x)"), 'baseline, at character 5 \\("log\\(x\\)"\\): .* where x = -'),
        (format_spec(effect="exp(20 * x)"), "effect is .* within"),
        (format_spec(noise="1 - 2 * treatment"), "noise is -1 where treatment = 1"),
        (format_spec(effect="treatment"), "not defined"),
        (format_spec(effect="normal(0, 1)"), "not available"),
        (format_spec("sqrt(normal(0, 1))"), "covariate z, at character 1"),
        (format_spec("normal(0, x)"), "standard deviation must be at least 0"),
        (format_spec("z + 1"), "not defined"),
        (format_spec(efect="1"), '"efect"'),
        (format_spec(outcome="count"), "outcome must be"),
        (LOYALTY.replace("effect =", "#"), 'lacks "effect"'),
        (LOYALTY.replace('"bernoulli(0.3)"', "bernoulli(0.3)"), "not valid TOML.*line 5"),
        (LOYALTY.replace("age = ", '"a b" = '), "cannot be named"),
        (LOYALTY.replace("[model]", "".join(f'v{i} = "beta(1, 1)"\n' for i in range(20)) + "[model]"), "total cost"),
        (LOYALTY + "noise = nan", "noise must be finite"),
        (LOYALTY + "noise = 0x" + "f" * 9000, "noise must be finite"),
        (LOYALTY + "#" * 20_000, "20,000"),
        ("a = 1\nb = " + "[" * 5000, "not valid TOML"),
    ],
    ids=lambda value: value[-20:],
)
def test_invalid_spec_is_refused_with_its_cause(text, message):
    with pytest.raises(InputError, match=message):
        build_cell(design=text)


def test_logistic_that_saturates_only_far_in_the_tails_is_accepted():
    assert Design(format_spec("lognormal(0, 1)", propensity="logistic(0.3 * z)")).truth() == pytest.approx(1)


def test_read_spec_file_accepts_a_byte_order_mark_and_windows_line_breaks(tmp_path):
    text = LOYALTY.replace("age", "âge").replace("Loyalty scheme", 'Café \\"A\\" \\\\ 😀')
    (path := tmp_path / "design.toml").write_text(text, encoding="utf-8-sig", newline="\r\n")
    path.write_bytes(path.read_bytes().replace("âge =".encode(), '"âge" ='.encode()))
    document = tomllib.loads(read_spec_file(path).format_toml())
    assert (document["name"], list(document["covariates"])) == ('Café "A" \\ 😀', ["âge", "member"])


@pytest.mark.parametrize("name", TEMPLATES)
def test_preview_agrees_with_a_large_sample_of_each_template(name):
    preview = build_preview(FormulaSpec.from_toml(TEMPLATES[name]))
    sample = Design(TEMPLATES[name]).draw(100_000, RandomStreams(0))
    outcome, is_treated = sample.data.outcome, sample.data.treatment == 1
    tolerance = 0.03 * outcome.std()
    raw_difference = outcome[is_treated].mean() - outcome[~is_treated].mean()
    tau = sample.true_nuisance.tau
    assert preview.raw_difference_bias == pytest.approx(raw_difference - tau.mean(), abs=tolerance)
    assert preview.true_effects["att"] == pytest.approx(tau[is_treated].mean(), abs=0.01)
    assert preview.extreme_propensity_share < 0.01


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(CALLS, st.sampled_from(["z", "1 / z", "log(z)"]))
def test_arbitrary_distribution_gives_finite_samples_or_an_input_error(call, baseline):
    with suppress(InputError):
        data = Design(format_spec(call, baseline=baseline)).draw(50, RandomStreams(0)).data
        assert np.isfinite(data.covariates).all() and np.isfinite(data.outcome).all()
