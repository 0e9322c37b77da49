"""Objects as a cluster stores them, for the commands that read running pods."""

import json
from datetime import UTC, datetime

from tests.support import builders
from tests.support.builders import container, owned_by, pod


def running(name, *containers, on="small", owner=None, space="shop", **spec):
    metadata = {"namespace": space, "labels": {"pod-template-hash": "7d9"}}
    metadata |= owned_by(*owner) if owner else {}
    return pod(*containers, name=name, nodeName=on, metadata=metadata, **spec) | {
        "status": {"phase": "Running" if on else "Pending"}
    }


def sized(name, request="64Mi", limit="3Gi", **more):
    """A pod whose one container has its request and its limit from podfit."""
    values = {"app": {"request": request, "limit": limit}}
    record = json.dumps({"v": 1, "policy": "DEFAULT", "node": None, "containers": values})
    annotations = {"podfit.io/sized": record}
    return running(name, container("app", request, limit), annotations=annotations, **more)


def killed(thing):
    ended = {"terminated": {"reason": "OOMKilled", "finishedAt": "2026-05-04T03:12:09Z"}}
    thing["status"]["containerStatuses"] = [{"name": "app", "restartCount": 3, "lastState": ended}]
    return thing


def resized(thing, manager, limit=None):
    if limit:
        thing["spec"]["containers"][0]["resources"]["limits"]["memory"] = limit
    owned = {"f:resources": {"f:limits": {"f:memory": {}}}}
    fields = {"f:spec": {"f:containers": {'k:{"name":"app"}': owned}}}
    thing["metadata"]["managedFields"] = [
        {"manager": "kubectl", "fieldsV1": {"f:spec": {"f:env": {'k:{"name":"private"}': {}}}}},
        {"manager": manager, "subresource": "resize", "fieldsV1": fields},
    ]
    return thing


def using(name, memory):
    containers = [{"name": "app", "usage": {"memory": memory}}]
    return _object("metrics.k8s.io/v1beta1", "PodMetrics", name, "shop", containers=containers)


def hpa(name="web", kind="Deployment"):
    return builders.hpa(name, kind, namespace="shop")


def pool(name, memory=None, **spec):
    """`memory` is the largest node that it may start, in GiB."""
    key = "karpenter.k8s.aws/instance-memory"
    if memory:
        spec["requirements"] = [{"key": key, "operator": "Lte", "values": [str(memory * 1024)]}]
    return _object("karpenter.sh/v1", "NodePool", name, "", spec={"template": {"spec": spec}})


def _object(api_version, kind, name, namespace, **more):
    metadata = {"name": name, "namespace": namespace}
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **more}


def scheduled(thing, at):
    """`at` is in seconds since 1970."""
    time = datetime.fromtimestamp(at, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return with_condition(thing, "PodScheduled", lastTransitionTime=time)


def with_condition(thing, type, **more):
    thing["status"].setdefault("conditions", []).append({"type": type, "status": "True", **more})
    return thing


def started(thing, *, by_a_kubelet_that_resizes=True):
    status = {"name": "app", "state": {"running": {}}}
    if by_a_kubelet_that_resizes:
        status["resources"] = {}
    thing["status"]["containerStatuses"] = [status]
    return thing
