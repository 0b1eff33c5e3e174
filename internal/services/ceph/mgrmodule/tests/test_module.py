import errno
import json
from datetime import datetime, timezone
from typing import Any, Dict, List, Optional, Type, TypeVar

from ceph.deployment.hostspec import SpecValidationError
from ceph.deployment.service_spec import PlacementSpec, ServiceSpec
from orchestrator import DaemonDescriptionStatus, InventoryFilter, OrchestratorError, OrchResult

from .. import Module
from .server import Reply, ServerTest

T = TypeVar("T")

EXPORTS = {
    "ceph": "service_type: ceph\n",
    "web": "service_type: web\nspec:\n  command:\n  - web\n",
    "mon": "service_type: mon\nspec:\n  command:\n  - monitor\n",
    "mds.a": "service_type: mds\nservice_id: a\nspec:\n  shared: true\n",
    "mds.old": "service_type: mds\nservice_id: old\nspec:\n  shared: true\n",
    "osd.hdd": "service_type: osd\nservice_id: hdd\n",
    "rgw.x": "service_type: rgw\nservice_id: x\n",
}
PLAN = {
    "steps": [{"action": "add", "service": "mds.a", "daemon": "mds.a.h1.0", "host": "h1", "reason": "new"}],
    "pending": [{"service": "mds.a", "count": 1, "reasons": ["all full"], "fixes": ["add a host"]}],
    "warnings": ["one rack"],
}
PLAN_LINES = ["add mds.a.h1.0 on h1: new", "mds.a: 1 with no host", "  all full", "  add a host", "warning: one rack"]
APPLY = "POST /v1/apply?yes=true"
DRY_RUN = APPLY + "&dry_run=true"
REMOVE = "DELETE /v1/services/mds.a?yes=true"


def service(name: str) -> Dict[str, Any]:
    state = "Deleting" if name == "mds.old" else "Running"
    return {"name": name, "state": state, "since": "2026-03-02T12:15:04.123456789+02:00", "wanted": 2, "ready": 1}


def daemon(name: str, of: str, host: str = "h1", state: str = "Running") -> Dict[str, Any]:
    return {"name": name, "service": of, "host": host, "state": state, "role": "", "started": "2026-03-02T10:15:04Z", "memory": 1, "ports": {}}


def disk(host: str, osd: str) -> Dict[str, Any]:
    return {
        "host": host, "path": "/dev/sdb", "id": "wwn-1", "serial": "S1", "size": 1 << 40, "rotational": True,
        "vendor": "V", "model": "M", "available": not osd, "reasons": [], "osd": osd,
    }


