"""Finds which of orchd's services are Ceph's."""

import errno
from typing import Any, Dict, List, NamedTuple, Optional

from . import export
from .client import Client
from .errors import Error

TYPES = ("mon", "mgr", "osd", "mds", "rgw", "nfs")


class Service(NamedTuple):
    name: str
    # The service's entry in /v1/services.
    status: Dict[str, Any]
    # Its export, or None if it is a generic service that only has the name of one of Ceph's types.
    document: Optional[export.Document]

    @property
    def deleting(self) -> bool:
        return bool(self.status["state"] == "Deleting")


def type_of(name: str) -> str:
    return name.partition(".")[0]


def find(client: Client, kind: Optional[str] = None, name: Optional[str] = None) -> List[Service]:
    """Returns the services that have one of Ceph's types, and the type and name if those are given."""
    found = []
    for status in client.get("/v1/services"):
        own_name = status["name"]
        own_type = type_of(own_name)
        if own_type not in TYPES or (kind and kind != own_type) or (name and name != own_name):
            continue
        try:
            text = client.get("/v1/export", service=own_name)["yaml"]
        except Error as error:
            if error.code == errno.ENOENT:
                continue  # It has gone since it was listed.
            raise
        found.append(Service(own_name, status, None if export.is_generic(text) else export.parse(text)))
    return found
