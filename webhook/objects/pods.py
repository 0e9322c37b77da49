"""Pods, and the workloads that hold a template for one."""

import re

import msgspec
from msgspec import Raw, field

from policies.pod import POLICY_ENV, Container, Pod, PodLevel, Role, Term, Toleration, peak
from policies.quantity import AMOUNTS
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
_NONE: Quantities = {}
_MEMORY_AND_CPU = {"memory", "cpu"}
_mentions_policy = re.compile(POLICY_ENV.encode()).search


class Resources(Wire):
    requests: Quantities | None = None
    limits: Quantities | None = None


class EnvVar(Wire):
    name: str = ""
    value: str | None = None


class ContainerSpec(Wire):
    name: str = ""
    resources: Resources | None = None
    restart_policy: str = ""
    env: Raw = NO_ENV  # long, secret and nearly always of no interest, so left undecoded


class NodeSelector(Wire):
    node_selector_terms: list[Term] | None = None


class NodeAffinity(Wire):
    required: NodeSelector | None = field(
        default=None, name="requiredDuringSchedulingIgnoredDuringExecution"
    )


class Affinity(Wire):
    node_affinity: NodeAffinity | None = None


class Gate(Wire):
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
    scheduling_gates: list[Gate] | None = None
    scheduler_name: str = ""
    template: "PodObject | None" = None
    job_template: "PodObject | None" = None


class Owner(Wire):
    kind: str = ""
    name: str = ""
    controller: bool | None = None


class PodLabels(Wire):
    template_hash: str = field(default="", name="pod-template-hash")


class PodMetadata(Metadata):
    generate_name: str = ""
    labels: PodLabels | None = None
    annotations: dict[str, str] | None = None
    owner_references: list[Owner] | None = None

    @property
    def controller(self) -> Owner | None:
        for owner in self.owner_references or ():
            if owner.controller:
                return owner
        return None


class PodStatus(Wire):
    phase: str = ""


class PodObject(Object):
    metadata: PodMetadata = field(default_factory=PodMetadata)
    spec: Spec = field(default_factory=Spec)
    status: PodStatus | None = None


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
    spec = pod.spec
    containers: list[Container] = []
    others: dict[str, dict[int, int]] = {}  # resource -> position of a container -> its request
    env_policy = None
    init_count = len(spec.init_containers or ())
    for position, each in enumerate((*(spec.init_containers or ()), *(spec.containers or ()))):
        role: Role = "app"
        if position < init_count:
            role = "sidecar" if each.restart_policy == "Always" else "init"
        if each.env and env_policy is None and _mentions_policy(each.env):
            env_policy = _env_policy(each.env)

        resources = each.resources
        if not resources or not (resources.requests or resources.limits):
            containers.append(Container(each.name, role))
            continue
        limits = resources.limits or _NONE
        # The API server copies a limit to a missing request.
        requests = limits | resources.requests if resources.requests else limits
        containers.append(
            Container(
                each.name,
                role,
                AMOUNTS[requests["memory"]] if "memory" in requests else None,
                AMOUNTS[limits["memory"]] if "memory" in limits else None,
                AMOUNTS[requests["cpu"]] if "cpu" in requests else 0,
                AMOUNTS[limits["cpu"]] if "cpu" in limits else 0,
            )
        )
        if not _MEMORY_AND_CPU.issuperset(requests):
            for name in requests.keys() - _MEMORY_AND_CPU:
                others.setdefault(name, {})[position] = AMOUNTS[requests[name]]

    demand = {"cpu": peak(containers, [container.cpu for container in containers])}
    for name, requested in others.items():
        demand[name] = peak([containers[at] for at in requested], list(requested.values()))
    pod_level = None
    if spec.resources and (spec.resources.requests or spec.resources.limits):
        pod_level = _read_pod_level(spec.resources, containers, demand)
    overhead = 0
    if spec.overhead:
        extra = amounts(spec.overhead)
        overhead = extra.pop("memory", 0)
        demand |= {name: demand.get(name, 0) + amount for name, amount in extra.items()}

    required = (
        spec.affinity and spec.affinity.node_affinity and spec.affinity.node_affinity.required
    )
    owner = pod.metadata.controller
    return Pod(
        containers,
        demand.pop("cpu"),
        {name: amount for name, amount in demand.items() if amount} if demand else demand,
        overhead,
        pod_level,
        spec.node_name,
        spec.node_selector or {},
        required.node_selector_terms or () if required else None,
        spec.tolerations or (),
        bool(spec.scheduling_gates),
        spec.scheduler_name,
        pod.metadata.annotations or {},
        env_policy,
        owner.kind if owner else "",
    )


def _read_pod_level(
    resources: Resources, containers: list[Container], demand: dict[str, int]
) -> PodLevel:
    """Return the pod-level memory, and put the other pod-level requests into `demand`."""
    requests, limits = amounts(resources.requests), amounts(resources.limits)
    if limits:
        # With any limit, a missing request becomes the containers' total, or else the limit.
        totals = {"cpu": demand["cpu"]} if demand["cpu"] else {}
        if any(container.request is not None for container in containers):
            totals["memory"] = peak(containers, [container.request for container in containers])
        requests = limits | totals | requests
    level = PodLevel(requests.pop("memory", None), limits.get("memory"))
    demand |= requests
    return level


def _env_policy(env: Raw) -> str | None:
    variables = msgspec.json.decode(env, type=list[EnvVar])
    return {variable.name: variable.value for variable in variables}.get(POLICY_ENV)
