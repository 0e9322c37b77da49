"""The errors that are shown to people as a message, with no traceback."""


class UserError(Exception):
    """Bad input or usage. Each argument is a line that names one cause."""


class InputError(UserError):
    """Something wrong in a file."""

    def __init__(self, source: str, line: int | None, cause: str) -> None:
        super().__init__(f"{source}:{line}: {cause}" if line else f"{source}: {cause}")
        self.source = source
        self.line = line
        self.cause = cause


class ApiError(UserError):
    """`status` is 0 where no answer came. The message of a 403 names the missing permission."""

    def __init__(self, status: int, message: str, retry_after: float = 0) -> None:
        super().__init__(message)
        self.status = status
        self.retry_after = retry_after

    @property
    def safe_cause(self) -> str:
        """For a failed write of a pod. A 422's reason can hold a diff of it, and so its env."""
        return "the API server found the change invalid" if self.status == 422 else str(self)
