import unittest

from .. import export
from ..errors import Error

EXPORTED = r"""service_type: nfs
service_id: "7"
placement:
  count: 0
  hosts:
  - h1
  - "on"
  tolerations:
    - key: a
      effect: NoSchedule
    - key: b
  selector: a in (b,c),!d
networks:
- fd00::/8
config:
  size: 8G
  quoted: 'it''s: "x"'
  escaped: "a\tb"
  empty: ""
spec:
  clients:
  - '*'
  fraction: 0.5
  none: {}
unmanaged: true
"""


class ExportTest(unittest.TestCase):
    def test_reads_what_orchd_writes(self) -> None:
        self.assertEqual(export.parse(EXPORTED), {
            "service_type": "nfs",
            "service_id": "7",
            "placement": {
                "count": 0,
                "hosts": ["h1", "on"],
                "tolerations": [{"key": "a", "effect": "NoSchedule"}, {"key": "b"}],
                "selector": "a in (b,c),!d",
            },
            "networks": ["fd00::/8"],
            "config": {"size": "8G", "quoted": "it's: \"x\"", "escaped": "a\tb", "empty": ""},
            "spec": {"clients": ["*"], "fraction": 0.5, "none": {}},
            "unmanaged": True,
        })

    def test_refuses_other_yaml(self) -> None:
        for text in ["", "text", "a: |\n  b\n", "a: b\n  c\n", "a: [b]\n", "a: *b\n", "a:\nb: c\n", "a: 'b\n", "a:\n- b c: d\n", "a: b\n---\n"]:
            with self.subTest(text), self.assertRaises(Error):
                export.parse(text)

    def test_tells_a_generic_service_by_its_command_or_image(self) -> None:
        for text, want in [
            ("spec:\n  command:\n  - x\n", True),
            ("spec:\n  files:\n  - content: |\n      a\n\n      b\n  image:\n    ref: x\n", True),
            ("config:\n  command: x\nspec:\n  port: 1\n", False),
            ("spec:\n  data_devices:\n    image: x\nupdate:\n  command: x\n", False),
        ]:
            with self.subTest(text):
                self.assertEqual(export.is_generic("service_type: mon\n" + text), want)
