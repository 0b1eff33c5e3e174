class SpecValidationError(Exception):
    def __init__(self, msg: str, errno: int = -22) -> None:
        super().__init__(msg)
        self.errno = errno
