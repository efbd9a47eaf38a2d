"""What the holder of a token may see."""

from typing import Literal, NamedTuple


class Access(NamedTuple):
    """The whole chain, or the one store or region of this name."""

    kind: Literal["chain", "store", "region"]
    name: str = ""


CHAIN = Access("chain")


class ForbiddenError(Exception):
    """The question is about stores that the token does not reach."""
