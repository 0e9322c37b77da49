"""The command line on a live cluster, and on its snapshot."""

import json
import random

import yaml

from policies.quantity import UNIT, parse
from tests.support.builders import (
    POLICY,
    config_map,
    container,
    limit_range,
    memory_of,
    node,
    pod,
    quota,
    workload,
)
from tests.support.programs import eventually
from tests.support.random_cases import SANDBOX, random_node, random_pod


def take_snapshot(site, **options):
    done = site.podfit("snapshot", **options)
    assert done.returncode == 0, done.stderr
    (site.folder / "cluster.json").write_text(done.stdout)
    return site.folder / "cluster.json"


def write(site, things):
    (site.folder / "input.json").write_text(json.dumps({"kind": "List", "items": things}))
    return site.folder / "input.json"


def test_check_agrees_with_the_server_both_live_and_from_a_snapshot(site):
    rng = random.Random(3)
    names = [f"node-{n}" for n in range(4)]
    site.add(SANDBOX, *(random_node(rng, name) for name in names))
    site.callback(site.plane.delete, "/apis/node.k8s.io/v1/runtimeclasses/sandbox")
    site.set_policy({"podfit.limit.floor": "1Gi"})
    labels = [
        {},
        {"policy": "NODE", "request": "64Mi"},
        {"mode": "off"},
        {},
        {},
    ]
    namespaces = [site.new_namespace(**each) for each in labels]
    site.plane.create(
        limit_range("Container", namespaces[-1], default="8Gi", defaultRequest="100Mi")
    )
    site.plane.create(limit_range("Pod", namespaces[-2], max="6Gi"))
    site.serve()
    pods = [random_pod(rng, f"pod-{n}", names) for n in range(250)]
    for each in pods:
        each["metadata"]["namespace"] = rng.choice(namespaces)
    answers = [site.plane.submit(each, dry_run=True) for each in pods]
    valid = [
        (each, answer) for each, answer in zip(pods, answers, strict=True) if answer.status != 422
    ]
    file = write(site, [each for each, _ in valid])

    live = site.podfit("check", file, "-o", "json", "--no-room")
    offline = site.podfit(
        "check", file, "-o", "json", "--no-room", "--snapshot", take_snapshot(site)
    )

    assert (offline.returncode, offline.stdout, offline.stderr) == (1, live.stdout, "")
    for (written, answer), result in zip(valid, json.loads(offline.stdout)["results"], strict=True):
        assert result["allowed"] == answer.ok, (written, answer.message)
        if answer.ok:
            stored = [[v and -(-parse(v) // UNIT) for v in pair] for pair in memory_of(answer.body)]
            assert [[each["request"], each["limit"]] for each in result["containers"]] == stored
            assert [f"podfit: {each['message']}" for each in result["findings"]] == answer.warnings
    assert sum(answer.ok for _, answer in valid) > 100


def test_a_snapshot_keeps_the_evidence_and_nothing_private(site):
    env = [
        {"name": "TOKEN", "value": "private-1"},
        {"name": "CP_CONTAINER_MEMORY_RESOURCE_POLICY", "value": "node"},
    ]
    site.add(
        node("8Gi", annotations={"note": "private-2"}),
        pod(container(env=env, command=["private-3"]), annotations={"note": "private-4"}),
        quota(site.namespace, hard={"limits.memory": "1Gi"}),
    )
    site.plane.create(
        config_map({"status": "private-5"}, "cluster-autoscaler-status", "kube-system")
    )
    site.callback(
        site.plane.delete, "/api/v1/namespaces/kube-system/configmaps/cluster-autoscaler-status"
    )

    snapshot = take_snapshot(site)

    assert "private" not in snapshot.read_text()
    assert "example.invalid" not in snapshot.read_text()
    assert '"podfit.io/policy":"NODE"' in snapshot.read_text()
    checked = site.podfit(
        "check", write(site, [pod(container(request="40Gi"))]), "--snapshot", snapshot
    )
    assert "an autoscaler may add a larger node" in checked.stdout


def test_nodes_audit_and_policy_read_the_live_cluster(site):
    site.set_policy({POLICY: "node", "podfit.mode": "audit"})
    site.add(node("8Gi", resources={"pods": "500"}))
    site.add(*(pod(name=f"bare-{n}", nodeName="node-8gi") for n in range(260)))  # over a page
    site.add(workload("Deployment", pod(container(request="7500Mi"))))
    eventually(lambda: sum("nodeName" in each["spec"] for each in site.pods()) == 261)

    nodes = site.podfit("nodes", "-o", "json")
    (group,) = json.loads(nodes.stdout)["groups"]
    assert (group["ceiling"], group["bestEffortPods"]) == (7 * 2**30, 260)
    assert "workingSet" not in group
    assert nodes.stderr.count("\n") == nodes.stderr.count("metrics-server") == 1

    audit = site.podfit("audit", "-o", "json", "-n", site.namespace)
    report = json.loads(audit.stdout)
    assert audit.returncode == 1
    assert [(each["kind"], each["name"]) for each in report["rejected"]] == [("Deployment", "web")]
    assert report["sizes"][0]["added"] == 260 * 64 * 2**20

    assert (
        "no node has room for it right now"
        in site.podfit("check", write(site, [pod(container("a", "1Gi"))])).stdout
    )
    settings = json.loads(site.podfit("policy", "-o", "json").stdout)["settings"]
    assert settings[POLICY] == {"value": "NODE", "source": "ConfigMap podfit-system/podfit-policy"}


def test_with_few_rights_it_does_what_it_can_and_says_what_it_cannot(site):
    site.add(node("16Gi"))
    file = write(site, [pod()])

    no_pods = site.podfit("check", file, kubeconfig=site.kubeconfig())
    stranger = site.podfit("check", file, kubeconfig=site.plane.write_kubeconfig("stranger", "x\n"))

    assert (no_pods.returncode, "14744Mi" in no_pods.stdout) == (0, True)
    assert 'cannot list resource "pods"' in no_pods.stderr
    assert (stranger.returncode, "401" in stranger.stderr) == (2, True)


def test_it_acts_as_the_user_whom_the_kubeconfig_impersonates(site):
    config = yaml.safe_load(site.plane.kubeconfig.read_text())
    user, file = config["users"][0]["user"], site.folder / "impersonating"
    register = "register", "--url=https://127.0.0.1:1", f"--tls-ca={site.plane.ca}"

    user |= {"as": "nobody", "as-uid": "7", "as-user-extra": {"example.com/why": ["a", "b"]}}
    file.write_text(json.dumps(config))
    refused = site.podfit(*register, kubeconfig=file)
    user["as-groups"] = ["developers", "system:masters", "testers"]
    file.write_text(json.dumps(config), "utf-16")

    assert (refused.returncode, 'User "nobody" cannot' in refused.stderr) == (2, True)
    assert site.podfit("policy", kubeconfig=file).returncode == 0


def test_explain_tells_who_set_each_value_both_live_and_from_a_snapshot(site):
    site.add(node("4Gi"), node("16Gi", taints=["batch:NoSchedule"]))
    site.serve()
    site.add(pod(container("own", "1Gi", "2Gi"), container("vpa"), container("app")))
    site.add(pod(name="waiting", nodeSelector={"disk": "ssd"}))
    eventually(lambda: site.plane.get(site.pod_path())["spec"].get("nodeName"))
    raised = {"op": "add", "path": "/spec/containers/1/resources/limits/memory", "value": "1Gi"}
    site.plane.json_patch(f"{site.pod_path()}/resize", raised)
    site.add(limit_range(namespace=site.namespace, default="512Mi"), pod(name="ranged"))
    eventually(lambda: site.plane.get(site.pod_path("ranged"))["spec"].get("nodeName"))
    snapshot = take_snapshot(site)

    def explain(name):
        command = "explain", name, "-n", site.namespace, "-o", "json"
        live = site.podfit(*command).stdout
        assert live == site.podfit(*command, "--snapshot", snapshot).stdout
        return json.loads(live)

    own, vpa, app = explain("pod")["containers"]
    assert [each["limitSetBy"] for each in (own, vpa, app)] == ["spec", "resize", "podfit"]
    assert app["arithmetic"] == "3Gi ceiling of a 4Gi node - 1088Mi requested beside it = 1984Mi"
    assert explain("ranged")["containers"][0]["limitSetBy"] == "limitRange"
    assert 'ruled out by nodeSelector "disk=ssd": 2 nodes' in explain("waiting")["placement"][1]
    assert site.podfit("explain", "gone").returncode == 2


def test_explain_tells_a_tenant_what_the_pod_and_its_record_show(site):
    site.add(node("4Gi"))
    site.serve()
    site.add(pod())
    eventually(lambda: site.plane.get(site.pod_path())["spec"].get("nodeName"))
    tenant = site.user({"apiGroups": [""], "resources": ["pods"], "verbs": ["get"]})
    command = "explain", "pod", "-n", site.namespace

    done = eventually(lambda: (d := site.podfit(*command, kubeconfig=tenant)).stdout and d)
    found = json.loads(site.podfit(*command, "-o", "json", kubeconfig=tenant).stdout)

    assert done.returncode == 0
    for words in ("3Gi, set by podfit", "a node of 4Gi, by its record", "What could not be read"):
        assert words in done.stdout
    assert (found["mode"], found["messages"], "forbidden" in found["unread"]) == (None, [], True)
