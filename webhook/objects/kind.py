"""A kind of object: where the API server keeps it, and the fact that podfit reads from it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar
from urllib.parse import quote

from webhook.objects.meta import Object

WireT = TypeVar("WireT", bound=Object)
FactT = TypeVar("FactT")


@dataclass(frozen=True, eq=False)
class Kind(Generic[WireT, FactT]):
    api_version: str
    kind: str
    wire: type[WireT]
    read: Callable[[WireT], FactT | None]  # None: this object makes no difference to podfit
    name: str | None = None  # of the only one that matters
    optional: bool = False  # podfit can work without seeing these

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def resource(self) -> str:
        qualified = f"{self.plural}.{self.group}" if self.group else self.plural
        return f"{qualified}/{self.name}" if self.name else qualified

    @property
    def plural(self) -> str:
        singular = self.kind.lower().removesuffix("metrics")
        return singular + ("es" if singular.endswith("s") else "s")

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        scope = f"/namespaces/{namespace}" if namespace else ""
        path = f"/{'apis' if self.group else 'api'}/{self.api_version}{scope}/{self.plural}"
        return path if name is None else f"{path}/{quote(name, safe='')}"


AnyKind = Kind[Any, Any]
