"""Run these with `make test-mgrmodule`, which puts the stubs of Ceph's modules on the path."""
