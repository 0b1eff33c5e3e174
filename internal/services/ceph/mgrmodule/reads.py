"""Describes orchd's services, daemons, hosts and disks with Ceph's classes."""

from datetime import datetime, timezone
from typing import Any, Dict, List, Optional

from ceph.deployment.inventory import Device, Devices
from orchestrator import DaemonDescription, DaemonDescriptionStatus, HostSpec, InventoryFilter, InventoryHost, ServiceDescription

from . import services, specs
from .client import Client

_DAEMON_STATUS = {
    "Creating": DaemonDescriptionStatus.starting,
    "Running": DaemonDescriptionStatus.running,
    "Failed": DaemonDescriptionStatus.error,
    "Stopped": DaemonDescriptionStatus.stopped,
}


def list_services(client: Client, kind: Optional[str], name: Optional[str]) -> List[ServiceDescription]:
    described = []
    for service in services.find(client, kind, name):
        if service.document is None:
            continue
        spec = specs.from_document(service.document)
        described.append(ServiceDescription(
            spec=spec,
            size=service.status["wanted"],
            running=service.status["ready"],
            ports=spec.get_port_start(),
            deleted=_time(service.status["since"]) if service.deleting else None,
        ))
    return described


def list_daemons(client: Client, kind: Optional[str], service: Optional[str], refresh: bool) -> List[DaemonDescription]:
    names = {found.name for found in services.find(client, kind, service) if found.document is not None}
    if not names:
        return []
    query = {"refresh": "true"} if refresh else {}
    return [_daemon(daemon) for daemon in client.get("/v1/daemons", **query) if daemon["service"] in names]


def list_hosts(client: Client) -> List[HostSpec]:
    return [_host(host) for host in client.get("/v1/hosts")]


def list_devices(client: Client, wanted: Optional[InventoryFilter]) -> List[InventoryHost]:
    route = "/v1/drivers/ceph/devices"
    hosts = list_hosts(client)
    if wanted and wanted.labels:
        hosts = [host for host in hosts if set(wanted.labels) & set(host.labels)]
    if wanted and wanted.hosts:
        hosts = [host for host in hosts if host.hostname in wanted.hosts]
        disks = [disk for name in set(wanted.hosts) for disk in client.get(route, host=name)]
    else:
        disks = client.get(route)
    by_host: Dict[str, List[Device]] = {}
    for disk in disks:
        by_host.setdefault(disk["host"], []).append(_device(disk))
    return [InventoryHost(host.hostname, Devices(by_host.get(host.hostname, [])), host.labels, host.addr) for host in hosts]


def _daemon(daemon: Dict[str, Any]) -> DaemonDescription:
    kind, _, daemon_id = daemon["name"].partition(".")
    # The prometheus module fails on a gateway's id with one dot, as `rgw add --name` makes. cephadm's have the host there.
    if kind == "rgw" and daemon_id.count(".") == 1:
        daemon_id = daemon_id.replace(".", f".{daemon['host']}.")
    group = daemon["service"].partition(".")[2]
    return DaemonDescription(
        daemon_type=kind,
        daemon_id=daemon_id,
        service_name=daemon["service"],
        osdspec_affinity=group if kind == "osd" and group else None,
        hostname=daemon["host"],
        status=_DAEMON_STATUS.get(daemon["state"], DaemonDescriptionStatus.unknown),
        status_desc=daemon["state"].lower(),
        is_active=daemon["role"] == "active",
        started=_time(daemon["started"]) if daemon["started"] else None,
        memory_usage=daemon["memory"] or None,
        ports=sorted((daemon["ports"] or {}).values()),
    )


def _host(host: Dict[str, Any]) -> HostSpec:
    location = {key: host[key] for key in ("datacenter", "rack") if host[key]}
    return HostSpec(
        hostname=host["name"],
        addr=host["addr"],
        labels=[f"{key}={value}" if value else key for key, value in sorted(host["labels"].items())],
        # Ceph gives a host in good order no status.
        status="" if host["status"] == "online" else host["status"],
        location=location or None,
    )


def _device(disk: Dict[str, Any]) -> Device:
    reasons = list(disk["reasons"] or [])
    if disk["osd"] and not any(disk["osd"] in reason for reason in reasons):
        reasons.append("used by " + disk["osd"])
    return Device(
        path=disk["path"],
        device_id=disk["id"],
        available=disk["available"],
        rejected_reasons=reasons,
        sys_api={
            "path": disk["path"],
            "size": disk["size"],
            "rotational": "1" if disk["rotational"] else "0",
            "vendor": disk["vendor"],
            "model": disk["model"],
            "serial": disk["serial"],
        },
    )


def _time(text: str) -> datetime:
    """Reads RFC 3339, to the second. Python 3.6 takes neither Z nor a colon in the offset."""
    offset = "+0000" if text.endswith("Z") else text[-6:].replace(":", "")
    return datetime.strptime(text[:19] + offset, "%Y-%m-%dT%H:%M:%S%z").astimezone(timezone.utc)
