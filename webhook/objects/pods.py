"""Pods, and the workloads that hold a template for one."""

from collections.abc import Sequence

import msgspec
from msgspec import Raw, field

from policies.pod import HEAD_ROOM, POLICY_ENV, Container, Pod, PodLevel, Role, peak
from policies.quantity import AMOUNTS
from policies.selectors import Term, Toleration
from webhook.objects.meta import Metadata, Object, Quantities, Wire, amounts

# Each kind of workload, with its API group.
WORKLOADS = {
    "Deployment": "apps",
    "StatefulSet": "apps",
    "DaemonSet": "apps",
    "ReplicaSet": "apps",
    "ReplicationController": "",
    "Job": "batch",
    "CronJob": "batch",
}

NO_ENV = Raw()
_POLICY_ENV = POLICY_ENV.encode()
_MEMORY_AND_CPU = {"memory", "cpu"}


class Unread(Wire):
    """Something that matters only by being there."""


class Resources(Wire):
    requests: Quantities | None = None
    limits: Quantities | None = None
    claims: list[Unread] | None = None


NO_RESOURCES = Resources()


class EnvVar(Wire):
    name: str = ""
    value: str | None = None


class ResizePolicy(Wire):
    resource_name: str = ""
    restart_policy: str = ""


class ContainerSpec(Wire):
    name: str = ""
    resources: Resources | None = None
    restart_policy: str = ""
    resize_policy: list[ResizePolicy] | None = None
    env: Raw = NO_ENV  # long, secret and nearly always of no interest, so left undecoded


class NodeSelector(Wire):
    node_selector_terms: list[Term] | None = None


class NodeAffinity(Wire):
    required: NodeSelector | None = field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(Wire):
    node_affinity: NodeAffinity | None = None
    pod_affinity: Unread | None = None
    pod_anti_affinity: Unread | None = None

    @property
    def required_terms(self) -> Sequence[Term] | None:
        required = self.node_affinity and self.node_affinity.required
        return (required.node_selector_terms or ()) if required else None


class Named(Wire):
    name: str = ""


class Spec(Wire):
    """A pod's spec, or a workload's, so that one pass decodes a review of any kind."""

    init_containers: list[ContainerSpec] | None = None
    containers: list[ContainerSpec] | None = None
    resources: Resources | None = None
    overhead: Quantities | None = None
    runtime_class_name: str = ""
    node_name: str = ""
    node_selector: dict[str, str] | None = None
    affinity: Affinity | None = None
    tolerations: list[Toleration] | None = None
    scheduling_gates: list[Named] | None = None
    scheduler_name: str = ""
    priority_class_name: str = ""
    active_deadline_seconds: int | None = None
    os: Named | None = None
    resource_claims: list[Unread] | None = None
    template: "PodObject | None" = None
    job_template: "PodObject | None" = None

    @property
    def all_containers(self) -> list[ContainerSpec]:
        return (self.init_containers or []) + (self.containers or [])


class Owner(Wire):
    kind: str = ""
    name: str = ""
    controller: bool | None = None


_NO_OWNER = Owner()


class PodMetadata(Metadata):
    generate_name: str = ""
    labels: dict[str, str] | None = None
    annotations: dict[str, str] | None = None
    owner_references: list[Owner] | None = None

    @property
    def any_name(self) -> str:
        """A pod with `generateName` may have no name yet."""
        return self.name or self.generate_name

    @property
    def controller(self) -> Owner | None:
        for owner in self.owner_references or ():
            if owner.controller:
                return owner
        return None


class PodObject(Object):
    metadata: PodMetadata = field(default_factory=PodMetadata)
    spec: Spec = field(default_factory=Spec)


def template_path(kind: str) -> tuple[str, ...]:
    """Where the pod lies inside an object of this kind."""
    if kind == "CronJob":
        return ("spec", "jobTemplate", "spec", "template")
    return () if kind == "Pod" else ("spec", "template")


def template_of(kind: str, workload: PodObject) -> PodObject:
    if kind == "CronJob":
        workload = workload.spec.job_template or PodObject()
    return workload if kind == "Pod" else workload.spec.template or PodObject()


