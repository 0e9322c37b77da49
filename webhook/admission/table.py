"""Every webhook that podfit serves. Routing, registration and metric labels all follow from it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal

from webhook.admission import advice, binding, pods, policy_check
from webhook.admission.handler import Handler
from webhook.admission.slots import DEADLINE_SECONDS
from webhook.objects.config_maps import POLICY_NAME
from webhook.objects.pods import WORKLOADS


@dataclass(frozen=True)
class WebhookRule:
    """Requests that the API server is to send."""

    group: str
    kind: str  # of the object in the review
    resource: str
    operations: tuple[str, ...] = ("CREATE",)
    version: str = "v1"


@dataclass(frozen=True, eq=False)
class Webhook:
    name: str
    type: Literal["admit", "validate"]  # as the API server's metrics call mutating and validating
    path: str
    rules: tuple[WebhookRule, ...]
    handler: Handler
    side_effects: Literal["None", "NoneOnDryRun"] = "None"
    # None leaves it to the operator. A webhook that can be done without must block nothing.
    failure_policy: Literal["Ignore"] | None = None
    # It is called for podfit's own namespace alone, which the others leave out.
    own_namespace: bool = False
    # Further fields of its entry in the webhook configuration.
    options: Mapping[str, object] = field(default_factory=dict)


_WRITES = ("CREATE", "UPDATE")
_RESIZE = WebhookRule("", "Pod", "pods/resize", ("UPDATE",))

MUTATE_POD = Webhook(
    "mutate.podfit.io",
    "admit",
    "/mutate",
    (WebhookRule("", "Pod", "pods"),),
    pods.size_pod,
    options={"reinvocationPolicy": "IfNeeded"},
)
MUTATE_RESIZE = Webhook(
    "resize.podfit.io", "admit", "/mutate", (_RESIZE,), pods.size_resize, failure_policy="Ignore"
)
VALIDATE_POD = Webhook(
    "validate.podfit.io",
    "validate",
    "/validate",
    (WebhookRule("", "Pod", "pods"), _RESIZE),
    pods.judge_pod,
)
VALIDATE_WORKLOAD = Webhook(
    "workloads.podfit.io",
    "validate",
    "/validate",
    tuple(
        WebhookRule(group, kind, f"{kind.lower()}s", _WRITES) for kind, group in WORKLOADS.items()
    ),
    pods.advise_workload,
    failure_policy="Ignore",
)
BIND = Webhook(
    "bind.podfit.io",
    "admit",
    "/bind",
    (WebhookRule("", "Binding", "pods/binding"), WebhookRule("", "Binding", "bindings")),
    binding.size_at_binding,
    side_effects="NoneOnDryRun",
    failure_policy="Ignore",
    options={"timeoutSeconds": DEADLINE_SECONDS + 1},
)
ADVISE_QUOTA = Webhook(
    "quotas.podfit.io",
    "validate",
    "/validate",
    (WebhookRule("", "ResourceQuota", "resourcequotas", _WRITES),),
    advice.advise_quota,
    failure_policy="Ignore",
)
ADVISE_HPA = Webhook(
    "autoscalers.podfit.io",
    "validate",
    "/validate",
    (
        WebhookRule(
            "autoscaling", "HorizontalPodAutoscaler", "horizontalpodautoscalers", _WRITES, "v2"
        ),
    ),
    advice.advise_hpa,
    failure_policy="Ignore",
)
CHECK_POLICY = Webhook(
    "policy.podfit.io",
    "validate",
    "/validate",
    (WebhookRule("", "ConfigMap", "configmaps", _WRITES),),
    policy_check.check_policy,
    failure_policy="Ignore",
    own_namespace=True,
    options={
        "matchConditions": [{"name": "is-policy", "expression": f"request.name == '{POLICY_NAME}'"}]
    },
)

WEBHOOKS = (
    MUTATE_POD,
    BIND,
    MUTATE_RESIZE,
    VALIDATE_POD,
    VALIDATE_WORKLOAD,
    ADVISE_QUOTA,
    ADVISE_HPA,
    CHECK_POLICY,
)
