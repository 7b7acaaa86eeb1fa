"""The ways to trade flash for time."""

from typing import Literal, NamedTuple


class Layout(NamedTuple):
    walk: Literal["table", "stream", "steady"]
    branches: Literal["all", "tree", "none"] = "none"
    """What is written as `if ... else`: everything, or the prediction of a single tree."""
    votes: bool = True
    """Whether an ensemble's label is sought in fixed point before the exact step."""
    span: int = 0
    """In a stream, the most tests that are read in passing."""
    stride: int = 8
    """How many leaves of counts share an entry in their index."""

    @property
    def is_packed(self) -> bool:
        return self.walk == "stream"

    @property
    def is_steady(self) -> bool:
        return self.walk == "steady"


SPEED = Layout("table", "all", stride=2)
DEFAULT = Layout("table", "tree")
TABLES = Layout("table")
COMPACT = Layout("stream", span=6, stride=16)
SIZE = Layout("stream", votes=False, span=16, stride=16)
STEADY = Layout("steady")

FAST = (SPEED, DEFAULT, TABLES, COMPACT)
SMALL = (SIZE, SIZE._replace(span=96, stride=32), SIZE._replace(span=256, stride=64))
