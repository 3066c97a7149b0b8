"""The registry of protocols. A new one is a subclass of `EstimationProtocol` in its own module, and one line here."""

from dnnate_core.protocols.base import EstimationProtocol
from dnnate_core.protocols.crossfit import CrossfitProtocol
from dnnate_core.protocols.paper.protocol import PaperProtocol
from dnnate_core.protocols.rivals import BoostingProtocol, LassoProtocol, LeastSquaresProtocol
from dnnate_core.registry import Registry

PROTOCOLS = Registry[type[EstimationProtocol]](
    "protocol",
    {
        PaperProtocol.name: PaperProtocol,
        CrossfitProtocol.name: CrossfitProtocol,
        LeastSquaresProtocol.name: LeastSquaresProtocol,
        LassoProtocol.name: LassoProtocol,
        BoostingProtocol.name: BoostingProtocol,
    },
)
# The names that pages, tables and charts display, where they differ from the protocol's own.
PROTOCOL_LABELS = {
    PaperProtocol.name: "the paper's network",
    CrossfitProtocol.name: "cross-fitted networks",
    LeastSquaresProtocol.name: "least squares",
}


def get_protocol_versions() -> dict[str, int]:
    return {name: protocol.version for name, protocol in PROTOCOLS.items()}
