"""An audit as JSON."""

from policies.pod import Pod
from webhook.cli.commands.audit.audit import Audit
from webhook.cli.commands.audit.totals import Concern, Tally
from webhook.cli.commands.audit.wording import about_quota, messages, pod_counts
from webhook.cli.output.containers import by_container, container_json, in_bytes
from webhook.cli.output.reasons import special_cases_json
from webhook.running.facts import Workload


def as_json(audit: Audit) -> object:
    counts = {"pods": audit.pods, "exempt": audit.exempt, **pod_counts(audit)}
    return {
        "containers": audit.states,
        "pods": audit.pods.total(),
        "exempt": audit.exempt.total(),
        "namespaces": [
            {"name": name, **{key: each[name] for key, each in counts.items()}}
            for name in sorted(audit.pods)
        ],
        **{
            str(concern): [_tally_json(concern, *each) for each in sorted(workloads.items())]
            for concern, workloads in audit.concerns.items()
        },
        "quotas": [
            {
                "namespace": quota.namespace,
                "name": quota.name,
                "allowed": in_bytes(quota.allowed),
                "used": in_bytes(quota.used),
                "usedByPodfit": in_bytes(quota.by_podfit),
                "message": about_quota(quota),
            }
            for quota in audit.quotas.used_up()
        ],
        "sizes": [
            {
                "size": in_bytes(total.size),
                "nodes": total.nodes,
                "free": in_bytes(total.free),
                "added": in_bytes(total.added),
                "overfullNodes": total.overfull,
            }
            for total in audit.nodes.by_size()
        ],
        "limits": audit.reach.limits,
        "limitsBeyondNode": audit.reach.beyond,
        "notes": audit.caveats,
        "addedUnscheduled": in_bytes(audit.nodes.added_unscheduled),
    }


def _tally_json(concern: Concern, owner: Workload, tally: Tally) -> object:
    report = {
        **dict(zip(("namespace", "kind", "name"), owner, strict=True)),
        "pods": tally.pods,
        "example": tally.example,
        "messages": list(messages(concern, tally)),
    }
    if tally.special_cases:
        report["specialCases"] = special_cases_json(tally.special_cases)
    if tally.first:
        report["containers"] = container_json(Pod([new for _, new in tally.first]))
        report["written"] = container_json(Pod([old for old, _ in tally.first]))
    if len(tally.changes) > len(tally.first):
        report["ranges"] = [
            {
                "name": group[0][1].name,
                "request": _range([new.request for _, new in group]),
                "limit": _range([new.limit for _, new in group]),
            }
            for group in by_container(tally.changes)
        ]
    return report


def _range(amounts: list[int | None]) -> object:
    known = [each for each in amounts if each is not None]
    return {"min": in_bytes(min(known)), "max": in_bytes(max(known))} if known else None
