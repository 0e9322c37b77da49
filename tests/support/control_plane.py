"""A real etcd, API server, scheduler and controller manager, all on loopback. No kubelet."""

import json
import os
import re
import secrets
from dataclasses import dataclass

import requests

from tests.support import pki
from tests.support.programs import eventually, find, free_port, run, start, stop

_CLUSTER_WIDE = re.compile(
    r"Node$|Namespace|RuntimeClass|NodePool|Custom|.*Configuration|Cluster|Mutating|Validating|DeviceClass|ResourceSlice"
)


@dataclass
class Answer:
    status: int
    body: dict
    warnings: list

    @property
    def ok(self):
        return self.status < 300

    @property
    def message(self):
        return self.body.get("message", "")


def path_of(thing, namespace=None):
    version, kind = thing["apiVersion"], thing["kind"]
    plural = re.sub(r"y$", "ie", re.sub(r"s$", "se", kind.lower())) + "s"
    namespace = namespace or thing["metadata"].get("namespace") or "default"
    scope = "" if _CLUSTER_WIDE.match(kind) else f"/namespaces/{namespace}"
    return f"/{'apis' if '/' in version else 'api'}/{version}{scope}/{plural}"


class ControlPlane:
    def __init__(self, folder, *api_flags, names=("127.0.0.1", "localhost")):
        self.folder = folder
        self.port = free_port()
        self.url = f"https://127.0.0.1:{self.port}"
        self.token = secrets.token_hex()
        self.cert, self.key, self.ca = pki.write_serving(folder / "pki", names=names)
        self.kubeconfig = self.write_kubeconfig("admin", self.token)
        self.session = requests.Session()
        self.session.trust_env = False
        self.session.verify = str(self.ca)
        self.session.headers["Authorization"] = f"Bearer {self.token}"
        self._api_flags = api_flags
        self._processes = {}

    def __enter__(self):
        for program in ("etcd", "kube-apiserver", "kube-scheduler", "kube-controller-manager"):
            find(program)
        self._etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        (self.folder / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        try:
            self._start(
                "etcd",
                f"--data-dir={self.folder}/etcd",
                f"--listen-client-urls={self._etcd}",
                f"--advertise-client-urls={self._etcd}",
                f"--listen-peer-urls={peer}",
                f"--initial-advertise-peer-urls={peer}",
                f"--initial-cluster=default={peer}",
                "--unsafe-no-fsync",
            )
            self.start_api_server()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        for process in reversed(self._processes.values()):
            stop(process)

    def _start(self, program, *flags):
        self._processes[program] = start([find(program), *flags], self.folder / f"{program}.log")

    def start_api_server(self):
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            f"--secure-port={self.port}",
            f"--tls-cert-file={self.cert}",
            f"--tls-private-key-file={self.key}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=127.96.0.0/16",
            "--authorization-mode=RBAC",
            f"--token-auth-file={self.folder}/tokens.csv",
            "--disable-admission-plugins=TaintNodesByCondition",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={self.cert}",
            f"--service-account-signing-key-file={self.key}",
            *self._api_flags,
        )
        eventually(lambda: self.session.get(f"{self.url}/readyz", timeout=5).ok, 90)

    def stop_api_server(self):
        stop(self._processes["kube-apiserver"])

    def start_scheduler(self, kubeconfig, qps):
        self.scheduler_port = free_port()
        configuration = {
            "apiVersion": "kubescheduler.config.k8s.io/v1",
            "kind": "KubeSchedulerConfiguration",
            "clientConnection": {"kubeconfig": str(kubeconfig), "qps": qps, "burst": 2 * qps},
            "leaderElection": {"leaderElect": False},
        }
        (self.folder / "scheduler.json").write_text(json.dumps(configuration))
        self._start(
            "kube-scheduler",
            f"--config={self.folder}/scheduler.json",
            "--bind-address=127.0.0.1",
            f"--secure-port={self.scheduler_port}",
            f"--tls-cert-file={self.cert}",
            f"--tls-private-key-file={self.key}",
            "--authorization-always-allow-paths=/metrics",
        )

    def start_controllers(self):
        self.start_scheduler(self.kubeconfig, qps=2000)
        self._start(
            "kube-controller-manager",
            f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            "--use-service-account-credentials",
            f"--root-ca-file={self.ca}",
            "--controllers=*,-node-lifecycle-controller",
            "--kube-api-qps=500",
            "--horizontal-pod-autoscaler-sync-period=500ms",
        )
        eventually(
            lambda: self.call("GET", "/api/v1/namespaces/default/serviceaccounts/default").ok, 90
        )

    def write_kubeconfig(self, name, token, url=None):
        cluster = {"server": url or self.url, "certificate-authority": str(self.ca)}
        configuration = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": name, "user": {"token": token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": name}}],
            "current-context": "test",
        }
        path = self.folder / f"{name}.kubeconfig"
        path.write_text(json.dumps(configuration))
        path.chmod(0o600)
        return path

    def call(self, method, path, body=None, content_type="application/json", headers=(), **query):
        response = self.session.request(
            method,
            self.url + path,
            data=body and json.dumps(body),
            headers={"Content-Type": content_type, **dict(headers)},
            params=query,
            timeout=60,
        )
        warnings = [
            json.loads(w.removeprefix("299 - ")) for w in response.raw.headers.getlist("Warning")
        ]
        ours = [warning for warning in warnings if warning.startswith("podfit")]
        return Answer(response.status_code, response.json(), ours)

    def submit(self, thing, namespace=None, *, dry_run=False):
        return self.call(
            "POST", path_of(thing, namespace), thing, dryRun="All" if dry_run else None
        )

    def create(self, thing, namespace=None):
        return self._must(self.submit(thing, namespace))

    def create_namespace(self, thing):
        name = self.create(thing)["metadata"]["name"]
        self.submit(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": "default"}}, name
        )
        return name

    def get(self, path, **query):
        return self._must(self.call("GET", path, **query))

    def merge(self, path, patch):
        return self._must(self.call("PATCH", path, patch, "application/merge-patch+json"))

    def json_patch(self, path, *operations):
        return self._must(self.call("PATCH", path, operations, "application/json-patch+json"))

    def delete(self, path):
        return self.call("DELETE", path, gracePeriodSeconds=0)

    def run(self, program, *arguments, **options):
        environment = {**os.environ, "KUBECONFIG": str(self.kubeconfig), "HOME": str(self.folder)}
        return run(program, *arguments, env=environment, **options)

    @staticmethod
    def _must(answer):
        assert answer.ok, answer.message
        return answer.body
