"""The designs that the editor starts from, as TOML by name."""

import tomllib

_TEXTS = (
    """
name = "Loyalty scheme"
[covariates]
age = "normal(40, 10)"
member = "bernoulli(0.3)"
[model]
propensity = "logistic(0.05 * (age - 40) + 0.5 * member)"
baseline = "10 + 0.2 * age + 2 * (age > 50)"
effect = "1 + 2 * member"
""",
    """
name = "Randomised experiment"
[covariates]
pretest = "normal(0, 1)"
attendance = "uniform(0.5, 1)"
[model]
propensity = "0.5"
baseline = "0.8 * pretest + 2 * attendance"
effect = "0.2 - 0.1 * pretest"
noise = "0.6"
""",
    """
name = "Job training"
[covariates]
age = "round(uniform(18, 60))"
schooling = "8 + binomial(10, 0.4)"
employed = "bernoulli(logistic(0.3 * (schooling - 10)))"
earnings = "employed * lognormal(2 + 0.08 * schooling, 0.6)"
[model]
propensity = "logistic(1 - 0.6 * log(1 + earnings) - 0.02 * (age - 18))"
baseline = "4 * sqrt(earnings) + 0.5 * schooling - 0.01 * (age - 45) ^ 2"
effect = "1 + 2 * (earnings < 10)"
noise = "2 + 0.05 * earnings"
""",
    """
name = "Drug and recovery"
[covariates]
age = "uniform(30, 90)"
severity = "normal((age - 60) / 30, 1)"
smoker = "bernoulli(0.2)"
[model]
propensity = "logistic(0.8 * severity - 0.5 * smoker)"
baseline = "0.5 - severity - 0.7 * smoker * (age > 65)"
effect = "0.6 + 0.3 * severity"
outcome = "binary"
""",
    """
name = "Curves and interactions"
[covariates]
x1 = "uniform(-1, 1)"
x2 = "uniform(-1, 1)"
x3 = "normal(0, 1)"
[model]
propensity = "logistic(2 * x1 * x2 + cos(pi * x1))"
baseline = "3 * x1 * x2 + cos(pi * x1) + x3"
effect = "1 + sin(pi * x2)"
""",
)
TEMPLATES: dict[str, str] = {tomllib.loads(text)["name"]: text for text in _TEXTS}
