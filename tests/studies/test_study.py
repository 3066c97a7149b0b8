"""The outputs of a study, on precomputed cells."""

from xml.etree import ElementTree

import pytest

from dnnate_core import InputError, simulate
from dnnate_core.cli import main
from dnnate_core.reporting.notebook import format_html

SWEEP = {"propensity": "logistic", "dropout": [0.5, 0, 0.25], "model": ["linear", "nonlinear"], "replications": 50}


@pytest.mark.parametrize(
    ("settings", "names"),
    [
        ({"replications": 50}, ["estimates", "t_statistics", "intervals", "running_coverage"]),
        ({"protocol": ["paper", "crossfit"], "replications": 50}, ["methods"]),
        (SWEEP, ["coverage", "bias", "interval_length"]),
    ],
)
def test_saved_svg_has_the_marks_of_each_chart(settings, names, tmp_path):
    study = simulate(**settings)
    study.save_chart(tmp_path / "chart.svg")
    images = ElementTree.parse(tmp_path / "chart.svg").findall("{*}g/{*}svg")
    assert list(study.charts) == names
    assert len(images) == len(names)
    assert all(any("role-mark" in node.get("class", "") and len(node) for node in image.iter()) for image in images)


@pytest.mark.parametrize(("name", "signature"), [("a.PNG", b"\x89PNG"), ("a.pdf", b"%PDF")])
def test_chart_option_writes_the_format_of_its_suffix(name, signature, tmp_path):
    assert main(["simulate", "--architecture", "1", "--architecture", "2", "--chart", str(tmp_path / name)]) == 0
    assert (tmp_path / name).read_bytes().startswith(signature)


def test_chart_in_an_unknown_format_is_rejected(capsys, tmp_path):
    assert main(["simulate", "--seed", "9", "--chart", "a.jpg"]) == 2
    assert ".png, .svg or .pdf" in capsys.readouterr().err
    with pytest.raises(InputError, match=r"\.png, \.svg or \.pdf"):
        simulate(replications=50).save_chart(tmp_path / "a.jpg")


def test_paired_differences_are_from_the_first_point_of_each_series():
    study = simulate(**SWEEP)
    differences, lengths = study.differences, study.summary.set_index(["model", "dropout"])["interval_length"]
    assert list(differences["Minus"]) == ["linear outcome, dropout 0.0"] * 2 + ["nonlinear outcome, dropout 0.0"] * 2
    expected = lengths["nonlinear", 0.5] - lengths["nonlinear", 0]
    assert float(differences["Length"].iloc[-1].split()[0]) == pytest.approx(expected, abs=1e-4)


def test_simulate_command_prints_the_paired_differences(capsys):
    assert main(["simulate", "--architecture", "1", "--architecture", "3", "--replications", "50"]) == 0
    assert simulate(architecture=[1, 3], replications=50).differences["Length"].item() in capsys.readouterr().out


def test_latex_caption_has_the_design_the_size_the_seed_and_the_count():
    study = simulate(architecture=[1, 3], replications=50)
    caption = next(line for line in study.to_latex().splitlines() if line.startswith(r"\caption"))
    expected_texts = ("design = smooth data from the paper", "n = 10,000", "seed = 0", "50 replications")
    assert all(text in caption for text in expected_texts)
    assert f"{study.summary['bias'][0]:.3f} ({study.summary['bias_mcse'][0]:.3f})" in study.to_latex()


def test_notebook_display_escapes_text():
    assert "<table" in simulate(replications=50)._repr_html_()
    assert "<b>" not in format_html("<b>", simulate(replications=50).summary.assign(design="<b>"))
