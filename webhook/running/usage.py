"""The working sets of each pod's containers, for a command that goes through many pods."""

from webhook.cache.reader import ClusterReader
from webhook.objects.kinds import POD_USAGE
from webhook.objects.meta import Metadata
from webhook.objects.pod_metrics import read_pod_usage


class WorkingSets:
    """metrics.k8s.io sends a list in one piece, which is huge for a whole cluster.

    Pods arrive sorted by namespace, so only the current namespace's figures are fetched and held.
    """

    def __init__(self, reader: ClusterReader) -> None:
        self._reader = reader
        self._namespace: str | None = None
        self._by_pod: dict[str, dict[str, int]] = {}

    async def of(self, pod: Metadata) -> dict[str, int]:
        if pod.namespace != self._namespace:
            self._namespace, found = pod.namespace, self._reader.objects(POD_USAGE, pod.namespace)
            self._by_pod = {each.metadata.name: read_pod_usage(each) async for each in found}
        return self._by_pod.get(pod.name, {})
