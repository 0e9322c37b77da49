"""The promises, on seeded random input, with Kubernetes itself as the judge."""

import random
from collections import Counter

from tests.support.builders import NO_RESERVES, POLICY, limit_range, node, pod, quota, review
from tests.support.programs import eventually
from tests.support.random_cases import SANDBOX, maybe, one_condition_pod, random_node, random_pod
from tests.support.stand_ins import OtherWebhook


def add_sandbox(site):
    site.add(SANDBOX)
    site.callback(site.plane.delete, "/apis/node.k8s.io/v1/runtimeclasses/sandbox")


def test_podfit_admits_without_a_warning_exactly_the_pods_that_the_scheduler_binds(site):
    rng = random.Random(1)
    add_sandbox(site)
    site.set_policy({POLICY: "NO_LIMIT", **NO_RESERVES})
    unjudged = site.new_namespace(mode="off")
    pods, nodes = {}, []
    for case in map(str, range(600)):
        names = [f"case-{case}-{n}" for n in range(rng.randint(1, 3))]
        nodes += [random_node(rng, name, case=case) for name in names]
        pods[f"case-{case}"] = random_pod(rng, f"case-{case}", names, case=case)
    # In a whole random pod one thing mostly hides the others, so these have one condition each.
    for case in map(str, range(600, 1100)):
        nodes.append(random_node(rng, f"case-{case}", case=case))
        pods[f"case-{case}"] = one_condition_pod(rng, f"case-{case}", case=case)
    site.add(*nodes)
    site.serve()

    valid = {name: each for name, each in pods.items() if site.submit(each, unjudged).ok}
    answers = {name: site.dry_run(each) for name, each in valid.items()}

    def scheduled():
        found = site.pods(unjudged)
        return all(each["status"].get("conditions") for each in found) and found

    bound = {
        each["metadata"]["name"]
        for each in eventually(scheduled, 120)
        if "nodeName" in each["spec"]
    }
    assert {name for name, answer in answers.items() if answer.ok and not answer.warnings} == bound
    outcomes = Counter((answer.status, bool(answer.warnings)) for answer in answers.values())
    assert len(valid) > 1000
    assert min(outcomes[201, False], outcomes[201, True], outcomes[403, False]) >= 80, outcomes


GOVERNORS = [
    *[lambda name: []] * 4,
    lambda name: [limit_range("Container", name, default="2Gi", defaultRequest="64Mi")],
    lambda name: [limit_range("Container", name, min="1025Mi")],
    lambda name: [limit_range("Container", name, max="8Gi")],
    lambda name: [limit_range("Pod", name, max="8Gi")],
    lambda name: [limit_range("Pod", name, min="64Mi")],
    lambda name: [limit_range("Pod", name, maxLimitRequestRatio="4")],
    lambda name: [quota(name, hard={"limits.memory": "8Gi"})],
    lambda name: [quota(name, hard={"requests.memory": "8Gi"})],
    lambda name: [quota(name, hard={"pods": "0"}, scopes=["NotBestEffort"])],
]
CHANGES = [
    *("sidecar", "sidecar=128Mi", "sidecar=3Gi", "requests=64Mi", "requests=6Gi", "requests=12Gi"),
    *("limits=256Mi", "limits=7Gi", "selector=a", "selector=b", "pod=512Mi", "pod=8Gi"),
]


def test_no_pod_that_kubernetes_accepts_fails_over_a_value_that_podfit_wrote(site):
    rng = random.Random(2)
    add_sandbox(site)
    sizes = {"2Gi": "a", "4Gi": "b", "16Gi": ""}
    site.add(*(node(size, labels={"pool": pool, "tier": "7"}) for size, pool in sizes.items()))
    site.set_policy({"podfit.limit.basis": "smallest"})
    twins = []
    for governor, policy in zip(GOVERNORS, ["NODE", "NODE_SWAP", *["DEFAULT"] * 11], strict=True):
        twins.append((site.new_namespace(policy=policy), site.new_namespace(mode="off")))
        for thing in (thing for name in twins[-1] for thing in governor(name)):
            path = f"/api/v1/namespaces/{thing['metadata']['namespace']}/resourcequotas/quota"
            site.plane.create(thing)
            if thing["kind"] == "ResourceQuota":
                eventually(lambda path=path: site.plane.get(path)["status"].get("used"))
    for turn in ("earlier", "later"):
        site.enter_context(OtherWebhook(site.plane, turn))
    replica, ca = site.serve(), site.ca_file()
    eventually(lambda: len(site.sized(pod(annotations={"later": "sidecar"}))) == 2)

    seen = Counter()
    for _ in range(1000):
        judged, unjudged = rng.choice(twins)
        written = random_pod(rng, "pod", [f"node-{size.lower()}" for size in sizes])
        if instruction := maybe(rng, 0.5, CHANGES):
            written["metadata"]["annotations"] = {rng.choice(["earlier", "later"]): instruction}
        without = site.dry_run(written, unjudged)
        if not without.ok:
            continue
        answer = site.dry_run(written, judged)
        seen["accepted without podfit"] += 1
        if answer.ok:
            patched = "podfit.io/sized" in answer.body["metadata"].get("annotations", {})
            seen["patched and changed" if instruction else "patched"] += patched
        else:
            # Only podfit may refuse it, and only if it refuses the pod that it never touched too.
            assert '"validate.podfit.io" denied' in answer.message, written
            assert not replica.ask("/validate", review(without.body, namespace=judged), ca)[
                "allowed"
            ]

    assert seen["accepted without podfit"] >= 300, seen
    assert min(seen["patched"], seen["patched and changed"]) >= 50, seen
