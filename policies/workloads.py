"""The workload that a pod belongs to, and whether an HPA scales that on memory.

podfit lists no workloads. It goes by names, which a controller gives to what it makes.
"""

import re

from policies.cluster import MemoryHpa, Namespace
from policies.pod import Pod

# The built-in kinds that an HPA can scale. Any other is taken to give its name to what it makes.
_SCALABLE = ("Deployment", "ReplicaSet", "StatefulSet", "ReplicationController")
# A CronJob appends the minutes since 1970. A date like 20250131 is too small to be that.
_CRON_SUFFIX = re.compile(r"(2[89]|[3-9][0-9])[0-9]{6}")


def parent_of_owner(pod: Pod) -> tuple[str | None, str] | None:
    """The kind and name of what may have made the pod's owner. The kind is None if in doubt."""
    name, _, suffix = pod.owner_name.rpartition("-")
    if pod.owner_kind == "Job" and _CRON_SUFFIX.fullmatch(suffix):
        return "CronJob", name
    if pod.owner_kind == "ReplicaSet" and suffix == pod.labels.get("pod-template-hash"):
        return "Deployment", name
    # Others that keep revisions, such as Argo's Rollouts, also add a suffix for each.
    return (None, name) if pod.owner_kind in ("ReplicaSet", "ReplicationController") else None


def workload_of(pod: Pod, pod_name: str) -> tuple[str, str]:
    """The kind and name of the workload that people know the pod by."""
    kind, name = parent_of_owner(pod) or (None, "")
    if kind:
        return kind, name
    return (pod.owner_kind, pod.owner_name) if pod.owner_kind else ("Pod", pod_name)


def memory_hpas(pod: Pod, namespace: Namespace) -> list[MemoryHpa]:
    """The HPAs that divide this pod's use of memory by its request."""
    if not namespace.memory_hpas or not pod.owner_name:
        return []
    targets = [(pod.owner_kind, pod.owner_name)]
    if (parent := parent_of_owner(pod)) and parent[0] != "CronJob":
        targets.append(("Deployment", parent[1]))
    return [
        hpa
        for kind, name in targets
        for hpa in namespace.memory_hpas.get(name, ())
        if hpa.kind == kind or hpa.kind not in _SCALABLE
    ]
