"""Applies and removes services, and puts orchd's plan into words."""

import errno
import json
from typing import Any, Dict, List, NamedTuple, Sequence

from ceph.deployment.service_spec import ServiceSpec

from . import services, specs
from .client import Client
from .errors import Error, unsupported


class Outcome(NamedTuple):
    lines: List[str]
    # The steps of orchd's plan, as the API has them.
    steps: List[Dict[str, str]]


def apply(client: Client, given: Sequence[ServiceSpec], no_overwrite: bool = False, dry_run: bool = False) -> Outcome:
    """Applies all of the specs or none. One that is preview_only makes it a dry run for all."""
    for spec in given:
        _check_type(spec.service_type)
    dry_run = dry_run or any(spec.preview_only for spec in given)
    stored = {service.name: service for service in services.find(client)}
    lines = ["Dry run: nothing was changed"] if dry_run else []
    files = []
    for spec in given:
        name = spec.service_name()
        old = stored.get(name)
        if old and old.document is None:
            raise unsupported(f"changing the generic service {name}", "orchctl apply")
        # A service on its way out leaves nothing to keep.
        old_document = old.document if old and old.document and not old.deleting else {}
        if no_overwrite and old_document:
            lines.append(f"Skipped {name}, which exists")
            continue
        document, kept = specs.to_document(spec, old_document)
        # JSON is YAML. Ceph's YAML reader turns some values into dates, which go back to text.
        files.append({"name": name, "text": json.dumps(document, ensure_ascii=False, default=str)})
        if not dry_run:
            lines.append(f"Scheduled {name} update...")
        if kept:
            lines.append(f"{name} keeps its {', '.join(kept)}; orchctl apply replaces a spec whole")
    if not files:
        return Outcome(lines, [])
    plan = client.write("POST", "/v1/apply", {"files": files}, dry_run)["plan"]
    return Outcome(lines + _describe(plan), plan["steps"])


def preview(client: Client, given: Sequence[ServiceSpec]) -> List[Dict[str, Any]]:
    """Returns what Ceph's preview tables take. They print a warning as it is, so that carries the plan."""
    outcome = apply(client, given, dry_run=True)
    entries: List[Dict[str, Any]] = [{"warning": "\n".join(outcome.lines)}]
    for spec in given:
        # The table of OSDs is by disk, which a step does not name.
        if spec.service_type == "osd":
            continue
        steps = [step for step in outcome.steps if step["service"] == spec.service_name()]
        entries.append({
            "service_type": spec.service_type,
            "service_name": spec.service_name(),
            "add": [step["host"] for step in steps if step["action"] == "add"],
            "remove": [step["host"] for step in steps if step["action"] == "remove"],
        })
    return entries


def remove(client: Client, name: str) -> str:
    # `ceph nfs cluster rm` first removes the cluster's ingress, and stops if that fails.
    if name.startswith("ingress.nfs."):
        return f"There is no service {name}"
    if services.type_of(name) not in services.TYPES:
        raise unsupported(f"removing {name}", "orchctl service rm")
    found = services.find(client, name=name)
    if not found:
        raise Error(f"there is no service {name}\n  ceph orch ls lists them", errno.ENOENT)
    if found[0].document is None:
        raise Error(f"{name} is a generic service, and none of Ceph's\n  orchctl service rm removes it", errno.ENOENT)
    plan = client.write("DELETE", "/v1/services/" + name)["plan"]
    return "\n".join([f"Removing service {name}"] + _describe(plan))


def _check_type(kind: str) -> None:
    if kind == "host":
        raise unsupported("adding or changing a host through Ceph", "orchctl apply or orchctl host add")
    if kind not in services.TYPES:
        raise unsupported(f"service type {kind}", "orchctl apply with a generic service")


def _describe(plan: Dict[str, Any]) -> List[str]:
    lines = list(plan.get("diff") or [])
    for step in plan["steps"]:
        reason = f": {step['reason']}" if step["reason"] else ""
        lines.append(f"{step['action']} {step['daemon']} on {step['host']}{reason}")
    for pending in plan["pending"]:
        lines.append(f"{pending['service']}: {pending['count']} with no host")
        lines += ["  " + line for line in pending["reasons"] + pending["fixes"]]
    return lines + ["warning: " + warning for warning in plan["warnings"]]
