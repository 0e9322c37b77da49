"""Pods that take memory, made of busybox alone, and one test's namespace to run them in."""

from tests.nodes.building import BUSYBOX
from tests.nodes.cluster import wait
from tests.support import builders

# dd fills its whole block before it writes any of it.
RUN_AWAY = "dd if=/dev/zero of=/dev/null bs=64G count=1 iflag=fullblock"


def holding(mebibytes, seconds="inf"):
    """Take the memory, say "held", and keep it. It fails if dd is killed before the end."""
    fill = f"dd if=/dev/zero bs={mebibytes}M count=1 iflag=fullblock"
    keep = f"head -c1 >/dev/null; echo held; sleep {seconds}"
    # When the reader leaves, dd ends by SIGPIPE, which the shell reports as 141.
    return f"set -o pipefail; {fill} | ({keep}); test $? = 141"


def shell_pod(name, script, request=None, *, limits=(), env=(), **spec):
    container = builders.container("app", request, limits=limits, env=list(env))
    container |= {"image": BUSYBOX, "command": ["sh", "-c", script]}
    # A network and a token of its own would cost each pod several seconds of emulation.
    quick = {"hostNetwork": True, "automountServiceAccountToken": False}
    return builders.pod(container, name=name, restartPolicy="Never", **quick, **spec)


def preferring(guest):
    """Only the scheduler reads this, so podfit cannot know the node before the binding."""
    preference = {"weight": 100, "preference": builders.on_node(guest.name)}
    return {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [preference]}}


class Namespace:
    def __init__(self, cluster, **labels):
        self._plane = cluster.plane
        self.name = cluster.new_namespace(**labels)
        self.path = f"/api/v1/namespaces/{self.name}/pods"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        """A second of grace keeps each pod listed until its kubelet has really stopped it."""
        self._plane.call("DELETE", self.path, gracePeriodSeconds=1)
        wait(lambda: not self.pods())

    def create(self, pod):
        return self._plane.create(pod, self.name)

    def pods(self):
        return self._plane.get(self.path)["items"]

    def pod(self, name):
        return self._plane.get(f"{self.path}/{name}")

    def log(self, name):
        answer = self._plane.session.get(f"{self._plane.url}{self.path}/{name}/log", timeout=60)
        return answer.text if answer.ok else ""

    def ended(self, name):
        wait(lambda: outcome(self.pod(name)) not in ("Pending", "Running"))
        return self.pod(name)


def outcome(pod):
    """The pod's phase or, if it has failed, the reason: OOMKilled, Evicted and so on."""
    status = pod["status"]
    if status["phase"] != "Failed":
        return status["phase"]
    return status.get("reason") or status["containerStatuses"][0]["state"]["terminated"]["reason"]
