"""A large cluster's pods as an API server sends them, with managedFields and a status."""

import json
import random

from policies.pod import HEAD_ROOM
from policies.quantity import parse
from tests.bench.inputs import POOLS, TYPICAL, managed_fields, node_name, pod_spec, realistic_node
from tests.support.builders import node, owned_by, pod
from tests.support.offline import Cluster

IN_A_WORKLOAD, IN_A_NAMESPACE = 30, 300
_SHAPES = 500
_LONG_AGO = "2020-01-01T00:00:00Z"
_CONDITIONS = (
    "PodReadyToStartContainers",
    "Initialized",
    "Ready",
    "ContainersReady",
    "PodScheduled",
)


class Pods:
    """Each is made from one of 500 shapes when it is asked for, since all would fill a gigabyte.

    At the stage "unsized" they ran before podfit came, at "created" they have their first limits
    and no node, and at "sized" they run with the limits that podfit gave them for their nodes.
    """

    def __init__(self, count, nodes, stage="sized", share_asking=0):
        self._count, self._nodes = count, nodes
        rng, sizing = random.Random(0), [_cluster_for(pool, stage) for pool in range(POOLS)]
        self._shapes = [
            _shape(rng, stage, number % POOLS, sizing, asks=number < _SHAPES * share_asking)
            for number in range(min(count, _SHAPES))
        ]

    def __len__(self):
        return self._count

    def __getitem__(self, number):
        return self.at(number, revision=0)

    def at(self, number, revision):
        return self._shapes[number % _SHAPES] % {
            b"name": name_of(number).encode(),
            b"namespace": namespace_of(number).encode(),
            b"workload": b"checkout-%d" % (number // IN_A_WORKLOAD),
            b"node": node_name(number % self._nodes).encode(),
            b"uid": b"%036d" % number,
            b"revision": b"%d" % revision,
        }


def name_of(number):
    return f"checkout-{number // IN_A_WORKLOAD}-7d9f8c6b5d-{number}"


def namespace_of(number):
    return f"team-{number // IN_A_NAMESPACE}"


def _cluster_for(pool, stage):
    """Its one node is the pool's smallest, or for a pod's first limits, larger than any."""
    like = map(realistic_node, range(pool, _SHAPES, POOLS))
    smallest = min(like, key=lambda each: parse(each["status"]["capacity"]["memory"]))
    labels = smallest["metadata"]["labels"]
    return Cluster(node("512Gi", labels=labels) if stage == "created" else smallest)


def _shape(rng, stage, pool, sizing, asks):
    labels = {
        "app.kubernetes.io/name": "%(workload)s",
        "app.kubernetes.io/instance": "%(workload)s",
        "app.kubernetes.io/managed-by": "Helm",
        "example.com/revision": "%(revision)s",
        "pod-template-hash": "7d9f8c6b5d",
    }
    written = {
        "generateName": "%(workload)s-7d9f8c6b5d-",
        "labels": labels,
        "annotations": {"checksum/config": f"{rng.getrandbits(256):064x}"},
        **owned_by("ReplicaSet", "%(workload)s-7d9f8c6b5d"),
    }
    spec = pod_spec(rng, **TYPICAL, pool=f"pool-{pool}")
    for amounts in ("requests", "limits") * asks:
        spec["containers"][0]["resources"].setdefault(amounts, {})[HEAD_ROOM] = "128Mi"
    managers = [_manager("kube-controller-manager", {"metadata": written, "spec": spec})]
    thing = pod(metadata=written) | {"spec": spec, "status": {"phase": "Pending"}}
    if stage != "unsized":
        thing = sizing[pool].mutate(thing).pod
    if stage == "sized":
        limits = {"resources": {"limits": {"memory": ""}}}
        resized = [{"name": each["name"], **limits} for each in spec["containers"]]
        managers.append(_manager("podfit", {"spec": {"containers": resized}}, subresource="resize"))
    if stage != "created":
        thing["spec"]["nodeName"] = "%(node)s"
        thing["status"] = _status(rng, thing["spec"]["containers"])
        managers.append(_manager("kubelet", {"status": thing["status"]}, subresource="status"))
    thing["metadata"] |= {
        **{key: f"%({key})s" for key in ("name", "namespace", "uid")},
        "resourceVersion": "1%(revision)s",
        "generation": 2,
        "creationTimestamp": _LONG_AGO,
        "managedFields": managers,
    }
    return json.dumps(thing, separators=(",", ":")).encode()


def _manager(name, owned, **more):
    entry = {"manager": name, "operation": "Update", "apiVersion": "v1", "time": _LONG_AGO}
    return {**entry, "fieldsType": "FieldsV1", "fieldsV1": managed_fields(owned), **more}


def _status(rng, containers):
    times = {"lastProbeTime": None, "lastTransitionTime": _LONG_AGO, "observedGeneration": 2}
    statuses = [
        {
            "name": each["name"],
            "state": {"running": {"startedAt": _LONG_AGO}},
            "lastState": {},
            "ready": True,
            "restartCount": 0,
            "image": each["image"],
            "imageID": f"example.invalid/app@sha256:{rng.getrandbits(256):064x}",
            "containerID": f"containerd://{rng.getrandbits(256):064x}",
            "started": True,
            "allocatedResources": each["resources"]["requests"],
            "resources": each["resources"],
            "volumeMounts": each["volumeMounts"],
            "user": {"linux": {"uid": 0, "gid": 0, "supplementalGroups": []}},
        }
        for each in containers
    ]
    return {
        "observedGeneration": 2,
        "phase": "Running",
        "conditions": [{"type": kind, "status": "True", **times} for kind in _CONDITIONS],
        "hostIP": "10.0.0.7",
        "hostIPs": [{"ip": "10.0.0.7"}],
        "podIP": "10.128.0.9",
        "podIPs": [{"ip": "10.128.0.9"}],
        "startTime": _LONG_AGO,
        "containerStatuses": statuses,
        "qosClass": "Burstable",
    }
