"""Beside other controllers, podfit harms nothing: each pod is compared with one where it is off.

The HPA, LimitRanges and DRA are the real ones. For the others, a test does what their source does.
"""

import pytest

from tests.support.builders import (
    binding,
    container,
    hpa,
    limit_range,
    memory_of,
    node,
    owned_by,
    pod,
    workload,
)
from tests.support.control_plane import path_of
from tests.support.metrics_server import MetricsServer, pod_metrics
from tests.support.programs import eventually
from tests.support.stand_ins import OtherWebhook, scale

SMALL = {"size": "small"}


class Twins:
    """A namespace where podfit enforces, and one where it is off. Nodes are 16Gi and 64Gi."""

    def __init__(self, site):
        self.site, self.plane = site, site.plane
        self.on, self.off = self.both = site.namespace, site.new_namespace(mode="off")
        site.add(node("16Gi", "small", labels=SMALL), node("64Gi", "large"))
        self.replica = site.serve()

    def create(self, thing):
        return [self.plane.create(thing, namespace) for namespace in self.both]

    def path(self, namespace):
        return f"/api/v1/namespaces/{namespace}/pods/pod"

    def stored(self):
        return [self.plane.get(self.path(namespace)) for namespace in self.both]

    def bind(self):
        self.create(binding("pod", "small"))
        assert self.replica.metric("podfit_bindings_total", outcome="failed") == 0
        return self.stored()

    def resize_as_vpa_does(self, request):
        for namespace, stored in zip(self.both, self.stored(), strict=True):
            scale(resources := stored["spec"]["containers"][0]["resources"], request)
            change = {"op": "add", "path": "/spec/containers/0/resources", "value": resources}
            self.plane.json_patch(f"{self.path(namespace)}/resize", change)
        return [memory_of(each)[0] for each in self.stored()]


@pytest.fixture
def twins(site):
    return Twins(site)


def unscheduled(*containers, **more):
    return pod(*containers, schedulerName="none", **more)


def resources(pods):
    return [[each["resources"] for each in stored["spec"]["containers"]] for stored in pods]


def other_webhook(site, turn, **options):
    site.enter_context(OtherWebhook(site.plane, turn, **options))
    eventually(
        lambda: (site.sized(pod(annotations={turn: "requests=1Mi"})) or [[0]])[0][0] == "1Mi"
    )


@pytest.mark.parametrize("sidecar", ["in the template", "added after podfit"])
def test_an_hpa_does_not_divide_a_pods_use_by_its_sidecars_request(site, twins, sidecar):
    meshed = pod(container(), container("mesh", "128Mi"))
    if sidecar == "added after podfit":
        other_webhook(site, "later")
        meshed = pod(annotations={"later": "sidecar=128Mi"})

    def pods():
        return [each for namespace in twins.both for each in site.pods(namespace)]

    def verdicts():
        found = [site.plane.get(f"{path_of(hpa(), namespace)}/web") for namespace in twins.both]
        conditions = [c for each in found for c in each["status"].get("conditions", ())]
        return [c["message"] for c in conditions if c["type"] == "ScalingActive"]

    def usage():
        return [pod_metrics(each, app="300Mi", mesh="40Mi") for each in pods()]

    site.enter_context(MetricsServer(site.plane, read_pods=usage))
    twins.create(hpa())
    for namespace in twins.both:
        site.callback(site.plane.delete, path_of(hpa(), namespace))
    eventually(lambda: site.sized(pod(metadata=owned_by("ReplicaSet", "web-1")))[0][0] == "0")
    twins.create(workload("Deployment", meshed))
    eventually(lambda: len(pods()) == 2 and all("nodeName" in each["spec"] for each in pods()))
    for each in pods():
        path = f"{path_of(pod(), each['metadata']['namespace'])}/{each['metadata']['name']}/status"
        site.plane.merge(path, {"status": {"phase": "Running"}})

    eventually(lambda: sum("missing request for memory" in each for each in verdicts()) == 2)
    assert len(pods()) == 2
    assert (None, None) in memory_of(pods()[0])


@pytest.mark.parametrize(
    ("written", "target", "more"),
    [
        ("8Gi", "250Mi", {}),
        ("1Gi", "512Mi", {}),
        (None, "250Mi", {}),
        (None, "250Mi", {"nodeName": "small"}),
    ],
)
def test_a_limit_that_vpa_scaled_at_creation_is_sized_afresh(site, twins, written, target, more):
    other_webhook(site, "later")

    twins.create(
        unscheduled(container("app", written), annotations={"later": f"vpa={target}"}, **more)
    )

    on, off = twins.stored() if more else twins.bind()
    assert (memory_of(on), memory_of(off)) == ([(target, "14744Mi")], [(target, None)])


