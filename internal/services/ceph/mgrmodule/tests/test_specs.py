import unittest
from types import SimpleNamespace
from typing import Any

from ceph.deployment.drive_group import DeviceSelection
from ceph.deployment.service_spec import PlacementSpec, ServiceSpec

from .. import specs
from ..errors import Error
from ..export import Document

RGW: Document = {
    "service_type": "rgw",
    "service_id": "x",
    "placement": {"label": "rgw", "max_per_rack": 1},
    "config": {"rgw_exit_timeout_secs": "5"},
    "spec": {"rgw_zone": "east", "ssl": True, "tls_secret": "pem"},
    "replace_after": "never",
    "unmanaged": True,
}


def applied(stored: Document, **stated: Any) -> Document:
    return specs.to_document(ServiceSpec(stored["service_type"], stored.get("service_id"), **stated), stored)[0]


class SpecsTest(unittest.TestCase):
    def test_a_new_service_has_none_of_cephs_defaults(self) -> None:
        spec = ServiceSpec("rgw", "x", preview_only=True)
        self.assertEqual(specs.to_document(spec, {}), ({"service_type": "rgw", "service_id": "x"}, []))

    def test_a_placement_changes_only_the_choice_of_hosts(self) -> None:
        self.assertEqual(applied(RGW, placement=PlacementSpec(count=3)), {**RGW, "placement": {"count": 3, "max_per_rack": 1}})

    def test_a_flag_changes_only_its_field(self) -> None:
        self.assertEqual(applied(RGW, rgw_frontend_port=81), {**RGW, "spec": {**RGW["spec"], "rgw_frontend_port": 81}})

    def test_a_whole_spec_replaces_what_ceph_can_state(self) -> None:
        self.assertEqual(applied(RGW, config={"a": "b"}), {
            "service_type": "rgw", "service_id": "x", "placement": RGW["placement"], "config": {"a": "b"}, "replace_after": "never",
        })

    def test_a_whole_spec_with_ssl_keeps_the_secret_unless_it_has_a_certificate(self) -> None:
        self.assertEqual(applied(RGW, config={"a": "b"}, ssl=True)["spec"], {"ssl": True, "tls_secret": "pem"})
        self.assertNotIn("tls_secret", applied(RGW, rgw_frontend_ssl_certificate="PEM", ssl=True)["spec"])

    def test_a_whole_spec_keeps_an_nfs_export(self) -> None:
        stored = {"service_type": "nfs", "service_id": "x", "spec": {"port": 1, "fs": "a", "clients": ["*"]}}
        self.assertEqual(applied(stored, config={"a": "b"})["spec"], {"fs": "a", "clients": ["*"]})

    def test_a_drive_group_is_always_whole(self) -> None:
        stored = {"service_type": "osd", "service_id": "x", "spec": {"data_devices": {"size": "1T:"}, "encrypted": True}}
        self.assertEqual(applied(stored, data_devices=DeviceSelection(all=True))["spec"], {"data_devices": {"all": True}})

    def test_refuses_a_selection_that_ceph_would_pass_on_in_part(self) -> None:
        for selection in [DeviceSelection(actuators=2), DeviceSelection(paths=[SimpleNamespace(crush_device_class="ssd")])]:
            with self.assertRaises(Error):
                applied({"service_type": "osd"}, data_devices=selection)

    def test_shows_ceph_only_what_it_has_fields_for(self) -> None:
        shown = specs.from_document(RGW).to_json()
        self.assertEqual(shown["placement"], {"label": "rgw"})
        self.assertEqual(shown["spec"], {"config": RGW["config"], "rgw_zone": "east", "ssl": True, "rgw_exit_timeout_secs": 120})
        group = specs.from_document({"service_type": "osd", "spec": {"data_devices": {"all": True, "serial": "x"}}})
        self.assertEqual(group.to_json()["spec"]["data_devices"], {"all": True})

    def test_shows_no_placement_where_ceph_would_refuse_it(self) -> None:
        self.assertNotIn("placement", specs.from_document({**RGW, "placement": {"count": 0, "label": "rgw"}}).to_json())
