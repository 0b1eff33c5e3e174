"""Says what to use in place of the orchestrator's calls that the module does not have."""

from .errors import Error, unsupported

# Ceph ignores the result of these, so a refusal would look like success. Left alone, they fail with Ceph's own message.
RESULT_IGNORED = {"pause", "resume", "cancel_completions", "set_unmanaged_flag", "blink_device_light"}

_INSTEAD = {
    "add_host": "orchctl host add",
    "remove_host": "orchctl host rm",
    "drain_host": "orchctl host drain",
    "update_host_addr": "orchctl host set",
    "add_host_label": "orchctl host label",
    "remove_host_label": "orchctl host label",
    "enter_host_maintenance": "orchctl host maintenance",
    "exit_host_maintenance": "orchctl host maintenance",
    "add_daemon": "orchctl daemon add",
    "remove_daemons": "orchctl daemon rm",
    "daemon_action": "orchctl daemon",
    "service_action": "orchctl service",
    "set_unmanaged": "orchctl apply",
    "create_osds": "orchctl apply",
    "apply_ingress": "orchctl nfs update, and the hosts' own addresses",
}


def refusal(method: str) -> Error:
    return unsupported(f"`{method.replace('_', ' ')}` through Ceph", _INSTEAD.get(method, "orchctl (see orchctl --help)"))
