from typing import Any, Dict


class DeviceSelection:
    def __init__(self, paths: Any = (), all: bool = False, actuators: Any = None) -> None:
        self.paths = paths
        self.all = all
        self.actuators = actuators

    def to_json(self) -> Dict[str, Any]:
        return {"all": self.all}
