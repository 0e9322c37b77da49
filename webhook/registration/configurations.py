"""The webhook configurations, built from the table. The chart ships them empty."""

import base64
import json
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from webhook.admission.table import (
    BIND,
    MUTATE_POD,
    MUTATE_RESIZE,
    VALIDATE_POD,
    WEBHOOKS,
    Webhook,
    WebhookRule,
)
from webhook.objects.kind import AnyKind
from webhook.objects.kinds import MUTATING
from webhook.objects.webhook_configurations import NAME, NAMESPACE_ANNOTATION

# Lists the selector terms that podfit wrote, so that an upgrade can tell them from a platform's.
OWN_TERMS_ANNOTATION = "podfit.io/selector"

CONTROLLER_ACCOUNT = "podfit-controller"

_NAME_LABEL = "kubernetes.io/metadata.name"
# Thousands of times what an answer usually takes. If podfit hangs, each call waits this long.
_TIMEOUT_SECONDS = 5
_NEEDS_SIZING = """
(has(object.metadata.annotations) && 'podfit.io/sized' in object.metadata.annotations) ||
['containers', 'initContainers'].exists(key,
  key in object.spec && object.spec[key] != null && object.spec[key].exists(each,
    !has(each.resources.limits) || !has(each.resources.limits.memory) ||
    each.resources.limits.memory == '0'))
"""

Json = dict[str, Any]


@dataclass
class Registration:
    """The operator's choices of how, and for which namespaces, the API server calls podfit."""

    namespace: str
    service: str | None = None
    url: str | None = None
    failure_policy: str = "Ignore"
    extra_terms: tuple[Json, ...] = ()
    skip_sized_pods: bool = False
    no_bind: bool = False
    own_username: str | None = None  # no flag: a replica asks the API server

    @property
    def host_names(self) -> list[str]:
        """What the serving certificate must be valid for."""
        if self.url:
            return [urlsplit(self.url).hostname or ""]
        return [f"{self.service}.{self.namespace}.svc"] if self.service else []

    def configuration(self, kind: AnyKind, ca_bundle: bytes, live: Json | None = None) -> Json:
        """The whole object. Selector terms that others added to the `live` one are kept."""
        own_terms = [
            _excluding(_NAME_LABEL, *sorted({"kube-system", self.namespace})),
            _excluding("podfit.io/mode", "off"),
            *self.extra_terms,
        ]
        home = [{"key": _NAME_LABEL, "operator": "In", "values": [self.namespace]}]
        webhooks = [
            self._entry(
                each,
                ca_bundle,
                _selector(home if each.own_namespace else own_terms, each.name, live),
            )
            for each in WEBHOOKS
            if (each.type == "admit") == (kind is MUTATING) and not (each is BIND and self.no_bind)
        ]
        annotations = {
            NAMESPACE_ANNOTATION: self.namespace,
            OWN_TERMS_ANNOTATION: json.dumps(own_terms),
        }
        return {
            "apiVersion": kind.api_version,
            "kind": kind.kind,
            "metadata": {"name": NAME, "annotations": annotations},
            "webhooks": webhooks,
        }

    def _entry(self, webhook: Webhook, ca_bundle: bytes, namespace_selector: Json) -> Json:
        entry = {
            "name": webhook.name,
            "admissionReviewVersions": ["v1"],
            "clientConfig": self._client_config(webhook.path, ca_bundle),
            "rules": [_rule(each) for each in webhook.rules],
            "namespaceSelector": namespace_selector,
            "failurePolicy": webhook.failure_policy or self.failure_policy,
            "sideEffects": webhook.side_effects,
            "timeoutSeconds": _TIMEOUT_SECONDS,
            **webhook.options,
        }
        if self.skip_sized_pods and webhook is MUTATE_POD:
            # Not the default: a webhook that was skipped is not called again either, so a sidecar
            # that a later webhook adds to such a pod would go without a limit.
            expression = " ".join(_NEEDS_SIZING.split())
            entry["matchConditions"] = [{"name": "needs-sizing", "expression": expression}]
        if webhook in (MUTATE_RESIZE, VALIDATE_POD):
            entry["matchConditions"] = [
                {"name": "not-own-resize", "expression": self._not_own_resize}
            ]
        return entry

    @property
    def _not_own_resize(self) -> str:
        """A binding saves two calls by this, and the controller works while no replica answers."""
        controller = f"system:serviceaccount:{self.namespace}:{CONTROLLER_ACCOUNT}"
        own = f"request.userInfo.username == {json.dumps(controller)}"
        if self.own_username:
            replica = f"request.userInfo.username == {json.dumps(self.own_username)}"
            own += f" || ({replica} && !has(object.spec.nodeName))"
        return f"request.operation != 'UPDATE' || !({own})"

    def _client_config(self, path: str, ca_bundle: bytes) -> Json:
        trust = {"caBundle": base64.b64encode(ca_bundle).decode()} if ca_bundle else {}
        if self.url:
            return {"url": self.url.rstrip("/") + path, **trust}
        service = {"namespace": self.namespace, "name": self.service, "path": path, "port": 443}
        return {"service": service, **trust}


def _rule(rule: WebhookRule) -> Json:
    return {
        "apiGroups": [rule.group],
        "apiVersions": [rule.version],
        "resources": [rule.resource],
        "operations": list(rule.operations),
        "scope": "Namespaced",
    }


def _excluding(key: str, *values: str) -> Json:
    return {"key": key, "operator": "NotIn", "values": list(values)}


def _selector(own_terms: list[Json], webhook: str, live: Json | None) -> Json:
    live = live or {}
    selectors = {each["name"]: each.get("namespaceSelector") for each in live.get("webhooks", ())}
    selector = selectors.get(webhook) or {}
    try:
        earlier = list(json.loads(live["metadata"]["annotations"][OWN_TERMS_ANNOTATION]))
    except (KeyError, TypeError, ValueError):
        earlier = []
    added = [t for t in selector.get("matchExpressions", ()) if t not in earlier + own_terms]
    return {**selector, "matchExpressions": own_terms + added}
