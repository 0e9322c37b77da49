"""The plan of `podfit fix`. Carrying it out is tested in e2e/."""

from tests.support.builders import container, namespace, node
from tests.support.command import podfit, report, write
from tests.support.stored import running, sized, using

ASKS = container("app", "1Gi")
CLUSTER = [
    node("4Gi", "small"),
    node("16Gi", "large"),
    namespace("lab", mode="audit"),
    *(
        running(f"web-{on}", ASKS, on=on, owner=("ReplicaSet", "web-7d9"))
        for on in ("small", "large")
    ),
    running("db-0", owner=("StatefulSet", "db")),
    running("cache-0", ASKS, owner=("StatefulSet", "cache")),
    running(
        "huge-0",
        container("app", "0", cpu="99")
        | {"resizePolicy": [{"resourceName": "memory", "restartPolicy": "RestartContainer"}]},
        owner=("StatefulSet", "huge"),
    ),
    running("report-x", owner=("Job", "report")),
    running("trial", ASKS, space="lab"),
    running("dns", ASKS, space="kube-system"),
    sized("fine"),
    using("cache-0", "2500Mi"),
    using("web-small", "2400Mi"),
]


def test_the_plan_says_what_it_would_resize_skip_and_restart():
    done = podfit("fix", "--snapshot", write("cluster.yaml", *CLUSTER), "--context", "my prod")

    assert done.exit_code == 0
    for line in (
        '  resize 2 pods: container "app": limit none -> 3Gi to 14744Mi',
        '  skip 1 pod (cache-0): container "app": it uses 2500Mi, over 80% of the 3Gi that it would get',
        "  kubectl '--context=my prod' rollout restart statefulset/db -n shop",
        "  Replace these pods when you can. New ones get their limits.",
        "Left out, since podfit only audits there: lab.",
        "2 pods to resize; 2 to restart; 2 skipped",
    ):
        assert line in done.stdout.splitlines()
    for words in (
        "a new pod would be rejected",
        "no working sets for 1 pod",
        "cannot be taken away",
        "A JVM",
        "need a live cluster",
    ):
        assert words in done.stdout
    assert done.stdout.count("kubectl") == 1


def test_the_same_as_json_and_for_one_namespace():
    snapshot = write("cluster.yaml", *CLUSTER)

    found = {each["name"]: each for each in report("fix", "--snapshot", snapshot)["workloads"]}

    assert list(found) == ["web", "report", "cache", "db", "huge"]
    assert found["web"]["resize"][0] == {
        "pod": "web-small",
        "containers": [{"name": "app", "limit": None, "newLimit": 3 * 2**30}],
        "outcome": "planned",
        "cause": None,
    }
    assert found["db"]["command"] == "kubectl rollout restart statefulset/db -n shop"
    assert report("fix", "--snapshot", snapshot, "-n", "lab")["workloads"] == []
    assert podfit("fix", "--snapshot", snapshot, "--apply").exit_code == 2


def test_audit_opens_with_the_same_states_and_explain_gives_the_remedy():
    snapshot = write("cluster.yaml", *CLUSTER)

    (web,) = report("explain", "web-large", "-n", "shop", "--snapshot", snapshot)["containers"]

    assert report("audit", "--snapshot", snapshot)["containers"] == {
        "limited": 1,
        "resizable": 4,
        "needs_restart": 3,
        "left_alone": 1,
    }
    assert podfit("audit", "--snapshot", snapshot).stdout.startswith(
        "1 of 9 running containers limited (11%)"
    )
    assert (web["state"], web["stateReason"]) == (
        "resizable",
        "it has no limit, and would now get 14744Mi",
    )
    assert "podfit fix --apply" in web["remedy"]
    assert web["remedy"] in web["advice"][0]
