"""The watches of DaemonSets and of cluster-autoscaler's Lease, with the chart's rights and without."""

import time

from tests.support.builders import container, daemon_set, lease, node, pod
from tests.support.programs import eventually

ROLE = "/apis/rbac.authorization.k8s.io/v1/clusterroles/podfit"
LARGE, HUGE = pod(container("app", "14Gi")), pod(container("app", "40Gi"))


def add_lease(site):
    site.add(lease(time.time(), namespace=site.namespace))
    site.callback(
        site.plane.delete, f"/apis/coordination.k8s.io/v1/namespaces/{site.namespace}/leases"
    )


def test_with_the_charts_rights_both_are_followed(site):
    site.add(node("16Gi"))
    site.serve()
    assert not site.dry_run(HUGE).ok

    site.add(daemon_set("3Gi"))
    add_lease(site)

    eventually(lambda: "they request 3Gi of its 16Gi" in str(site.dry_run(LARGE).warnings))
    eventually(lambda: "an autoscaler may add" in str(site.dry_run(HUGE).warnings))


def test_without_them_podfit_goes_on_and_raises_no_alert(site):
    def grant(rules):
        site.plane.merge(ROLE, {"rules": rules})

    rules = site.plane.get(ROLE)["rules"]
    site.callback(grant, rules)
    grant([each for each in rules if each["resources"] not in (["leases"], ["daemonsets"])])
    site.add(node("16Gi"), daemon_set("3Gi"))
    add_lease(site)

    replica = site.serve()

    assert not site.dry_run(HUGE).ok
    assert not site.dry_run(LARGE).warnings
    assert replica.metric("podfit_watch_errors_total", resource="daemonsets.apps")
    confirmed = "podfit_watch_last_confirmed_timestamp_seconds"
    assert replica.metric(confirmed, resource="nodes")
    assert f'{confirmed}{{resource="daemonsets.apps"}}' not in replica.get("/metrics").text
