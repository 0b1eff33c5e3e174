"""Stands in for the part of Ceph's orchestrator interface that the module uses."""

import enum
from types import SimpleNamespace
from typing import Any, Dict, Generic, List, NamedTuple, Optional, TypeVar

T = TypeVar("T", covariant=True)


class OrchestratorError(Exception):
    def __init__(self, msg: str, errno: int) -> None:
        super().__init__(msg)
        self.errno = errno


class OrchResult(Generic[T]):
    def __init__(self, result: Optional[T], exception: Optional[Exception] = None) -> None:
        self.result = result
        self.exception = exception


class Orchestrator:
    def is_orchestrator_module(self) -> bool:
        return True

    def get_feature_set(self) -> Dict[str, Dict[str, bool]]:
        return {"apply": {"available": True}, "add_host": {"available": True}}

    def pause(self) -> None:
        raise NotImplementedError

    def add_host(self, host: Any) -> OrchResult[str]:
        raise NotImplementedError

    def upgrade_status(self) -> OrchResult[str]:
        raise NotImplementedError


class DaemonDescriptionStatus(enum.Enum):
    unknown = enum.auto()
    error = enum.auto()
    stopped = enum.auto()
    running = enum.auto()
    starting = enum.auto()


class DaemonDescription(SimpleNamespace):
    pass


class ServiceDescription(SimpleNamespace):
    pass


class HostSpec(SimpleNamespace):
    pass


class InventoryFilter(NamedTuple):
    labels: Optional[List[str]] = None
    hosts: Optional[List[str]] = None


class InventoryHost(NamedTuple):
    name: str
    devices: Any
    labels: List[str]
    addr: str
