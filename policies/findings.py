"""What podfit has to say about a pod."""

from typing import Literal

from msgspec import Struct

Rule = Literal[
    "fit", "limit", "required", "sizing", "override", "headroom", "room", "limitrange", "quota"
]


class Finding(Struct, frozen=True, gc=False):
    rule: Rule
    message: str
    rejects: bool = False
    would_reject: bool = False  # in enforce mode
    container: str | None = None  # the first one concerned
