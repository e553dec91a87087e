"""How long work reports on itself."""

from collections.abc import Callable

from tqdm import tqdm

# Called with the stage's title, the units done and their total. It raises to cancel the work.
Progress = Callable[[str, int, int], None]


def silent(stage: str, done: int, total: int) -> None:
    """For callers that show no progress."""


class ConsoleProgress:
    """A bar for each stage, on standard error when that is a terminal."""

    def __init__(self) -> None:
        self.stage = ""
        self.bar: tqdm | None = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if self.bar is None or stage != self.stage:
            self.close()
            self.stage, self.bar = stage, tqdm(desc=stage, leave=False, disable=None)
        self.bar.total = total
        self.bar.update(done - self.bar.n)

    def close(self) -> None:
        if self.bar is not None:
            self.bar.close()
