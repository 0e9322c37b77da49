"""Random nodes and pods, drawn from few enough values that they often just fit, or just do not."""

from tests.support.builders import affinity, container, node, on_node, pod, runtime_class, sidecar

SANDBOX = runtime_class(overhead={"podFixed": {"memory": "256Mi", "cpu": "250m"}})
GPU = "example.com/gpu"
_LABELS = {"pool": ["a", "b", ""], "tier": ["1", "007", "10", "1_0", "x"], "disk": ["ssd"]}
_EFFECTS = ["NoSchedule", "NoExecute", "PreferNoSchedule"]
_MEMORY = ["0", "64Mi", "0.3Gi", "0.7Gi", "500M", "1Gi", "1025Mi", "2Gi", "3Gi", "4Gi", "7Gi"]
_CPU = ["0", "100m", "250m", "1", "1750m", "2", "4"]


def maybe(rng, chance, values):
    return rng.choice(values) if rng.random() < chance else None


def random_node(rng, name, **labels):
    labels |= {key: rng.choice(values) for key, values in _LABELS.items() if rng.random() < 0.7}
    taints = [
        f"{key}={rng.choice(['', 'x', 'y'])}:{rng.choice(_EFFECTS)}"
        for key in ("team", "spot")
        if rng.random() < 0.2
    ]
    offers = {GPU: ["0", "1", "2"], "ephemeral-storage": ["1Gi", "10Gi"], "hugepages-2Mi": ["4Mi"]}
    resources = {key: rng.choice(values) for key, values in offers.items() if rng.random() < 0.6}
    memory = rng.choice(["1Gi", "2Gi", "3328Mi", "4Gi", "8Gi", "16Gi"])
    cpu = rng.choice(["1", "2", "4", "8"])
    return node(memory, name, cpu=cpu, labels=labels, taints=taints, resources=resources)


def random_container(rng, name, make=container):
    request, limit = sorted(rng.sample(range(len(_MEMORY)), 2))
    limits = {GPU: maybe(rng, 0.06, ["0", "1", "2"]), "cpu": maybe(rng, 0.05, ["4"])}
    requests = {"ephemeral-storage": maybe(rng, 0.06, ["1Gi", "6Gi"])}
    cpu = maybe(rng, 0.4, _CPU)
    if cpu:
        limits["hugepages-2Mi"] = maybe(rng, 0.1, ["2Mi", "4Mi"])
    return make(
        name,
        maybe(rng, 0.5, [_MEMORY[request]]),
        maybe(rng, 0.25, [_MEMORY[limit]]),
        cpu=cpu,
        requests={key: value for key, value in requests.items() if value},
        limits={key: value for key, value in limits.items() if value},
    )


def random_pod(rng, name, node_names, **selector):
    containers = [random_container(rng, f"app-{n}") for n in range(rng.choice([1, 1, 2, 3]))]
    init = [
        random_container(rng, f"init-{n}", rng.choice([container, sidecar]))
        for n in range(rng.choice([0, 0, 1, 3]))
    ]
    if key := maybe(rng, 0.2, list(_LABELS)):
        selector[key] = rng.choice(_LABELS[key])
    spec = {
        "nodeSelector": selector,
        "tolerations": [_toleration(rng) for _ in range(rng.choice([0, 1, 2, 3]))],
    }
    if rng.random() < 0.5:
        spec["affinity"] = affinity(*(_term(rng, node_names) for _ in range(rng.choice([1, 2]))))
    if rng.random() < 0.15:
        spec["runtimeClassName"] = SANDBOX["metadata"]["name"]
    if rng.random() < 0.15:
        amount = rng.choice([{"memory": "4Gi"}, {"memory": "8Gi"}, {"cpu": "4"}])
        spec["resources"] = {rng.choice(["requests", "limits"]): amount}
    return pod(*containers, name=name, init=init, **spec)


def one_condition_pod(rng, name, **selector):
    """A pod whose place turns on a single affinity requirement, or on its tolerations alone."""
    if rng.random() < 0.3:
        return pod(
            name=name, nodeSelector=selector, tolerations=[_toleration(rng), _toleration(rng)]
        )
    anywhere = [{"operator": "Exists"}]
    return pod(
        name=name,
        nodeSelector=selector,
        tolerations=anywhere,
        affinity=affinity([_requirement(rng)]),
    )


def _toleration(rng):
    effect = rng.choice(["", "", *_EFFECTS])
    if rng.random() < 0.5:
        return {"key": rng.choice(["", "team", "spot"]), "operator": "Exists", "effect": effect}
    key, value = rng.choice(["team", "spot"]), rng.choice(["", "x", "y"])
    return {"key": key, "operator": rng.choice(["", "Equal"]), "value": value, "effect": effect}


def _term(rng, node_names):
    if rng.random() < 0.15:
        return on_node(rng.choice(node_names), rng.choice(["In", "NotIn"]))
    return [_requirement(rng) for _ in range(rng.choice([0, 1, 1, 1, 1, 2]))]


def _requirement(rng):
    operator = rng.choice(["In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"])
    if operator in ("Gt", "Lt"):
        return "tier", operator, rng.choice(["1", "7", "07", "10", "11", "1_0"])
    key = rng.choice(list(_LABELS))
    values = rng.choices(_LABELS[key], k=2) if "In" in operator else []
    return key, operator, *values
