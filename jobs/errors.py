class Refusal(Exception):
    """A request that cannot be met. The message is one line, written for the user, and names the cause."""


class Conflict(Refusal):
    """Someone else's change stands in the way."""


class Unavailable(Refusal):
    """The same request may work later."""


class Cancelled(Exception):
    """Raised inside a job that is no longer wanted."""
