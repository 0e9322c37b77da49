"""DaemonSets. These structs have no place for env, so none is ever held or exported."""

import msgspec
from msgspec import field
from msgspec.structs import replace

from policies.pod import Container, Pod, memory_demand
from policies.selectors import Toleration
from webhook.objects.meta import Object, Wire
from webhook.objects.pods import Affinity, PodObject, Resources, read_pod


class DaemonContainer(Wire):
    resources: Resources | None = None
    restart_policy: str = ""


class DaemonSpec(Wire):
    init_containers: list[DaemonContainer] | None = None
    containers: list[DaemonContainer] | None = None
    resources: Resources | None = None
    node_name: str = ""
    node_selector: dict[str, str] | None = None
    affinity: Affinity | None = None
    tolerations: list[Toleration] | None = None


class DaemonTemplate(Wire):
    spec: DaemonSpec = field(default_factory=DaemonSpec)


class DaemonSetSpec(Wire):
    template: DaemonTemplate = field(default_factory=DaemonTemplate)


class DaemonSetObject(Object):
    spec: DaemonSetSpec = field(default_factory=DaemonSetSpec)


def read_daemon_set(daemon_set: DaemonSetObject) -> Pod | None:
    """Its pod, cut down to the nodes that it suits and all that it requests."""
    template = msgspec.json.encode(daemon_set.spec.template)
    pod = read_pod(msgspec.json.decode(template, type=PodObject))
    total = Container("", request=memory_demand(pod))
    return replace(pod, containers=[total], pod_level=None) if total.request or pod.cpu else None
