"""Stands in for the module of this name in Ceph 20."""


class MgrModule:
    pass


class CLICommandBase:
    @classmethod
    def make_registry_subtype(cls, name: str) -> type:
        return type(name, (cls,), {})