class ModuleTest(ServerTest):
    def setUp(self) -> None:
        super().setUp()
        self.module = Module()
        self.server.routes = {
            "GET /v1/status": {},
            # mds.gone has no export, as if it were removed between the two requests.
            "GET /v1/services": [service(name) for name in [*EXPORTS, "mds.gone"]],
            **{f"GET /v1/export?service={name}": {"yaml": text} for name, text in EXPORTS.items()},
            "GET /v1/daemons": [
                daemon("web.h1.0", "web"), daemon("mon.h1.0", "mon"), daemon("mds.a.h1.0", "mds.a"),
                daemon("osd.3", "osd.hdd", "h2", "Failed"), daemon("rgw.x.front", "rgw.x"),
            ],
            "GET /v1/hosts": [
                {"name": "h1", "addr": "127.0.0.1", "rack": "r1", "datacenter": "", "labels": {"a": "", "b": "c"}, "status": "online"},
                {"name": "h2", "addr": "127.0.0.2", "rack": "", "datacenter": "", "labels": {}, "status": "maintenance"},
            ],
            "GET /v1/drivers/ceph/devices": [disk("h1", ""), disk("h2", "osd.3")],
            "GET /v1/drivers/ceph/devices?host=h2": [disk("h2", "osd.3")],
            **{route: {"plan": PLAN} for route in [APPLY, DRY_RUN, REMOVE]},
        }

    def result(self, of: OrchResult[T]) -> T:
        assert of.result is not None, of.exception
        return of.result

    def assert_fails(self, of: OrchResult[Any], kind: Type[Exception], code: int, text: str) -> None:
        self.assertEqual((type(of.exception), getattr(of.exception, "errno", None)), (kind, -code))
        self.assertIn(text, str(of.exception))

    def writes(self) -> List[str]:
        return [f"{request.method} {request.target}" for request in self.server.requests if request.method != "GET"]

    def documents(self) -> List[Any]:
        return [json.loads(file["text"]) for file in self.server.requests[-1].body["files"]]

    def test_has_the_registry_of_commands_that_ceph_20_needs(self) -> None:
        self.assertTrue(hasattr(Module, "CLICommand"))

    def test_is_available_while_orchd_takes_the_token(self) -> None:
        self.assertEqual(self.module.available(), (True, "", {}))
        self.server.queue = [Reply(401, {"detail": "revoked"})]
        self.assertEqual(self.module.available(), (False, "revoked", {}))

    def test_lists_only_cephs_services(self) -> None:
        listed = self.result(self.module.describe_service())
        self.assertEqual([one.spec.service_name() for one in listed], ["mds.a", "mds.old", "osd.hdd", "rgw.x"])
        self.assertEqual((listed[0].running, listed[0].size, listed[0].deleted), (1, 2, None))
        self.assertEqual(listed[1].deleted, datetime(2026, 3, 2, 10, 15, 4, tzinfo=timezone.utc))
        self.assertEqual(self.result(self.module.describe_service("ingress")), [])

    def test_lists_only_cephs_daemons(self) -> None:
        def ids(service: Optional[str] = None, **filters: Any) -> List[str]:
            return [one.daemon_id for one in self.result(self.module.list_daemons(service, **filters))]

        self.assertEqual(ids(), ["a.h1.0", "3", "x.h1.front"])
        for filtered in [ids("osd.hdd"), ids(daemon_type="osd"), ids(daemon_id="3"), ids(host="h2")]:
            self.assertEqual(filtered, ["3"])
        osd = self.result(self.module.list_daemons("osd.hdd"))[0]
        self.assertEqual((osd.status, osd.osdspec_affinity), (DaemonDescriptionStatus.error, "hdd"))

    def test_lists_hosts(self) -> None:
        listed = [(host.labels, host.status, host.location) for host in self.result(self.module.get_hosts())]
        self.assertEqual(listed, [(["a", "b=c"], "", {"rack": "r1"}), ([], "maintenance", None)])

    def test_lists_devices(self) -> None:
        for wanted, names in [(None, ["h1", "h2"]), (InventoryFilter(labels=["a"]), ["h1"]), (InventoryFilter(hosts=["h2"]), ["h2"])]:
            listed = self.result(self.module.get_inventory(wanted))
            self.assertEqual([host.name for host in listed], names)
        (device,) = listed[0].devices.devices
        self.assertEqual((device.available, device.rejected_reasons, device.sys_api["rotational"]), (False, ["used by osd.3"], "1"))

    def test_applies_in_one_write_and_passes_on_the_plan(self) -> None:
        lines = self.result(self.module.apply([ServiceSpec("mds", "a", PlacementSpec(count=3)), ServiceSpec("mgr")]))
        self.assertEqual(self.writes(), [APPLY])
        self.assertEqual(self.documents(), [
            {"service_type": "mds", "service_id": "a", "placement": {"count": 3}, "spec": {"shared": True}}, {"service_type": "mgr"},
        ])
        self.assertIn("mds.a keeps its shared", lines[1])
        self.assertEqual(lines[3:], PLAN_LINES)

    def test_one_preview_makes_a_dry_run_of_all(self) -> None:
        self.module.apply([ServiceSpec("mgr"), ServiceSpec("mds", "a", preview_only=True)])
        self.module.apply_nfs(ServiceSpec("nfs", "a", preview_only=True))
        self.assertEqual(self.writes(), [DRY_RUN, DRY_RUN])

    def test_a_plan_is_a_dry_run(self) -> None:
        text, row = self.result(self.module.plan([ServiceSpec("mds", "a"), ServiceSpec("osd", "hdd")]))
        self.assertEqual(self.writes(), [DRY_RUN])
        self.assertIn("\n".join(PLAN_LINES), text["warning"])
        self.assertEqual(row, {"service_type": "mds", "service_name": "mds.a", "add": ["h1"], "remove": []})

    def test_no_overwrite_skips_a_service_unless_it_is_being_deleted(self) -> None:
        self.result(self.module.apply([ServiceSpec("mds", "a")], no_overwrite=True))
        self.assertEqual(self.writes(), [])
        self.module.apply([ServiceSpec("mds", "old")], no_overwrite=True)
        self.assertEqual(self.documents(), [{"service_type": "mds", "service_id": "old"}])

    def test_applies_nothing_if_one_spec_is_not_for_it(self) -> None:
        for kind in ["host", "grafana", "mon"]:
            refused = self.module.apply([ServiceSpec("mgr"), ServiceSpec(kind)])
            self.assert_fails(refused, OrchestratorError, errno.EOPNOTSUPP, "not supported, use orchctl apply")
        self.assertEqual(self.writes(), [])

    def test_removes_only_cephs_services(self) -> None:
        for name, code in [("ceph", errno.EOPNOTSUPP), ("web", errno.EOPNOTSUPP), ("mon", errno.ENOENT), ("mds", errno.ENOENT)]:
            self.assert_fails(self.module.remove_service(name, force=True), OrchestratorError, code, name)
        self.result(self.module.remove_service("ingress.nfs.a"))
        self.assertIn("warning: one rack", self.result(self.module.remove_service("mds.a")))
        self.assertEqual(self.writes(), [REMOVE])

    def test_a_refusal_is_not_of_the_class_that_the_volumes_module_ignores(self) -> None:
        self.server.routes[REMOVE] = Reply(409, {"detail": "unsafe"})
        self.assert_fails(self.module.remove_service("mds.a"), SpecValidationError, errno.EBUSY, "unsafe")

    def test_other_calls_point_to_orchctl(self) -> None:
        self.assert_fails(self.module.add_host(None), OrchestratorError, errno.EOPNOTSUPP, "not supported, use orchctl host add")
        self.assert_fails(self.module.upgrade_status(), OrchestratorError, errno.EOPNOTSUPP, "not supported, use orchctl")
        features = self.module.get_feature_set()
        self.assertEqual((features["apply"], features["add_host"]), ({"available": True}, {"available": False}))
        self.assertIs(self.module.is_orchestrator_module(), True)
        with self.assertRaises(NotImplementedError):
            self.module.pause()
