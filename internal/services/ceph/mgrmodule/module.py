"""Implements Ceph's orchestrator interface. It keeps no state, and waits for no daemon."""

import errno
from typing import Any, Callable, Dict, List, Optional, Sequence, Tuple, TypeVar

import mgr_module
from ceph.deployment.hostspec import SpecValidationError
from ceph.deployment.service_spec import ServiceSpec
from orchestrator import (
    DaemonDescription, HostSpec, InventoryFilter, InventoryHost, Orchestrator, OrchestratorError, OrchResult, ServiceDescription,
)

from . import reads, refusals, writes
from .client import Client
from .errors import Error

T = TypeVar("T")


class Module(mgr_module.MgrModule, Orchestrator):
    # Ceph 20 loads only a module that has a registry of commands, even an empty one.
    if hasattr(mgr_module, "CLICommandBase"):
        CLICommand = mgr_module.CLICommandBase.make_registry_subtype("OrchdCLICommand")

    def available(self) -> Tuple[bool, str, Dict[str, Any]]:
        try:
            Client().get("/v1/status")
        except Error as error:
            return False, str(error), {}
        return True, "", {}

    def get_feature_set(self) -> Dict[str, Dict[str, bool]]:
        """Ceph would count a refusal as a feature, and its dashboard would offer it."""
        return {**super().get_feature_set(), **{method: {"available": False} for method in _REFUSED}}

    def get_hosts(self) -> OrchResult[List[HostSpec]]:
        return _run(reads.list_hosts)

    def get_inventory(self, host_filter: Optional[InventoryFilter] = None, refresh: bool = False) -> OrchResult[List[InventoryHost]]:
        return _run(lambda client: reads.list_devices(client, host_filter))

    def describe_service(
        self, service_type: Optional[str] = None, service_name: Optional[str] = None, refresh: bool = False,
    ) -> OrchResult[List[ServiceDescription]]:
        return _run(lambda client: reads.list_services(client, service_type, service_name))

    def list_daemons(
        self, service_name: Optional[str] = None, daemon_type: Optional[str] = None, daemon_id: Optional[str] = None,
        host: Optional[str] = None, refresh: bool = False,
    ) -> OrchResult[List[DaemonDescription]]:
        def wanted(daemon: DaemonDescription) -> bool:
            return (not host or host == daemon.hostname) and (not daemon_id or daemon_id == daemon.daemon_id)

        return _run(lambda client: list(filter(wanted, reads.list_daemons(client, daemon_type, service_name, refresh))))

    def apply(self, specs: Sequence[ServiceSpec], no_overwrite: bool = False, continue_on_error: bool = False) -> OrchResult[List[str]]:
        """Applies all of the specs or none, even with continue_on_error."""
        return _run(lambda client: writes.apply(client, specs, no_overwrite).lines)

    def apply_drivegroups(self, specs: Sequence[ServiceSpec]) -> OrchResult[List[str]]:
        return self.apply(specs)

    def _apply_one(self, spec: ServiceSpec) -> OrchResult[str]:
        return _run(lambda client: "\n".join(writes.apply(client, [spec]).lines))

    apply_mon = apply_mgr = apply_mds = apply_rgw = apply_nfs = _apply_one

    def plan(self, specs: Sequence[ServiceSpec]) -> OrchResult[List[Dict[str, Any]]]:
        return _run(lambda client: writes.preview(client, specs))

    def remove_service(self, service_name: str, force: bool = False) -> OrchResult[str]:
        """force overrides none of orchd's refusals."""
        return _run(lambda client: writes.remove(client, service_name))


def _run(work: Callable[[Client], T]) -> OrchResult[T]:
    try:
        return OrchResult(work(Client()))
    except Error as error:
        return OrchResult(None, exception=_for_ceph(error))


def _for_ceph(error: Error) -> Exception:
    """Returns one of Ceph's own exceptions, which the caller's interpreter can unpickle and prints with no traceback.

    The volumes module takes an OrchestratorError to mean that there is nothing to do: it hides the text, and goes
    on to delete the file system. So a failure is the other class, unless the service or the feature does not exist.
    """
    missing = OrchestratorError(str(error), -error.code)
    if error.code in (errno.ENOENT, errno.EOPNOTSUPP):
        return missing
    # The sign that the commands expect of an errno changes in Ceph 20, and only OrchestratorError follows it.
    return SpecValidationError(str(error), missing.errno)


def _refusing(method: str) -> Callable[..., OrchResult[None]]:
    def refuse(*args: Any, **kwargs: Any) -> OrchResult[None]:
        return OrchResult(None, exception=_for_ceph(refusals.refusal(method)))

    return refuse


# Each release has more calls, so the list is made from the interface itself.
_HANDLED = vars(Module).keys() | refusals.RESULT_IGNORED | {"is_orchestrator_module"}
_REFUSED = [name for name in vars(Orchestrator) if not name.startswith("_") and name not in _HANDLED]
for _method in _REFUSED:
    setattr(Module, _method, _refusing(_method))
