"""The failures that the module expects."""

import errno


class Error(Exception):
    """A failure whose text is for the operator. The code is a positive errno."""

    def __init__(self, message: str, code: int = errno.EINVAL) -> None:
        super().__init__(message)
        self.code = code


def unsupported(what: str, instead: str) -> Error:
    return Error(f"{what} is not supported, use {instead}", errno.EOPNOTSUPP)
