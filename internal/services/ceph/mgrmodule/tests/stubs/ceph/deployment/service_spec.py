"""Has the habits of Ceph's specs that matter here: a class for each type, and defaults and config under spec."""

from typing import Any, Dict, List

from .hostspec import SpecValidationError


class PlacementSpec:
    def __init__(self, count: Any = None, label: Any = None, hosts: Any = None) -> None:
        if count == 0:
            raise SpecValidationError("no count of 0")
        self.count = count
        self.label = label
        self.hosts = hosts

    @classmethod
    def from_json(cls, data: Dict[str, Any]) -> "PlacementSpec":
        return cls(**data)

    def to_json(self) -> Dict[str, Any]:
        return {key: value for key, value in vars(self).items() if value}


class ServiceSpec:
    service_type: str
    service_id: Any
    preview_only: bool

    def __new__(cls, service_type: str, *args: Any, **kwargs: Any) -> Any:
        return object.__new__({"rgw": _RGW, "nfs": _NFS, "osd": _OSD}.get(service_type, cls))

    def __init__(self, service_type: str, service_id: Any = None, placement: Any = None, unmanaged: bool = False,
                 preview_only: bool = False, config: Any = None) -> None:
        self._take(locals())

    def _take(self, arguments: Dict[str, Any]) -> None:
        vars(self).update({key: value for key, value in arguments.items() if key != "self"})

    def service_name(self) -> str:
        return ".".join(filter(None, [self.service_type, self.service_id]))

    def get_port_start(self) -> List[int]:
        return []

    def to_json(self) -> Dict[str, Any]:
        document: Dict[str, Any] = {"service_name": self.service_name(), "spec": {}}
        for key, value in vars(self).items():
            value = value.to_json() if hasattr(value, "to_json") else value
            if value:
                at_top = key in ("service_type", "service_id", "placement", "unmanaged")
                (document if at_top else document["spec"])[key] = value
        return document


class _RGW(ServiceSpec):
    def __init__(self, service_type: str = "rgw", service_id: Any = None, placement: Any = None, unmanaged: bool = False,
                 preview_only: bool = False, config: Any = None, rgw_zone: Any = None, rgw_frontend_port: Any = None,
                 ssl: bool = False, rgw_frontend_ssl_certificate: Any = None, rgw_exit_timeout_secs: int = 120) -> None:
        self._take(locals())


class _NFS(ServiceSpec):
    def __init__(self, service_type: str = "nfs", service_id: Any = None, placement: Any = None, preview_only: bool = False,
                 config: Any = None, port: Any = None) -> None:
        self._take(locals())


class _OSD(ServiceSpec):
    def __init__(self, service_type: str = "osd", service_id: Any = None, placement: Any = None, preview_only: bool = False,
                 data_devices: Any = None, encrypted: bool = False, filter_logic: str = "AND") -> None:
        self._take(locals())
