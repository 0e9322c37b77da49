"""Kubernetes objects in a line each."""

from datetime import UTC, datetime

POLICY = "launch.container.memory.resource.policy"
REQUEST = "launch.container.memory.resource.request"
NO_RESERVES = {
    f"cluster.node.{reserve}.mem.{key}": "0"
    for reserve in ("kube", "system", "extra")
    for key in ("ratio", "min.mib")
}


def node(memory="16Gi", name=None, *, cpu="8", allocatable=None, labels=None, taints=(), **more):
    resources = {"memory": memory, "cpu": cpu, "pods": "110", **more.pop("resources", {})}
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {
            "name": name or f"node-{memory.lower()}",
            "labels": labels or {},
            "annotations": more.pop("annotations", {}),
        },
        "spec": {"taints": [taint(each) for each in taints], **more.pop("spec", {})},
        "status": {
            "capacity": resources,
            "allocatable": {**resources, "memory": allocatable or memory},
            **more,
        },
    }


def taint(text):
    """From kubectl's key=value:Effect."""
    pair, effect = text.split(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}


def container(name="app", request=None, limit=None, *, cpu=None, requests=(), limits=(), **more):
    resources = {
        "requests": _given(memory=request, cpu=cpu) | dict(requests),
        "limits": _given(memory=limit) | dict(limits),
    }
    resources = {key: value for key, value in resources.items() if value}
    return {"name": name, "image": "example.invalid/app:1", "resources": resources, **more}


def sidecar(name="proxy", *values, **more):
    return container(name, *values, restartPolicy="Always", **more)


def pod(*containers, name="pod", init=None, annotations=None, metadata=(), **spec):
    return {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": _given(name=name, annotations=annotations) | dict(metadata),
        "spec": _given(containers=list(containers) or [container()], initContainers=init) | spec,
    }


def workload(kind, template, name="web", **spec):
    labels = {"app": name}
    metadata = {"labels": labels, "annotations": template["metadata"].get("annotations", {})}
    spec["template"] = {"metadata": metadata, "spec": dict(template["spec"])}
    group = "apps/v1"
    if kind in ("Job", "CronJob"):
        group, spec["template"]["spec"]["restartPolicy"] = "batch/v1", "Never"
    elif kind == "ReplicationController":
        group = "v1"
    else:
        spec["selector"] = {"matchLabels": labels}
    if kind == "CronJob":
        spec = {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": spec}}
    return {"apiVersion": group, "kind": kind, "metadata": {"name": name}, "spec": spec}


def affinity(*terms):
    """Each term is a list of (key, operator, *values), or a whole term."""
    terms = [
        term
        if isinstance(term, dict)
        else {"matchExpressions": [{"key": k, "operator": op, "values": v} for k, op, *v in term]}
        for term in terms
    ]
    return {
        "nodeAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": terms}
        }
    }


def on_node(name, operator="In"):
    return {"matchFields": [{"key": "metadata.name", "operator": operator, "values": [name]}]}


def owned_by(kind, name="owner"):
    owner = {"apiVersion": "apps/v1", "kind": kind, "name": name, "uid": "1", "controller": True}
    return {"ownerReferences": [owner]}


def namespace(name="shop", **labels):
    labels = {f"podfit.io/{key}": value for key, value in labels.items()}
    return {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name, "labels": labels}}


def limit_range(type="Container", namespace="shop", **memory):
    item = {"type": type, **{key: {"memory": value} for key, value in memory.items()}}
    return _object("v1", "LimitRange", "limits", namespace, spec={"limits": [item]})


def quota(namespace="shop", **spec):
    return _object("v1", "ResourceQuota", "quota", namespace, spec=spec)


def runtime_class(name="sandbox", handler="runc", **more):
    return _object("node.k8s.io/v1", "RuntimeClass", name, None, handler=handler, **more)


def config_map(data, name="podfit-policy", namespace="podfit-system"):
    return _object("v1", "ConfigMap", name, namespace, data=data)


def node_pool(name="default", *, requirements=(), labels=None, taints=(), **more):
    """Each requirement is (key, operator, *values)."""
    spec = {
        "requirements": [{"key": k, "operator": op, "values": v} for k, op, *v in requirements],
        "taints": [taint(each) for each in taints],
    }
    template = {"metadata": _given(labels=labels), "spec": spec}
    return _object(
        "karpenter.sh/v1", "NodePool", name, None, spec=_given(template=template, **more)
    )


def lease(renewed=None, name="cluster-autoscaler", namespace="kube-system"):
    """`renewed` is in seconds since 1970."""
    time = renewed and datetime.fromtimestamp(renewed, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")
    return _object("coordination.k8s.io/v1", "Lease", name, namespace, spec=_given(renewTime=time))


def daemon_set(request, name="agent", *, cpu=None, **spec):
    env = [{"name": "TOKEN", "value": "private"}]
    return workload("DaemonSet", pod(container(name, request, cpu=cpu, env=env), **spec), name)


def hpa(name="web", kind="Deployment", *, resource="memory", type="Utilization", namespace=None):
    value = {"averageUtilization": 80} if type == "Utilization" else {"averageValue": "1Gi"}
    metric = {"type": "Resource", "resource": {"name": resource, "target": {"type": type, **value}}}
    target = {"apiVersion": "apps/v1", "kind": kind, "name": name}
    spec = {"scaleTargetRef": target, "maxReplicas": 8, "metrics": [metric]}
    return _object("autoscaling/v2", "HorizontalPodAutoscaler", name, namespace, spec=spec)


def binding(name, node_name, uid=None):
    target = {"kind": "Node", "name": node_name}
    return {
        "apiVersion": "v1",
        "kind": "Binding",
        "metadata": _given(name=name, uid=uid),
        "target": target,
    }


def review(thing, *, old=None, namespace="shop", username="alice", **request):
    group, _, version = thing["apiVersion"].rpartition("/")
    request = {
        "uid": "4fa05432-9051-492c-a492-eb6e7cfdfef7",
        "kind": {"group": group, "version": version, "kind": thing["kind"]},
        "namespace": namespace,
        "operation": "UPDATE" if old else "CREATE",
        "userInfo": {"username": username},
        "object": thing,
        "oldObject": old,
        **request,
    }
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def containers_of(pod):
    return (pod["spec"].get("initContainers") or []) + pod["spec"]["containers"]


def memory_of(pod):
    """Each container's (request, limit), init containers first."""
    return [
        tuple(each["resources"].get(part, {}).get("memory") for part in ("requests", "limits"))
        for each in containers_of(pod)
    ]


def _object(api_version, kind, name, namespace, **more):
    metadata = _given(name=name, namespace=namespace)
    return {"apiVersion": api_version, "kind": kind, "metadata": metadata, **more}


def _given(**values):
    return {key: value for key, value in values.items() if value is not None}
