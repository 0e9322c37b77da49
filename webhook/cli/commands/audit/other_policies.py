"""Whether someone else's policy would refuse a workload's pods, once podfit sizes them."""

import re
from fractions import Fraction

from msgspec.structs import replace

from policies.quantity import parse
from webhook.cli.commands.audit.audit import Audit
from webhook.running.facts import Inspector, PodFacts
from webhook.running.trials import Trials

_NO_SETTING = (
    "No setting of podfit's limits keeps within that. Write the values yourself, or label the "
    "namespace podfit.io/policy=NO_LIMIT."
)
# These are tried after the sizes that the policy's message names.
_USUAL_CAPS = ("8Gi", "2Gi", "512Mi")


async def ask_other_policies(audit: Audit, trials: Trials) -> None:
    async def ask(facts: PodFacts, trials: Trials) -> None:
        sized = audit.inspector.as_created(facts)
        if cause := await trials.refusal(facts.wire.metadata, sized):
            remedy = await _remedy(cause, facts, audit.inspector, trials)
            changed = audit.concerns["changed"][facts.workload]
            refused = replace(changed, messages=[cause, remedy], first=(), changes={})
            audit.concerns["refusedByOthers"][facts.workload] = refused

    await trials.for_each(audit.to_try, ask)
    audit.caveats += trials.caveats


async def _remedy(cause: str, facts: PodFacts, inspector: Inspector, trials: Trials) -> str:
    """The first setting under which the API server accepts the pod."""
    named = sorted(re.findall(r"\b[1-9][0-9]{0,6}[MGT]i?\b", cause)[:3], key=parse, reverse=True)
    candidates: dict[str, dict[str, object]] = {
        **{
            f"podfit.limit.max: {size}": {"limit_max": parse(size)}
            for size in (*named, *_USUAL_CAPS)
        },
        "podfit.limit.ratio: 1": {"limit_ratio": Fraction(1)},
    }
    for setting, values in candidates.items():
        if not await trials.refusal(facts.wire.metadata, inspector.as_created(facts, **values)):
            return f"The setting `{setting}` keeps within that."
    return _NO_SETTING