def test_when_vpa_resizes_in_place_the_request_moves_and_the_limit_stays(twins):
    twins.create(unscheduled(container("app", "256Mi"), container("other", "0", "1Gi")))
    twins.bind()

    for request in ("300Mi", "100Mi", "2Gi", "100Mi"):
        assert twins.resize_as_vpa_does(request) == [(request, "14744Mi"), (request, None)]
    assert memory_of(twins.stored()[0])[1] == ("0", "1Gi")


def test_a_limit_that_a_request_has_pushed_up_is_still_held(site, twins):
    site.set_policy({"podfit.limit.max": "1Gi"})
    eventually(lambda: site.sized() == [("64Mi", "1Gi")])
    twins.create(unscheduled(container("app", "256Mi")))
    twins.bind()

    limits = [twins.resize_as_vpa_does(each)[0][1] for each in ("2Gi", "100Mi", "200Mi", "50Mi")]

    assert limits == ["2Gi"] * 4


def test_a_single_pod_of_kueues_is_never_resized(twins):
    labels = {"kueue.x-k8s.io/queue-name": "q", "kueue.x-k8s.io/managed": "true"}
    gates = [{"name": "kueue.x-k8s.io/admission"}]
    queued = pod(container("app", "1Gi"), metadata={"labels": labels}, schedulingGates=gates)
    workloads = twins.create(queued)

    for namespace in twins.both:
        admission = {"spec": {"nodeSelector": SMALL, "schedulingGates": None}}
        twins.plane.merge(twins.path(namespace), admission)

    eventually(lambda: all("nodeName" in each["spec"] for each in twins.stored()))
    assert resources(twins.stored()) == resources(workloads)


@pytest.mark.parametrize(
    "thing",
    [
        unscheduled(
            container("app", "0", "0", cpu="1"),
            metadata={"labels": {"workloads.kubeblocks.io/managed-by": "InstanceSet"}},
        ),
        unscheduled(
            container(limits={"kubernetes.io/batch-memory": "1Gi"}),
            metadata={"labels": {"koordinator.sh/qosClass": "BE"}},
        ),
    ],
    ids=["kubeblocks", "koordinator"],
)
def test_nothing_is_written_into_a_pod_whose_controller_would_mind(twins, thing):
    twins.create(thing)

    on, off = resources(twins.bind())

    assert on == off


def test_nothing_is_written_where_openshift_derives_requests_from_limits(site, twins):
    other_webhook(site, "earlier", reinvocationPolicy="IfNeeded")
    overridden = unscheduled(
        container("app", "100Mi", cpu="100m"), annotations={"earlier": "override"}
    )
    assert site.sized(overridden) != [("100Mi", None)]
    label = {"clusterresourceoverrides.admission.autoscaling.openshift.io/enabled": "true"}
    for namespace in twins.both:
        site.plane.merge(f"/api/v1/namespaces/{namespace}", {"metadata": {"labels": label}})
    eventually(lambda: site.sized() == [(None, None)])

    twins.create(overridden)

    on, off = resources(twins.bind())
    assert on == off


def test_a_resize_does_not_bring_in_the_defaults_of_a_later_limit_range(site, twins):
    twins.create(unscheduled())
    later = limit_range(namespace=None, default="1Gi")
    later["spec"]["limits"][0]["default"] = {"cpu": "2"}
    twins.create(later)
    a_later_pod = pod(container("app", "1Gi"), name="later")
    eventually(lambda: "cpu" in resources([site.dry_run(a_later_pod).body])[0][0]["limits"])

    (on,), (off,) = resources(twins.bind())

    assert "cpu" not in on["requests"] | on["limits"]
    assert off == {}


def test_no_resize_is_tried_for_a_pod_with_a_dra_claim(twins):
    claiming = container() | {"resources": {"claims": [{"name": "gpu"}]}}
    twins.create(
        unscheduled(claiming, resourceClaims=[{"name": "gpu", "resourceClaimName": "gpu"}])
    )

    on, off = twins.bind()

    assert (memory_of(on), memory_of(off)) == ([("64Mi", "60211Mi")], [(None, None)])
    explained = twins.site.podfit("explain", "pod", "-n", twins.on).stdout
    assert "special case   dra: before 1.37" in explained
    assert "if sized now" not in explained
