"""CPU a request and p99, beside OPA and an empty handler; and with few nodes or pools, and many."""

import copy
from collections import defaultdict
from statistics import median

from policies.quantity import parse
from tests.bench import chart
from tests.bench.inputs import LARGE, POOLS, TYPICAL, reviews
from tests.bench.measuring import microseconds_a_request, paced_p99, table, write_lines
from tests.support.builders import memory_of, node_pool
from tests.support.offline import Cluster

ROUNDS = 5


def check_answers(server, asked):
    for review in asked:
        sized = server.patched(review)
        for request, limit in memory_of(sized["request"]["object"]):
            assert parse(request) <= parse(limit) > 0
        assert server.ask("/validate", sized).keys() == {"uid", "allowed"}
    huge = copy.deepcopy(asked[0])
    huge["request"]["object"]["spec"]["containers"][0]["resources"]["requests"]["memory"] = "1Ti"
    assert not server.ask("/validate", huge)["allowed"]


def check_alike(peer, asked):
    """Its values are podfit's for a 16Gi node."""
    cluster = Cluster(hypothetical=["16Gi"])
    for review in asked:
        expected = cluster.admit(review["request"]["object"]).memory
        assert memory_of(peer.patched(review)["request"]["object"]) == expected


def bodies(folder, name, podfit, asked):
    """/validate is sent what podfit's /mutate made."""
    return {
        "/mutate": write_lines(folder / f"{name}-mutate", asked),
        "/validate": write_lines(folder / f"{name}-validate", map(podfit.patched, asked)),
    }


def against_peers(servers, folder):
    opa = {f"OPA {policy}": servers.opa(policy) for policy in ("alike", "minimal")}
    sides = {"podfit": servers.podfit(10), **opa, "floor": servers.floor()}
    cpu, p99 = defaultdict(lambda: defaultdict(list)), defaultdict(lambda: defaultdict(list))
    for name, shape, pause_ms in (("typical", TYPICAL, 8), ("large", LARGE, 40)):
        asked = list(reviews(**shape))
        check_answers(sides["podfit"], asked)
        for peer in opa.values():
            check_answers(peer, asked[:50])
        check_alike(opa["OPA alike"], asked[:50])
        for path, file in bodies(folder, name, sides["podfit"], asked).items():
            row = f"{path}, {file.stat().st_size / len(asked) / 1000:.1f} kB"
            for turn in range(ROUNDS):
                for side, server in sides.items():
                    url = server.url + path
                    cpu[row][side].append(microseconds_a_request(server.process, url, file))
                    if turn < 3:
                        p99[row][side].append(paced_p99(url, file, 3, pause_ms))

    medians = {row: {side: median(runs) for side, runs in cpu[row].items()} for row in cpu}
    table(
        ("µs of CPU a request", *sides, *(f"{side} / podfit" for side in opa)),
        *(
            (
                row,
                *(f"{used[side]:.0f}" for side in sides),
                *(f"{used[side] / used['podfit']:.1f}x" for side in opa),
            )
            for row, used in medians.items()
        ),
    )
    table(
        ("p99, ms", *sides),
        *((row, *(f"{median(runs):.2f}" for runs in p99[row].values())) for row in p99),
    )
    chart.draw(medians)


def against_cluster_size(servers, folder):
    small, large = servers.podfit(10), servers.podfit(5000)
    check_answers(large, list(reviews(**TYPICAL)))
    rows = []
    for name, fresh in (("500 pods in turn", ""), ("selectors never seen", "fresh-value")):
        for path, file in bodies(
            folder, "scale", small, list(reviews(**TYPICAL, fresh=fresh))
        ).items():
            file.write_text(file.read_text().replace("fresh-value", "@FRESH@"))
            rows.append((f"{path}, {name}", *_compared((small, large), path, file)))
    table(("review", "10 nodes, µs", "5,000 nodes, µs", "ratio"), *rows)


def against_pools(servers, folder):
    """Pods that no live node can hold, so that each one is looked up among the pools."""

    def pools(number):
        bound = "karpenter.k8s.aws/instance-memory"
        return [
            node_pool(
                f"pool-{n}",
                labels={"pool": f"pool-{n % POOLS}"},
                requirements=[(bound, "Lte", str(2**20 + 1024 * n))],
                taints=[f"dedicated=pool-{n % POOLS}:NoSchedule"],
            )
            for n in range(number)
        ]

    sides = [servers.podfit(10, pools(number)) for number in (10, 200)]
    rows = []
    for name, request in (("a live node fits", "64Mi"), ("only a pool could serve it", "500Gi")):
        asked = list(reviews(**TYPICAL))
        for review in asked:
            review["request"]["object"]["spec"]["containers"][0]["resources"]["requests"][
                "memory"
            ] = request
        assert sides[1].ask("/validate", sides[1].patched(asked[0])).keys() == {"uid", "allowed"}
        for path, file in bodies(folder, "pools", sides[0], asked).items():
            rows.append((f"{path}, {name}", *_compared(sides, path, file)))
    table(("review", "10 pools, µs", "200 pools, µs", "ratio"), *rows)


def _compared(sides, path, file):
    runs = [
        [microseconds_a_request(each.process, each.url + path, file) for each in sides]
        for _ in range(ROUNDS)
    ]
    few, many = map(median, zip(*runs, strict=True))
    return f"{few:.0f}", f"{many:.0f}", f"{many / few:.2f}x"
