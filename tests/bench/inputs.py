"""Seeded nodes, reviews and manifests, as bulky as real ones."""

import copy
import json
import random

from tests.support.builders import affinity, container, node
from tests.support.programs import DATA

POOLS = 10
TYPICAL, LARGE = {"containers": 2, "variables": 5}, {"containers": 8, "variables": 49}
_ZONE = "topology.kubernetes.io/zone"
_SIZES = (16, 8, 32, 64, 16, 128, 8, 32, 256, 64)
_SMALL_POD = json.loads((DATA / "reviews/small-pod.json").read_text())


def realistic_node(number, *, unlike=False):
    """An `unlike` node shares its size, and four of its labels, with no other."""
    rng = random.Random(number)
    name, pool = node_name(number), number % POOLS
    size = _SIZES[pool] + 256 * number * unlike
    labels = {
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "kubernetes.io/arch": "amd64",
        "node.kubernetes.io/instance-type": f"m.{size}",
        _ZONE: f"zone-{number % 3}",
        "pool": f"pool-{pool}",
        **{f"example.com/label-{n}": f"value-{rng.randrange(4)}" for n in range(12)},
    }
    if unlike:
        labels |= {f"example.com/serial-{n}": f"{n}-{number}" for n in range(4)}
    # Like machines differ by a few pages.
    kibibytes = size * 2**20 * 97 // 100 - 4 * rng.randrange(40)
    images = [
        {
            "names": [
                f"registry.example/app-{n}@sha256:{rng.getrandbits(256):064x}",
                f"app-{n}:1.2",
            ],
            "sizeBytes": rng.randrange(10**9),
        }
        for n in range(50)
    ]
    times = dict.fromkeys(("lastHeartbeatTime", "lastTransitionTime"), "2027-01-01T00:00:00Z")
    conditions = [
        {"type": kind, "status": str(kind == "Ready"), "reason": f"Kubelet{kind}", **times}
        for kind in ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")
    ]
    return node(
        f"{kibibytes}Ki",
        name,
        cpu=str(size // 4),
        allocatable=f"{kibibytes - 700 * 1024}Ki",
        labels=labels,
        taints=[f"dedicated=pool-{pool}:NoSchedule"] * (pool >= POOLS // 2),
        resources={"ephemeral-storage": "100Gi", "hugepages-2Mi": "0"},
        images=images,
        conditions=conditions,
    )


def pod_spec(rng, containers, variables, fresh="", pool=None):
    pool = pool or f"pool-{rng.randrange(POOLS)}"
    spec = copy.deepcopy(_SMALL_POD["request"]["object"]["spec"])
    (template,) = spec["containers"]
    spec["containers"] = []
    for n in range(containers):
        request = f"{rng.randrange(32, 400)}Mi" if rng.random() < 0.5 else None
        env = [
            {"name": f"SETTING_{v}", "value": f"{rng.getrandbits(128):032x}"}
            for v in range(variables)
        ]
        spec["containers"].append(template | container(f"app-{n}", request, cpu="100m", env=env))
    spec["tolerations"].append({"key": "dedicated", "value": pool, "effect": "NoSchedule"})
    spec["nodeSelector"] = {"kubernetes.io/os": "linux"}
    if fresh or rng.random() < 0.5:
        pools = ("pool", "In", pool, f"pool-{rng.randrange(POOLS)}")
        spec["affinity"] = affinity(
            [pools, (_ZONE, "NotIn", fresh or f"zone-{rng.randrange(3, 50)}")]
        )
    else:
        spec["nodeSelector"]["pool"] = pool
    return spec


def reviews(containers, variables, fresh=""):
    """500 pods, each of which lacks its limits."""
    rng = random.Random(containers)
    for number in range(500):
        review = copy.deepcopy(_SMALL_POD)
        sent = review["request"]["object"]
        sent["metadata"]["name"] = f"pod-{number}"
        sent["spec"] = pod_spec(rng, containers, variables, fresh)
        sent["metadata"]["managedFields"][0]["fieldsV1"]["f:spec"]["f:containers"] = managed_fields(
            [
                {k: v for k, v in each.items() if k != "volumeMounts"}
                for each in sent["spec"]["containers"]
            ]
        )
        yield review


def node_name(number):
    return f"ip-10-{number // 250}-{number % 250}-7.internal"


def managed_fields(value):
    if isinstance(value, dict):
        return {".": {}, **{f"f:{key}": managed_fields(inner) for key, inner in value.items()}}
    if isinstance(value, list):
        named = (each for each in value if "name" in each)
        return {f'k:{{"name":"{each["name"]}"}}': managed_fields(each) for each in named}
    return {}
