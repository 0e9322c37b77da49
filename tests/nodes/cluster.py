"""A real control plane with guests as its nodes, and podfit installed from its chart and image.

podfit runs on the guest `system`, which is tainted, so that no test's OOM kill reaches it.
"""

import itertools
import json
import re
import shutil
import subprocess
import time
from contextlib import ExitStack, suppress
from multiprocessing.pool import ThreadPool

from tests.nodes.building import IMAGE
from tests.nodes.guest import RELAY_PORT, Guest
from tests.support import builders
from tests.support.control_plane import ControlPlane
from tests.support.programs import CHART, eventually, find, run, start, stop
from tests.support.replica import PODFIT

HOME = "podfit-system"
# Emulation is slow, and slower on a busy machine. This only keeps a failure from hanging.
PATIENCE = 400
_SERVICES, _API_ADDRESS = "10.96.0.0/16", "10.96.0.1"
_SYSTEM_TAINT = {"key": "system", "effect": "NoSchedule"}
_HOST = "kubernetes.io/hostname"
_SIZES = {"system": "2G", "small": "2G", "large": "4G", "reserved": "2G"}


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder = folder
        self.installation = None
        self._guests = {}
        self._numbers = itertools.count()

    def start(self):
        run("ip", "link", "set", "lo", "up")
        flags = [
            f"--service-cluster-ip-range={_SERVICES}",
            "--kubelet-preferred-address-types=InternalIP",
        ]
        names = ("127.0.0.1", "localhost", _API_ADDRESS)
        self.plane = self.enter_context(ControlPlane(self.folder, *flags, names=names))
        self.plane.start_controllers()

    def boot(self, name, **kubelet):
        """Start the guest unless it runs already. It does not wait."""
        if name not in self._guests:
            number = len(self._guests) + 1
            guest = self._guests[name] = Guest(self.plane, number, name, _SIZES[name], **kubelet)
            self.callback(guest.stop)
            self.callback(self._save_log, guest)
        return self._guests[name]

    def node(self, name, **kubelet):
        """The guest, once its node is Ready and has memory to spare."""
        guest = self.boot(name, **kubelet)

        def ready():
            guest.check_running()
            status = self.plane.call("GET", guest.path).body["status"]
            conditions = status["conditions"] if isinstance(status, dict) else []
            return [each["type"] for each in conditions if each["status"] == "True"] == ["Ready"]

        wait(ready)
        return guest

    def _save_log(self, guest):
        with suppress(OSError, AssertionError):
            logs = guest.sh("tail -n 2000 /var/log/*.log /var/log/pods/podfit*/*/*.log; true")
            (self.folder / f"{guest.name}-programs.log").write_text(logs)

    def start_installing(self):
        """It takes minutes of one core, so tests that need no podfit run meanwhile."""
        self.boot("system", registerWithTaints=[_SYSTEM_TAINT])
        self.installation = self.enter_context(ThreadPool(1)).apply_async(self._install)

    def _install(self):
        system = self.node("system")
        self._serve_services(system)
        system.import_podfit()
        home = builders.namespace(HOME)
        home["metadata"]["labels"] = {"pod-security.kubernetes.io/enforce": "restricted"}
        self.plane.create(home)
        repository, _, tag = IMAGE.rpartition(":")
        values = {
            "image": {"repository": repository, "tag": tag, "pullPolicy": "Never"},
            "podfit": {"mode": "enforce"},
            "failurePolicy": "Fail",  # so that no failed call can pass for an admission
            # Turning it on later would cost a second start of the controller.
            "headRoom": {"enabled": True, "interval": "5s", "nodeSelector": {_HOST: "large"}},
            "nodeSelector": {_HOST: "system"},
            "tolerations": [_SYSTEM_TAINT],
        }
        (self.folder / "values.json").write_text(json.dumps(values))
        chart = _patient_chart(self.folder / "chart")
        flags = [f"--namespace={HOME}", f"--values={self.folder}/values.json"]
        self.run(
            find("helm"), "install", "podfit", chart, *flags, "--wait", f"--timeout={PATIENCE}s"
        )
        self._reach_service(system)
        wait(lambda: "podfit.io/sized" in str(self.plane.submit(builders.pod(), dry_run=True).body))

    def _serve_services(self, guest):
        """Run kube-proxy, and give the Service `kubernetes` its endpoint as this guest sees it."""
        labels = {"kubernetes.io/service-name": "kubernetes"}
        self.plane.create(
            {
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": {"name": "kubernetes", "labels": labels},
                "addressType": "IPv4",
                "endpoints": [{"addresses": [guest.host_address]}],
                "ports": [{"name": "https", "port": self.plane.port}],
            }
        )
        guest.daemon("kube-proxy --kubeconfig /etc/kubelet/kubeconfig --conntrack-max-per-core 0")

    def _reach_service(self, guest):
        """Carry the API server's connections to podfit's ClusterIP into the guest.

        There they go to that same address, so kube-proxy's rules choose the replica and its port.
        """
        address = self.plane.get(f"/api/v1/namespaces/{HOME}/services/podfit")["spec"]["clusterIP"]
        run("ip", "route", "add", "local", address, "dev", "lo")
        guest.daemon(f"socat TCP-LISTEN:{RELAY_PORT},fork,nodelay TCP:{address}:443,nodelay")
        near, far = f"TCP-LISTEN:443,bind={address},fork", f"TCP:{guest.address}:{RELAY_PORT}"
        relay = start(["socat", f"{near},nodelay", f"{far},nodelay"], self.folder / "relay.log")
        self.callback(stop, relay)

    def podfit(self, *arguments):
        return self.run(*PODFIT, *arguments)

    def run(self, *command):
        command = [*map(str, command), f"--kubeconfig={self.plane.kubeconfig}"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE + 30)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def new_namespace(self, **labels):
        name = f"test-{next(self._numbers)}"
        return self.plane.create_namespace(builders.namespace(name, **labels))


def _patient_chart(folder):
    """A copy of the chart whose probes wait 30 s for an answer.

    On a busy machine a guest can stall for longer than the chart allows. Its kubelet then restarts
    podfit, and every later test fails.
    """
    shutil.copytree(CHART, folder)
    for template in (folder / "templates").iterdir():
        text = re.sub(r"timeoutSeconds: \d+", "timeoutSeconds: 30", template.read_text())
        template.write_text(text)
    return folder


def wait(condition):
    """Like `eventually`, at a pace that leaves the CPU to the guests."""
    return eventually(lambda: condition() or time.sleep(0.5), PATIENCE)
