"""What each way of doing the job adds to a pod create on a real API server."""

import random
import time
from statistics import median, quantiles

from tests.bench.inputs import TYPICAL, pod_spec, realistic_node
from tests.bench.measuring import table
from tests.support.builders import memory_of, namespace, pod
from tests.support.control_plane import ControlPlane
from tests.support.programs import eventually
from webhook.objects.kinds import MUTATING, VALIDATING
from webhook.registration.configurations import Registration

_CEL = (
    "--feature-gates=MutatingAdmissionPolicy=true",
    "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
)
_INJECT = """Object{spec: Object.spec{containers:
  object.spec.containers.map(c, Object.spec.containers{
  name: c.name, resources: Object.spec.containers.resources{
    requests: {"memory": c.resources.?requests.?memory.orValue("64Mi")},
    limits: {"memory": c.resources.?limits.?memory.orValue("14744Mi")}}})}}"""
_SIDES = {
    "none": "no webhook",
    "cel": "MutatingAdmissionPolicy (injects only)",
    "podfit": "podfit (two calls)",
    "opa": "OPA, minimal policy (two calls)",
}


def _only(name):
    return {"matchLabels": {"kubernetes.io/metadata.name": name}}


def _register(plane, name, url, ca):
    for kind in (MUTATING, VALIDATING):
        configuration = Registration("unused", url=url, failure_policy="Fail").configuration(
            kind, ca.read_bytes()
        )
        configuration["metadata"] = {"name": name}
        configuration["webhooks"] = [
            configuration["webhooks"][0] | {"namespaceSelector": _only(name)}
        ]
        plane.create(configuration)


def _install_cel(plane):
    rule = {
        "apiGroups": [""],
        "apiVersions": ["v1"],
        "resources": ["pods"],
        "operations": ["CREATE"],
    }
    policy = {
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": _only("cel")},
        "reinvocationPolicy": "Never",
        "mutations": [
            {"patchType": "ApplyConfiguration", "applyConfiguration": {"expression": _INJECT}}
        ],
    }
    for kind, spec in (("Policy", policy), ("PolicyBinding", {"policyName": "cel"})):
        header = {"apiVersion": "admissionregistration.k8s.io/v1beta1", "metadata": {"name": "cel"}}
        plane.create({**header, "kind": f"MutatingAdmission{kind}", "spec": spec})


def through_the_api_server(servers, folder):
    rng = random.Random(0)

    def new_pod():
        return pod(name=None, metadata={"generateName": "pod-"}) | {
            "spec": pod_spec(rng, **TYPICAL)
        }

    with ControlPlane(folder, *_CEL) as plane:
        for name in _SIDES:
            plane.create_namespace(namespace(name))
        for number in range(10):
            plane.create(realistic_node(number))
        podfit = servers.replica(f"--kubeconfig={plane.kubeconfig}", "--no-register")
        _register(plane, "podfit", podfit.url, servers.ca)
        _register(plane, "opa", servers.opa("minimal").url, servers.ca)
        _install_cel(plane)
        for name in _SIDES.keys() - {"none"}:
            eventually(
                lambda name=name: all(
                    limit for _, limit in memory_of(plane.create(new_pod(), name))
                )
            )

        times = {name: [] for name in _SIDES}
        for _ in range(1000):
            thing = new_pod()
            for name in rng.sample(list(_SIDES), len(_SIDES)):
                began = time.perf_counter()
                plane.create(thing, name)
                times[name].append((time.perf_counter() - began) * 1000)
    base = median(times["none"])
    table(
        ("pod create", "median ms", "added ms", "p99 ms"),
        *(
            (
                _SIDES[name],
                f"{median(ms):.2f}",
                f"{median(ms) - base:.2f}",
                f"{quantiles(ms, n=100)[-1]:.1f}",
            )
            for name, ms in times.items()
        ),
    )
