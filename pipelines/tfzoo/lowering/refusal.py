"""The error for a graph that a converter does not take."""

from collections.abc import Iterable

from tfzoo_runtime.errors import BackendError, listing


class Refusal(BackendError):
    """It names the cause only. The pipeline adds the cures that it has tried with success."""

    def __init__(self, cause: str, nodes: Iterable[str] = ()) -> None:
        """`nodes` are named as in the lowered graph, and go at the end of the cause."""
        self.cause, self.nodes = cause, list(nodes)
        super().__init__(f"{cause} {listing(self.nodes)}." if self.nodes else cause)


class Unsuited(BackendError):
    """No single node is at fault. The pipeline advises `instead` if that target passes a trial."""

    def __init__(self, message: str, instead: str) -> None:
        super().__init__(message)
        self.instead = instead