def read_pod(pod: PodObject) -> Pod:
    """Raises QuantityError or msgspec.ValidationError where the API server would refuse the pod."""
    spec, metadata, affinity = pod.spec, pod.metadata, pod.spec.affinity
    listed = spec.all_containers
    containers, demand = _read_containers(listed, init_count=len(spec.init_containers or ()))
    pod_level = _read_pod_level(spec.resources, containers, demand) if spec.resources else None
    for name, amount in (spec.overhead or {}).items():
        demand[name] = demand.get(name, 0) + AMOUNTS[amount]
    owner = metadata.controller or _NO_OWNER
    return Pod(
        containers=containers,
        cpu=demand.pop("cpu"),
        overhead=demand.pop("memory", 0),
        head_room=demand.pop(HEAD_ROOM, 0),
        other_resources={name: amount for name, amount in demand.items() if amount},
        pod_level=pod_level,
        node_name=spec.node_name,
        node_selector=spec.node_selector or {},
        affinity=affinity.required_terms if affinity else None,
        tolerations=spec.tolerations or (),
        gated=bool(spec.scheduling_gates),
        scheduler=spec.scheduler_name,
        labels=metadata.labels or {},
        annotations=metadata.annotations or {},
        env_policy=_env_policy(listed),
        owner_kind=owner.kind,
        owner_name=owner.name,
        runtime_class=spec.runtime_class_name,
        windows=spec.os is not None and spec.os.name == "windows",
        has_claims=bool(spec.resource_claims)
        and any(c.resources and c.resources.claims for c in listed),
        priority_class=spec.priority_class_name,
        has_deadline=spec.active_deadline_seconds is not None,
        has_pod_affinity=bool(affinity and (affinity.pod_affinity or affinity.pod_anti_affinity)),
    )


def _read_containers(
    listed: list[ContainerSpec], init_count: int
) -> tuple[list[Container], dict[str, int]]:
    """The containers, and their demand for each resource but memory."""
    containers: list[Container] = []
    others: dict[str, dict[int, int]] = {}  # by resource, and then by the container's position
    for position, each in enumerate(listed):
        role: Role = "app"
        if position < init_count:
            role = "sidecar" if each.restart_policy == "Always" else "init"
        resources = each.resources or NO_RESOURCES
        limits = resources.limits or {}
        # The API server copies a limit to a missing request.
        requests = limits | (resources.requests or {})
        if not _MEMORY_AND_CPU.issuperset(requests):
            for name in sorted(requests.keys() - _MEMORY_AND_CPU):
                others.setdefault(name, {})[position] = AMOUNTS[requests[name]]
        containers.append(
            Container(
                each.name,
                role,
                request=AMOUNTS[requests["memory"]] if "memory" in requests else None,
                limit=AMOUNTS[limits["memory"]] if "memory" in limits else None,
                cpu=AMOUNTS[requests.get("cpu")],
                cpu_limit=AMOUNTS[limits.get("cpu")],
            )
        )
    demand = {"cpu": peak(containers, [each.cpu for each in containers])}
    for name, requested in others.items():
        demand[name] = peak([containers[at] for at in requested], list(requested.values()))
    return containers, demand


def _read_pod_level(
    resources: Resources, containers: list[Container], demand: dict[str, int]
) -> PodLevel | None:
    """Return the pod-level memory, and put the other pod-level requests into `demand`."""
    requests, limits = amounts(resources.requests), amounts(resources.limits)
    if not requests and not limits:
        return None
    if limits:
        # With any limit, a missing request becomes the containers' total, or else the limit.
        totals = {"cpu": demand["cpu"]} if demand["cpu"] else {}
        if any(container.request is not None for container in containers):
            totals["memory"] = peak(containers, [container.request for container in containers])
        requests = limits | totals | requests
    level = PodLevel(requests.pop("memory", None), limits.get("memory"))
    demand |= requests
    return level


def _env_policy(containers: list[ContainerSpec]) -> str | None:
    for container in containers:
        if container.env and bytes(container.env).find(_POLICY_ENV) >= 0:
            variables = msgspec.json.decode(container.env, type=list[EnvVar])
            if (
                policy := {each.name: each.value for each in variables}.get(POLICY_ENV)
            ) is not None:
                return policy
    return None
