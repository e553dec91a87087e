from typing import Self

from leadline_client.connection import Connection
from leadline_client.project import Project


class Client:
    """A Leadline server. Each request may take `timeout` seconds, and is repeated up to `retries` times."""

    def __init__(self, url: str, token: str, *, timeout: float = 120, retries: int = 6) -> None:
        self._connection = Connection(url, token, timeout, retries)

    def project(self, name: str) -> Project:
        """It need not exist yet, because the first push creates it."""
        return Project(self._connection, name)

    def projects(self) -> list[str]:
        """The names of those that you are in."""
        return [project["name"] for project in self._connection.listed("projects")]

    def close(self) -> None:
        self._connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
