"""Translates between Ceph's spec objects and orchd's documents.

Ceph hands over the same object for `apply rgw x --port 81` as for `apply -i FILE`, and orchd's apply replaces a
whole document. So the kind of change is told from what the spec states:

- A spec with nothing but what a command's flags can state is an edit. What it leaves out stays as stored.
- Any other spec can only be a whole one, and replaces every field that this release of Ceph could have stated.
  A drive group is always whole, since it has to select devices.
- Fields that Ceph cannot state always stay, such as an NFS export or tolerations. Ceph refuses a file that has them.
- A spec with no placement keeps the stored one, and a field at Ceph's default counts as not stated.

A short file is thus taken for an edit. That errs towards losing nothing, and the answer names what was kept.
"""

import inspect
from typing import Any, Dict, List, Set, Tuple

from ceph.deployment.drive_group import DeviceSelection
from ceph.deployment.hostspec import SpecValidationError
from ceph.deployment.service_spec import PlacementSpec, ServiceSpec

from .errors import unsupported
from .export import Document

# A service's fields in one mapping, whether a document has them at its top or under spec.
Fields = Dict[str, Any]

_IDENTITY = {"service_type", "service_id"}
_BESIDE_SPEC = _IDENTITY | {"placement", "networks", "config", "update", "replace_after", "unmanaged"}
_PLACEMENT_KEYS = {"count", "count_per_host", "label", "hosts", "host_pattern"}
_COMMON_FLAGS = _IDENTITY | {"placement", "unmanaged"}
_OWN_FLAGS = {
    "rgw": {"rgw_realm", "rgw_zonegroup", "rgw_zone", "rgw_frontend_port", "ssl", "networks"},
    "nfs": {"port"},
}
_CERTIFICATE_KEYS = {"rgw_frontend_ssl_certificate", "ssl_cert", "ssl_key"}


def to_document(spec: ServiceSpec, stored: Document) -> Tuple[Document, List[str]]:
    """Returns the document to apply, and the names of the stored fields that it keeps. A new service has none."""
    stated = _stated(spec)
    old = _flatten(stored)
    kept = {key: value for key, value in old.items() if key not in stated}
    if not _is_edit(stated):
        statable = _defaults(type(spec)).keys() - {"placement"}
        kept = {key: value for key, value in kept.items() if key not in statable}
        # The secret would keep TLS on, or clash with the new certificate.
        if not stated.get("ssl") or _CERTIFICATE_KEYS & stated.keys():
            kept.pop("tls_secret", None)
    if "placement" in stated:
        stated["placement"] = {**_without(old.get("placement", {}), _PLACEMENT_KEYS), **stated["placement"]}
    return _nest({**stated, **kept}), sorted(kept)


def from_document(document: Document) -> ServiceSpec:
    """Leaves out what this release of Ceph has no field for, since it would refuse to print the spec."""
    fields = _flatten(document)
    # ServiceSpec picks its subclass by the type.
    spec_class = type(ServiceSpec(service_type=fields["service_type"], service_id=fields.get("service_id")))
    arguments = _taken_by(spec_class, fields)
    for key, value in arguments.items():
        if key.endswith("_devices"):
            arguments[key] = DeviceSelection(**_taken_by(DeviceSelection, value))
    arguments["placement"] = _placement(fields.get("placement", {}))
    return spec_class(**arguments)


def _placement(placement: Dict[str, Any]) -> PlacementSpec:
    """Is empty for one that Ceph holds invalid, such as a count of 0. Applying that again changes no placement."""
    try:
        return PlacementSpec.from_json(_taken_by(PlacementSpec, placement))
    except SpecValidationError:
        return PlacementSpec()


def _stated(spec: ServiceSpec) -> Fields:
    _check_devices(spec)
    defaults = _defaults(type(spec))
    fields = _without(_flatten(spec.to_json()), {"service_name", "preview_only"})
    return {key: value for key, value in fields.items() if key in _IDENTITY or value != defaults.get(key)}


def _check_devices(spec: ServiceSpec) -> None:
    """Refuses what to_json leaves out of a drive group, which would otherwise get other disks or classes than it asks for."""
    for key in ("data_devices", "db_devices", "wal_devices"):
        selection = getattr(spec, key, None)
        if getattr(selection, "actuators", None) is not None:
            raise unsupported(f"actuators in {key}", "another filter")
        if any(getattr(device, "crush_device_class", None) for device in getattr(selection, "paths", [])):
            raise unsupported(f"a crush_device_class for one path in {key}", "a drive group for each class")


def _is_edit(stated: Fields) -> bool:
    return stated.keys() <= _COMMON_FLAGS | _OWN_FLAGS.get(stated["service_type"], set())


def _defaults(cls: Any) -> Dict[str, Any]:
    """Returns the fields that one of Ceph's classes has in this release, with their defaults."""
    return {name: parameter.default for name, parameter in inspect.signature(cls.__init__).parameters.items()}


def _taken_by(cls: Any, fields: Fields) -> Fields:
    known = _defaults(cls)
    return {key: value for key, value in fields.items() if key in known}


def _without(fields: Fields, keys: Set[str]) -> Fields:
    return {key: value for key, value in fields.items() if key not in keys}


def _flatten(document: Document) -> Fields:
    return {**_without(document, {"spec"}), **document.get("spec", {})}


def _nest(fields: Fields) -> Document:
    document = {key: value for key, value in fields.items() if key in _BESIDE_SPEC}
    own = _without(fields, _BESIDE_SPEC)
    if own:
        document["spec"] = own
    return document
