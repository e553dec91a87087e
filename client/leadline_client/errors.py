class LeadlineError(Exception):
    """What went wrong between the client and the server."""


class Refused(LeadlineError):
    """The server said no, and would say so again. `status` is the HTTP status."""

    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


class NotFound(Refused):
    """There is no such project or release, or it is not yours."""


class Unreachable(LeadlineError):
    """Every try failed. The same call may work later."""


class JobFailed(LeadlineError):
    """Work on the server failed, was cancelled, or has no worker to do it."""
