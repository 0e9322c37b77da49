"""Sets of nodes give the same answers whether they are kept ready or put together on demand."""

import gc
import random
from collections import deque

import pytest

from policies.nodes.index import NodeIndex, index_nodes
from policies.nodes.node import hypothetical_node
from policies.nodes.nodeset import Groups, Ladder, Ranking, ladder_of, node_set, positions
from policies.quantity import GIB
from policies.settings import Settings


def amounts(rng, total, distinct):
    """Some are shared by many nodes, and the rest by few."""
    return [rng.choice([distinct // 2, *rng.choices(range(distinct), k=3)]) for _ in range(total)]


@pytest.mark.parametrize(
    ("total", "distinct"), [(0, 1), (1, 1), (50, 5), (3000, 200), (3000, 5000)]
)
def test_they_answer_as_a_loop_would(total, distinct):
    rng = random.Random(total)
    values = amounts(rng, total, distinct)
    ladder, ranking, groups = ladder_of(dict(enumerate(values))), Ranking(values, int), Groups()
    for position, value in enumerate(values):
        groups.add(value, position)
    deque(groups.finish(total))
    deque(ranking.build())

    for wanted in [
        -1,
        distinct // 2,
        distinct // 2 + 1,
        distinct,
        *rng.choices(range(distinct), k=50),
    ]:
        at_least = [at for at, value in enumerate(values) if value >= wanted]
        assert list(positions(ladder.at_least(wanted))) == at_least[::-1]
        assert groups.get(wanted) == node_set([at for at in at_least if values[at] == wanted])
        if some := rng.sample(range(total), min(total, 7)):
            assert ranking.top(node_set(some)) == max(values[at] for at in some)
            assert ranking.bottom(node_set(some)) == min(values[at] for at in some)


def test_a_replaced_index_is_freed_at_once_and_not_by_the_garbage_collector():
    gc.collect()
    gc.disable()
    try:
        index_nodes([hypothetical_node(GIB)], Settings())
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        assert not [each for each in gc.garbage if isinstance(each, NodeIndex | Ladder | Groups)]
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()
