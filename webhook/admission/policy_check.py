"""Refusing an invalid policy ConfigMap when it is written, instead of at the next restart.

An upgrade or a rollback writes the ConfigMap while the previous release still answers. One whose
label names another release may be valid for that, and so only gets a warning.
"""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor

from policies.findings import Finding
from policies.settings import KEYS, SettingsError
from webhook.admission.handler import UNTOUCHED, Answer, Dependencies
from webhook.admission.review import Review, objects_reader
from webhook.files.policy import settings_from
from webhook.objects.config_maps import POLICY_NAME, PolicyObject
from webhook.version import __version__

# The chart sets it to the release that the ConfigMap is meant for.
_VERSION_LABEL = "app.kubernetes.io/version"
# The API server refuses a ConfigMap that holds more.
_MAX_BYTES = 2**20
_MAX_PROBLEMS = 20

_read_policies = objects_reader(PolicyObject)
# A long list in YAML takes seconds to parse, and pods must not wait for that.
_parser = ThreadPoolExecutor(1)


async def check_policy(review: Review, body: bytes, deps: Dependencies) -> Answer:
    metadata = review.sent.metadata
    if (review.namespace, metadata.name) != (deps.view.cluster.own_namespace, POLICY_NAME):
        return UNTOUCHED
    policies = _read_policies(body)
    data = policies.object.data or {}
    if sum(map(len, data.values())) > _MAX_BYTES:
        return UNTOUCHED
    problems = await asyncio.get_running_loop().run_in_executor(_parser, _problems, data)

    is_ours = (metadata.labels or {}).get(_VERSION_LABEL, __version__) == __version__
    changes = policies.old_object is None or policies.old_object.data != data
    rejects = is_ours and changes
    caveat = "" if rejects else f"version {__version__} will not load this policy: "
    findings = [Finding("override", f"{caveat}{key}: {cause}", rejects) for key, cause in problems]
    return Answer(findings[:_MAX_PROBLEMS], allowed=not (rejects and findings))


def _problems(data: Mapping[str, str]) -> list[tuple[str, str]]:
    # Finding the nearest name for each of thousands of unknown keys would take minutes.
    unknown = [key for key in data if key not in KEYS][:_MAX_PROBLEMS]
    try:
        settings_from({key: data[key] for key in (*KEYS, *unknown) if key in data})
    except SettingsError as error:
        return error.problems
    return []
