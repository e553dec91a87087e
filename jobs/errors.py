class Refusal(Exception):
    """A request that cannot be met. The message is one line, written for the user, and names the cause."""
