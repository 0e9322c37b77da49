"""RuntimeClasses."""

from policies.cluster import RuntimeClass
from policies.selectors import Toleration
from webhook.objects.meta import Object, Quantities, Wire, amounts


class Overhead(Wire):
    pod_fixed: Quantities | None = None


class Scheduling(Wire):
    node_selector: dict[str, str] | None = None
    tolerations: list[Toleration] | None = None


class RuntimeClassObject(Object):
    handler: str = ""
    overhead: Overhead | None = None
    scheduling: Scheduling | None = None


def read_runtime_class(runtime: RuntimeClassObject) -> RuntimeClass:
    overhead = (runtime.overhead or Overhead()).pod_fixed or {}
    amounts(overhead)  # a bad quantity is this object's fault, and not each pod's
    scheduling = runtime.scheduling or Scheduling()
    return RuntimeClass(
        overhead,
        scheduling.node_selector or {},
        scheduling.tolerations or [],
        runtime.handler.startswith("kata"),
    )
