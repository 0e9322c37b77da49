"""How well the limits of a pod that has a node protect that node."""

from msgspec import Struct

from policies.context import PodContext
from policies.pod import Container, Holder, Pod, limit_holders, unlimited_containers
from policies.special_cases.table import Permissions


class Exposure(Struct, frozen=True):
    """The ways in which a pod could take more memory than its node can spare."""

    unlimited: list[Container] = []
    above_ceiling: list[Holder] = []


def exposure_of(pod: Pod, context: PodContext, permissions: Permissions) -> Exposure:
    if any(match.row.isolated for match in permissions.matches):
        return Exposure()
    ceiling = context.ceiling
    return Exposure(
        unlimited=unlimited_containers(pod),
        above_ceiling=[
            each
            for each in limit_holders(pod)
            if ceiling is not None and (each.limit or 0) > ceiling
        ],
    )
