"""Both webhooks in this process, called as the API server calls them."""

import base64
import copy
import json
from dataclasses import dataclass
from time import perf_counter

import jsonpatch
import msgspec
import pytest
import yaml

from policies.context import Request
from policies.decide import size_for_node
from policies.quantity import parse, spell
from tests.support.builders import containers_of, memory_of, review
from tests.support.programs import DATA
from webhook.admission.dispatch import Dispatcher
from webhook.cache.inventory import Inventory
from webhook.cache.view import View
from webhook.files.policy import settings_from
from webhook.metrics.traffic import Traffic
from webhook.objects import kinds
from webhook.objects.stored_pods import StoredPod, read_stored_pod


@dataclass
class Outcome:
    pod: dict
    patched: bool
    refusal: str | None
    warnings: list

    @property
    def memory(self):
        return memory_of(self.pod)

    @property
    def warning(self):
        return "\n".join(self.warnings)


class Admitting:
    def __init__(self, view):
        self.view, self.traffic = view, Traffic()
        self.dispatcher = Dispatcher(view, self.traffic)

    def answer(self, path, body):
        """With no cluster to call, a handler never waits, and so needs no event loop."""
        with pytest.raises(StopIteration) as finished:
            self.dispatcher.answer(path, body, perf_counter()).send(None)
        return finished.value.value

    def ask(self, path, asked):
        status, body = self.answer(path, json.dumps(asked).encode())
        assert status == 200, body
        response = json.loads(body)["response"]
        assert response["uid"] == asked["request"]["uid"]
        return response

    def mutate(self, pod, **request):
        pod = defaulted(pod)
        response = self.ask("/mutate", review(pod, **request))
        assert response["allowed"]
        patch = json.loads(base64.b64decode(response.get("patch", "W10=")))
        pod = defaulted(jsonpatch.apply_patch(pod, patch))
        return Outcome(pod, bool(patch), None, response.get("warnings", []))

    def resize(self, old, new):
        """Someone else's resize, through both webhooks."""
        sized = self.mutate(new, old=old, subResource="resize").pod
        return self.validate(sized, old=old, subResource="resize")

    def validate(self, thing, **request):
        response = self.ask("/validate", review(thing, **request))
        assert "patch" not in response
        refusal = None if response["allowed"] else response["status"]["message"]
        return Outcome(thing, False, refusal, response.get("warnings", []))

    def admit(self, pod, later=None, **request):
        """`later` is another mutating webhook, after which podfit is called again."""
        sized = self.mutate(pod, **request)
        if later:
            sized = self.mutate(later(sized.pod), **request)
        judged = self.validate(sized.pod, **request)
        warnings = list(dict.fromkeys(sized.warnings + judged.warnings))
        return Outcome(sized.pod, sized.patched, judged.refusal, warnings)


class Cluster(Admitting):
    def __init__(self, *objects, settings=None, hypothetical=(), **state):
        inventory = Inventory(kinds.DEFAULT_NAMESPACE)
        for thing in objects:
            name = thing["metadata"]["name"]
            for kind in kinds.DECISIVE:
                if kind.kind == thing["kind"] and kind.name in (None, name):
                    inventory.add(kind, msgspec.json.decode(json.dumps(thing), type=kind.wire))
        settings = settings_from(settings or {})
        self.index = inventory.index(settings, map(parse, hypothetical))
        cluster = msgspec.structs.replace(inventory.cluster(settings, self.index), **state)
        super().__init__(View(cluster, inventory[kinds.NODES]))

    def bind(self, stored, node_name, namespace="shop"):
        """Each container's (request, limit) once the pod is bound to that node."""
        request = Request(read(stored), namespace)
        return [
            tuple(None if each is None else spell(each) for each in (new.request, new.limit))
            for new in size_for_node(
                request, self.view.nodes["", node_name], self.view.cluster
            ).pod.containers
        ]


def sample(name):
    """The objects in one of the files in data/decisions."""
    things = list(yaml.safe_load_all((DATA / "decisions" / f"{name}.yaml").read_text()))
    for thing in things:
        if thing.get("kind") in ("ResourceQuota", "HorizontalPodAutoscaler"):
            thing["metadata"]["namespace"] = "shop"
        for each in containers_of(thing) if thing.get("kind") == "Pod" else ():
            each.setdefault("resources", {})
    return things


def read(pod):
    return read_stored_pod(msgspec.json.decode(json.dumps(pod), type=StoredPod))


def defaulted(pod):
    """The API server copies a limit to a missing request, before each call and after each patch."""
    pod = copy.deepcopy(pod)
    for resources in (each["resources"] for each in containers_of(pod)):
        if limits := resources.get("limits"):
            resources["requests"] = limits | resources.get("requests", {})
    return pod
