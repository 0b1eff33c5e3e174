from types import SimpleNamespace
from typing import List, NamedTuple


class Device(SimpleNamespace):
    pass


class Devices(NamedTuple):
    devices: List[Device]
