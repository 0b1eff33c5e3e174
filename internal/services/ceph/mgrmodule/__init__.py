"""The Ceph manager module orchd, which answers `ceph orch` through orchd's HTTP API."""

from .module import Module

__all__ = ["Module"]
