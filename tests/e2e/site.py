"""One test's share of the control plane: the chart installed, no nodes, and nothing registered."""

import base64
import itertools
import socket
import subprocess
import threading
from contextlib import ExitStack, contextmanager

import pytest

from tests.support import builders
from tests.support.programs import CHART, eventually
from tests.support.replica import PODFIT, Process, Replica

HOME = "podfit-system"
POLICY_PATH = f"/api/v1/namespaces/{HOME}/configmaps/podfit-policy"
DEPLOYMENT_PATH = f"/apis/apps/v1/namespaces/{HOME}/deployments/podfit"
SECRET_PATH = f"/api/v1/namespaces/{HOME}/secrets/podfit-tls"
MUTATING_PATH, VALIDATING_PATH = CONFIGURATIONS = [
    f"/apis/admissionregistration.k8s.io/v1/{kind}webhookconfigurations/podfit"
    for kind in ("mutating", "validating")
]
_numbers = itertools.count()


class Site(ExitStack):
    def __init__(self, plane, folder):
        super().__init__()
        self.plane, self.folder = plane, folder

    def __enter__(self):
        if not self.plane.call("GET", MUTATING_PATH).ok:
            self.uninstall()
            self.helm("install", "--create-namespace")
        self.set_policy({})
        self.callback(self._reset)
        self.namespace = self.new_namespace()
        return self

    def _reset(self):
        for path in CONFIGURATIONS:
            self.plane.call("PATCH", path, {"webhooks": None}, "application/merge-patch+json")
        self.plane.call("PATCH", SECRET_PATH, {"data": None}, "application/merge-patch+json")
        self.plane.delete("/api/v1/nodes")

    def helm(self, verb, *flags, **options):
        return self.plane.run("helm", verb, "podfit", CHART, "-n", HOME, *flags, **options)

    def uninstall(self):
        """The next test then gets a fresh release."""
        self.plane.run("helm", "uninstall", "podfit", "-n", HOME, check=False)

    def new_namespace(self, **labels):
        name = self.plane.create_namespace(builders.namespace(f"test-{next(_numbers)}", **labels))
        for group, plural in _WORKLOADS:
            self.callback(self.plane.delete, f"{group}/namespaces/{name}/{plural}")
        return name

    def add(self, *things):
        return [self.plane.create(thing, self.namespace) for thing in things]

    def set_policy(self, data):
        """With a mode, which the chart's pod requires; and past the policy check, valid or not."""
        label = "/metadata/labels/app.kubernetes.io~1version"
        patch = [
            {"op": "add", "path": "/data", "value": {"podfit.mode": "enforce", **data}},
            {"op": "add", "path": label, "value": "another"},
        ]
        answer = self.plane.call("PATCH", POLICY_PATH, patch, "application/json-patch+json")
        assert answer.ok, answer.message

    def kubeconfig(self, url=None, account="podfit", namespace=HOME):
        """By default, with the webhook's ServiceAccount from the chart."""
        request = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest", "spec": {}}
        path = f"/api/v1/namespaces/{namespace}/serviceaccounts/{account}/token"
        token = self.plane.call("POST", path, request).body["status"]["token"]
        return self.plane.write_kubeconfig(f"podfit-{next(_numbers)}", token, url)

    def launch(self, *flags, url="{url}", api=None, **options):
        """Under `Fail`, so that no failed call can pass for an admission."""
        common = [f"--kubeconfig={self.kubeconfig(api)}", "--failure-policy=Fail"]
        address = [f"--url={url}"] if url else []
        return self.enter_context(Replica(self.folder, *common, *address, *flags, **options))

    def serve(self, *flags, **options):
        replica = self.launch(*flags, **options).ready()
        self.wait_until_called(replica)
        return replica

    def chart_flags(self):
        (container,) = self.plane.get(DEPLOYMENT_PATH)["spec"]["template"]["spec"]["containers"]
        return container["args"][1:]

    def run_the_charts_pod(self, *, flags=(), called=True):
        """With the Deployment's own arguments, at the Service's address."""
        address = self.plane.get(f"/api/v1/namespaces/{HOME}/services/podfit")["spec"]["clusterIP"]
        try:
            socket.create_server((address, 443)).close()
        except OSError:
            pytest.skip("they must listen on port 443 of a loopback address other than 127.0.0.1")
        flags = [*self.chart_flags(), *flags, f"--kubeconfig={self.kubeconfig()}"]
        replica = self.enter_context(Replica(self.folder, *flags, host=address, port=443)).ready()
        if called:
            self.wait_until_called(replica)
        return replica

    def run_controller(self, *flags, name="podfit-controller", api=None, **options):
        """With the arguments and the ServiceAccount of its Deployment."""
        spec = self.plane.get(DEPLOYMENT_PATH.removesuffix("podfit") + name)["spec"]["template"]
        kubeconfig = self.kubeconfig(api, spec["spec"]["serviceAccountName"])
        command = [*PODFIT, *spec["spec"]["containers"][0]["args"], f"--kubeconfig={kubeconfig}"]
        return self.enter_context(Process(self.folder, *command, *flags, **options)).ready()

    def user(self, *rules):
        """The kubeconfig of someone with these rights in the test's namespace, and no others."""
        metadata, rbac = {"name": f"user-{next(_numbers)}"}, "rbac.authorization.k8s.io/v1"
        account = {"kind": "ServiceAccount", "namespace": self.namespace, **metadata}
        binding = {"roleRef": {"kind": "Role", **metadata}, "subjects": [account]}
        self.add(
            {"apiVersion": "v1", "kind": "ServiceAccount", "metadata": metadata},
            {"apiVersion": rbac, "kind": "Role", "metadata": metadata, "rules": rules},
            {"apiVersion": rbac, "kind": "RoleBinding", "metadata": metadata, **binding},
        )
        return self.kubeconfig(account=metadata["name"], namespace=self.namespace)

    def wait_until_called(self, *replicas):
        def called():
            self.dry_run(builders.pod(), "default")
            return all(
                any(each.metric("podfit_requests_total", type=kind) for each in replicas)
                for kind in ("admit", "validate")
            )

        eventually(called)

    def submit(self, thing, namespace=None):
        return self.plane.submit(thing, namespace or self.namespace)

    def dry_run(self, thing, namespace=None):
        return self.plane.submit(thing, namespace or self.namespace, dry_run=True)

    def sized(self, pod=None, namespace=None):
        answer = self.dry_run(pod or builders.pod(), namespace)
        return builders.memory_of(answer.body) if answer.ok else None

    def pods(self, namespace=None):
        return self.plane.get(f"/api/v1/namespaces/{namespace or self.namespace}/pods")["items"]

    def pod_path(self, name="pod"):
        return f"/api/v1/namespaces/{self.namespace}/pods/{name}"

    def secret(self):
        data = self.plane.get(SECRET_PATH).get("data", {})
        return {key: base64.b64decode(value) for key, value in data.items()}

    def ca_file(self):
        path = self.folder / "ca.crt"
        path.write_bytes(self.secret()["ca.crt"])
        return path

    def bundles(self):
        return {
            base64.b64decode(webhook["clientConfig"].get("caBundle", ""))
            for path in CONFIGURATIONS
            for webhook in self.plane.get(path).get("webhooks", [{"clientConfig": {}}])
        }

    def podfit(self, *arguments, kubeconfig=None):
        command = [
            *PODFIT,
            *map(str, arguments),
            f"--kubeconfig={kubeconfig or self.plane.kubeconfig}",
        ]
        return subprocess.run(command, capture_output=True, text=True, timeout=60)

    @contextmanager
    def steady_load(self, callers=2):
        """Dry-run pods until the block ends. Yields the list of their answers."""
        answers, done = [], threading.Event()

        def call():
            for _ in range(20_000):
                answers.append(self.dry_run(builders.pod()))
                if done.wait(0.02):
                    return

        threads = [threading.Thread(target=call) for _ in range(callers)]
        for thread in threads:
            thread.start()
        try:
            yield answers
        finally:
            done.set()
            for thread in threads:
                thread.join()


# Deleted in reverse, so that nothing is left to make new pods.
_WORKLOADS = [
    ("/api/v1", "pods"),
    ("/api/v1", "replicationcontrollers"),
    ("/apis/batch/v1", "jobs"),
    *(
        ("/apis/apps/v1", plural)
        for plural in ("replicasets", "statefulsets", "daemonsets", "deployments")
    ),
]
