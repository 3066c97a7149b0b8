"""`dnnate policy`."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from dnnate_core.analysis.prestart import prestart_fit_workers
from dnnate_core.cli import estimate
from dnnate_core.cli.options import add_setting
from dnnate_core.effects.policies.options import APPLIED_POLICY, PolicyName, PolicyOptions
from dnnate_core.errors import InputError

POLICY_OPTIONS = (*PolicyOptions.get_settings(), "rule", "apply", "output", APPLIED_POLICY.name)


def add_arguments(parser: ArgumentParser) -> None:
    estimate.add_arguments(parser)
    group = parser.add_argument_group("policy options")
    for setting in PolicyOptions.get_settings().values():
        add_setting(group, setting)
    group.add_argument("--rule", metavar="EXPRESSION", help="Also value this condition, such as 'age > 50'.")
    group.add_argument("--apply", metavar="NEW_FILE", type=Path, help="Score the rows of another table.")
    group.add_argument("--output", metavar="OUT.csv", type=Path, help="Write those rows with effect, treat and flag.")
    add_setting(group, APPLIED_POLICY)


def run_command(arguments: Namespace) -> None:
    options = PolicyOptions.from_settings({name: value for name, value in vars(arguments).items() if value is not None})
    applied_policy = _validate_application(arguments)
    prestart_fit_workers()  # Before the slow imports.

    from dnnate_core.data.new_rows import describe_flags
    from dnnate_core.reporting.output import format_csv, format_frame
    from dnnate_core.reporting.policy_text import build_values_table

    with estimate.explain_refusals(arguments):
        analysis = estimate.run_analysis(arguments, POLICY_OPTIONS)
        policy = analysis.learn_policy(**options.get_setting_values(), rule=arguments.rule)
        scored = policy.apply(arguments.apply, applied_policy) if arguments.apply else None
    estimate.write_outputs(analysis, arguments, policy)
    if scored is not None:
        estimate.write_file(arguments.output, format_csv(scored))

    if arguments.format == "table":
        print(analysis.sentence, policy.summary(), sep="\n\n")
    elif arguments.format == "json":
        print(json.dumps(policy.to_dict() | analysis.to_dict(), indent=2))
    else:
        frame = policy.policies if arguments.format == "csv" else build_values_table(policy)
        print(format_frame(frame, arguments.format), end="")
    estimate.print_notes(analysis, arguments.format)
    if scored is not None and (warning := describe_flags(scored["flag"])):
        print(f"dnnate: {warning} See the column flag.", file=sys.stderr)


def _validate_application(arguments: Namespace) -> PolicyName:
    """Check the options for new rows before the fit, which may be long. Return the policy to apply."""
    if bool(arguments.apply) != bool(arguments.output) or (arguments.policy and not arguments.apply):
        raise InputError("Scoring new rows needs both --apply NEW_FILE and --output OUT.csv.")
    if arguments.apply and not arguments.apply.is_file():
        raise InputError(f"--apply {arguments.apply} is not a file. Check the path.")
    name = PolicyName(APPLIED_POLICY.parse(arguments.policy or APPLIED_POLICY.default))
    if name is PolicyName.RULE and arguments.rule is None:
        raise InputError("--policy rule needs --rule EXPRESSION.")
    sources = [Path(path) for path in (arguments.file, arguments.apply) if path]
    estimate.validate_outputs(sources, [arguments.report, arguments.scores, arguments.output])
    return name
