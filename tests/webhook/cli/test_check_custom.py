"""A pod spec is judged wherever it lies in an object."""

import pytest
import yaml

from tests.support.builders import container, memory_of, node, pod, workload
from tests.support.command import podfit, report, write
from tests.support.stored import hpa

NODE = "--node-memory=16Gi"
HUGE = {"containers": [container("app", "64Gi")]}


def custom(kind="Thing", **fields):
    return {"apiVersion": "example.com/v1", "kind": kind, "metadata": {"name": "web"}, **fields}


FOUND = {
    "spec.template.spec": custom("Rollout", spec={"template": {"spec": HUGE}}),
    "spec.tasks[0].template.spec": custom("Job", spec={"tasks": [{"template": {"spec": HUGE}}]}),
    "spec.workers.gpu.pod": custom(spec={"workers": {"gpu": {"pod": HUGE}}}),
    "spec": custom(spec={"containers": [{"resources": {"limits": {"memory": "64Gi"}}}]}),
    "spec.extra": custom(spec={"extra": {"initContainers": HUGE["containers"]}}),
    "template.spec": {"apiVersion": "v1", "kind": "PodTemplate", "template": {"spec": HUGE}},
    "objects[0].spec.template.spec": custom(
        "Template",
        objects=[workload("Deployment", pod(container("app", "${MEMORY}")))],
        parameters=[{"name": "MEMORY", "value": "64Gi"}],
    ),
}


@pytest.mark.parametrize(("path", "thing"), FOUND.items(), ids=FOUND)
def test_it_gives_the_path_and_the_line(path, thing):
    text = yaml.safe_dump(thing, sort_keys=False)

    (result,) = report("check", write("a.yaml", text), NODE)["results"]

    assert (result["kind"], result["path"]) == (thing["kind"], path)
    (finding,) = result["findings"]
    assert (finding["rule"], finding["severity"]) == ("fit", "error")
    assert "ontainers:" in text.splitlines()[finding["line"] - 2]
    assert f"({path}, line {result['line']})" in podfit("check", "a.yaml", NODE).stdout


def test_a_schema_a_status_and_a_list_of_names_are_no_pods():
    schema = {"openAPIV3Schema": {"properties": {"containers": {"type": "array"}}, "default": HUGE}}
    things = (
        custom("CustomResourceDefinition", spec={"versions": [{"schema": schema}]}),
        custom(status=HUGE, spec={"containers": ["app"]}, containers=[{"name": "a", "usage": "1"}]),
    )

    assert report("check", write("a.yaml", *things), NODE) == {"results": []}


def test_a_fragment_is_neither_an_error_nor_filled_in():
    added = [{"name": "proxy", "resources": {"limits": {"memory": "2Gi"}}}, {"name": "main"}]
    spec = {"resources": {"limits": {"memory": "1Gi"}}, "containers": added}
    file = write("a.yaml", custom("Prometheus", spec=spec))
    demanding = write("policy.yaml", {"podfit.missing": "reject"})

    assert podfit("check", file, NODE, "--strict").exit_code == 0
    assert podfit("check", file, NODE, "--policy", demanding).exit_code == 0
    assert yaml.safe_load(podfit("check", file, NODE, "-o", "yaml").stdout)["spec"] == spec


def test_a_placeholder_is_not_checked_but_a_mistyped_size_is_an_error():
    def check(memory):
        spec = {"containers": [container("app", memory)]}
        return podfit("check", write("a.yaml", custom(spec=spec)), NODE)

    pattern, typo = check("?*"), check("1GB")

    assert (pattern.exit_code, typo.exit_code) == (0, 2)
    assert "a.yaml:11: not checked: spec of this Thing is no plain pod spec" in pattern.stdout


def test_a_whole_spec_is_sized_like_any_other():
    rollout = custom("Rollout", spec={"template": {"spec": pod()["spec"]}})

    printed = podfit(
        "check", write("a.yaml", rollout, hpa(kind="Rollout")), NODE, "-nshop", "-oyaml"
    )

    filled, _ = yaml.safe_load_all(printed.stdout)
    assert memory_of(filled["spec"]["template"]) == [("0", "14744Mi")]


def asking(memory):
    return {"requests": {"memory": memory}}


def lone(memory):
    """By its path, a spec that states this memory outside any list of containers."""
    main, helpers = {"image": "app", "resources": asking(memory)}, [container("helper")]
    return {
        "spec.resources": {"resources": asking(memory), "containers": helpers},
        "spec.jobs[0].script.resources": {"jobs": [{"initContainers": helpers, "script": main}]},
        "spec.steps[0].computeResources": {"steps": [{"computeResources": asking(memory)}]},
        "spec.containers.app.resources": {"containers": {"app": main}},
        "spec.RESOURCES.worker": {"RESOURCES": {"worker": {"limits": {"memory": memory}}}},
    }


@pytest.mark.parametrize("path", lone(""))
def test_memory_outside_a_list_of_containers_warns_if_it_does_not_fit(path):
    file = write("a.yaml", custom(spec=lone("64Gi")[path]))

    (result,) = report("check", file, NODE)["results"]

    assert (result["path"], result["doubtful"]) == (path, True)
    assert [(each["rule"], each["severity"]) for each in result["findings"]] == [("fit", "warning")]
    shown = podfit("check", file, NODE)
    assert "\ndoubtful  Thing" in shown.stdout
    assert "1 workload: 0 admitted, 1 doubtful, 0 rejected" in shown.stdout
    assert (shown.exit_code, podfit("check", file, NODE, "--strict").exit_code) == (0, 1)


@pytest.mark.parametrize("path", lone(""))
def test_such_memory_passes_if_it_fits_and_is_not_filled_in(path):
    thing = custom(spec=lone("1Gi")[path])

    done = podfit("check", write("a.yaml", thing), NODE, "--strict", "-oyaml")

    assert (done.exit_code, yaml.safe_load(done.stdout)) == (0, thing)


@pytest.mark.parametrize("path", lone(""))
def test_helpers_are_not_admitted_while_the_main_container_is_not_checked(path):
    found = report("check", write("a.yaml", custom(spec=lone("{{inputs.size}}")[path])), NODE)

    assert (found["results"], len(found["notChecked"]), "errors" in found) == ([], 1, False)


def test_listed_containers_add_to_the_main_one_and_can_still_be_rejected():
    def verdicts(memory):
        spec = {"resources": asking("8Gi"), "containers": [container("proxy", memory)]}
        results = report("check", write("a.yaml", custom(spec=spec)), NODE)["results"]
        return [(each["allowed"], "doubtful" in each) for each in results]

    assert verdicts("8Gi") == [(True, True)]
    assert verdicts("64Gi") == [(False, False), (True, True)]


def test_bare_resources_may_use_any_node_and_need_no_limit():
    cluster = write("cluster.yaml", node("128Gi", taints=["big=yes:NoSchedule"]))
    demanding = write("policy.yaml", {"podfit.missing": "reject"})
    file = write("a.yaml", custom(spec={"resources": asking("64Gi")}))

    done = podfit("check", file, "--snapshot", cluster, "--policy", demanding, "--strict")

    assert (done.exit_code, "1 admitted" in done.stdout) == (0, True)


def test_a_pools_limits_and_a_pods_own_resources_are_no_containers():
    pool = custom("NodePool", spec={"limits": {"memory": "1Ti"}})
    whole = pod(resources=asking("8Gi"))["spec"]
    things = pool, custom(spec={"resources": [pool], "template": {"spec": whole}})

    results = report("check", write("a.yaml", *things), NODE)["results"]

    assert [each["path"] for each in results] == ["spec.template.spec"]
