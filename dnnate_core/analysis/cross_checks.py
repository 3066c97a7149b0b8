"""The choice of the protocols that cross-check an estimate."""

from typing import Any

from dnnate_core.errors import InputError
from dnnate_core.protocols.base import EstimationProtocol
from dnnate_core.protocols.rivals import BoostingProtocol, LassoProtocol, LeastSquaresProtocol
from dnnate_core.protocols.user import UserProtocol, resolve_protocols

# It takes a small fraction of the time of the networks, so every analysis includes it.
DEFAULT_PROTOCOL = LeastSquaresProtocol()
OPTIONAL_PROTOCOLS: dict[str, EstimationProtocol] = {each.name: each for each in (LassoProtocol(), BoostingProtocol())}


def parse_cross_checks(argument: Any) -> list[EstimationProtocol]:
    """Return the protocols that `cross_check=` adds to DEFAULT_PROTOCOL. It may load a user's code."""
    resolved = resolve_protocols([] if argument is None else argument)
    protocols: list[EstimationProtocol] = []
    for value in resolved if isinstance(resolved, list) else [resolved]:
        if isinstance(value, UserProtocol):
            protocols.append(value)
        elif isinstance(value, str) and value in OPTIONAL_PROTOCOLS:
            protocols.append(OPTIONAL_PROTOCOLS[value])
        elif value != DEFAULT_PROTOCOL.name:
            names = ", ".join([DEFAULT_PROTOCOL.name, *OPTIONAL_PROTOCOLS])
            raise InputError(f"cross_check must be one of {names} or MODULE:OBJECT, not {repr(value)[:60]}.")
    return list(dict.fromkeys(protocols))
