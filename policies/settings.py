"""The settings in the policy ConfigMap: their keys, defaults and validation."""

import difflib
import re
from collections.abc import Callable, Mapping
from fractions import Fraction
from functools import cached_property
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from policies import parsing, quantity
from policies.modes import Mode, Policy
from policies.quantity import MIB
from policies.text import printable, quote

SHAPES_KEY = "podfit.node.shapes"
# The keys whose text is a YAML list.
LIST_KEYS = (SHAPES_KEY, "podfit.exempt")

Missing = Literal["inject", "reject"]
Excess = Literal["reject", "warn"]
Basis = Literal["node", "largest", "smallest"]
Unplaceable = Literal["warn", "reject"]
Autoscaler = Literal["detect", "none", "present"]
Effect = Literal["NoSchedule", "PreferNoSchedule", "NoExecute"]


def _scalar(read: Callable[[str], Any]) -> PlainValidator:
    def validate(value: object) -> Any:
        if isinstance(value, list | dict):
            raise ValueError("must be a single value, not a list or a mapping")
        return read(str(value))

    return PlainValidator(validate)


def _one_of(literal: Any) -> PlainValidator:
    return _scalar(lambda text: parsing.read_choice(text, get_args(literal)))


def _is_none(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() in ("", "none")


def _words(value: object) -> object:
    if _is_none(value):
        return ()
    return re.findall(r"[^\s,]+", value) if isinstance(value, str) else value


def _taint_key(text: str) -> str:
    if not re.fullmatch(r"[\w./*-]{1,317}", text, re.ASCII):
        raise ValueError(f"{quote(text)} is not a taint key; give keys alone, with commas between")
    return text


_Amount = Annotated[int, _scalar(quantity.parse)]
_Size = Annotated[int, _scalar(parsing.read_size)]
_SizeOrShare = Annotated[
    int | parsing.Share | None,
    _scalar(lambda text: None if _is_none(text) else parsing.read_size_or_share(text)),
]
_Mebibytes = Annotated[int, _scalar(parsing.read_mebibytes)]
_Share = Annotated[Fraction, _scalar(parsing.read_reserve_ratio)]
_Policy = Annotated[Policy, _one_of(Policy)]


class _Model(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ShapeTaint(_Model):
    key: str
    value: str = ""
    effect: Annotated[Effect, _one_of(Effect)]


class Shape(_Model):
    """A node that may not exist yet."""

    name: str
    memory: _Size
    cpu: _Amount
    labels: dict[str, str] = {}
    taints: tuple[ShapeTaint, ...] = ()
    resources: dict[str, _Amount] = {}


class Exempt(_Model):
    """The pods in a namespace, or in any with "*", that have all of these labels."""

    namespace: str  # required, since with "*" any tenant can opt out by copying the labels
    labels: dict[str, str] = {}

    @model_validator(mode="after")
    def _leaves_some_pods(self) -> Self:
        if self.namespace == "*" and not self.labels:
            raise ValueError(
                'namespace "*" needs labels; to exempt every pod, set podfit.mode to off'
            )
        return self


class Settings(_Model):
    policy: _Policy = Field("DEFAULT", alias="launch.container.memory.resource.policy")
    request: Annotated[int, _scalar(parsing.read_request)] = Field(
        64 * MIB, alias="launch.container.memory.resource.request"
    )
    kube_ratio: _Share = Field(Fraction("0.025"), alias="cluster.node.kube.mem.ratio")
    kube_min: _Mebibytes = Field(256 * MIB, alias="cluster.node.kube.mem.min.mib")
    kube_max: _Mebibytes = Field(1024 * MIB, alias="cluster.node.kube.mem.max.mib")
    system_ratio: _Share = Field(Fraction("0.025"), alias="cluster.node.system.mem.ratio")
    system_min: _Mebibytes = Field(256 * MIB, alias="cluster.node.system.mem.min.mib")
    system_max: _Mebibytes = Field(1024 * MIB, alias="cluster.node.system.mem.max.mib")
    extra_ratio: _Share = Field(Fraction("0.05"), alias="cluster.node.extra.mem.ratio")
    extra_min: _Mebibytes = Field(512 * MIB, alias="cluster.node.extra.mem.min.mib")
    extra_max: _Mebibytes = Field((2**31 - 1) * MIB, alias="cluster.node.extra.mem.max.mib")
    swap_ratio: Annotated[Fraction, _scalar(parsing.read_ratio)] = Field(
        Fraction(0), alias="cluster.node.swap.ratio"
    )
    mode: Annotated[Mode, _one_of(Mode)] = Field("enforce", alias="podfit.mode")
    missing: Annotated[Missing, _one_of(Missing)] = Field("inject", alias="podfit.missing")
    excess: Annotated[Excess, _one_of(Excess)] = Field("reject", alias="podfit.limit.excess")
    basis: Annotated[Basis, _one_of(Basis)] = Field("node", alias="podfit.limit.basis")
    limit_floor: _Size = Field(512 * MIB, alias="podfit.limit.floor")
    limit_max: _SizeOrShare = Field(None, alias="podfit.limit.max")
    limit_ratio: Annotated[
        Fraction | None, _scalar(lambda text: None if _is_none(text) else parsing.read_factor(text))
    ] = Field(None, alias="podfit.limit.ratio")
    unplaceable: Annotated[Unplaceable, _one_of(Unplaceable)] = Field(
        "warn", alias="podfit.unplaceable"
    )
    exempt: tuple[Exempt, ...] = Field((), alias="podfit.exempt")
    pod_overrides: Annotated[tuple[_Policy, ...], BeforeValidator(_words)] = Field(
        (), alias="podfit.pod.overrides"
    )
    autoscaler: Annotated[Autoscaler, _one_of(Autoscaler)] = Field(
        "detect", alias="podfit.autoscaler"
    )
    shapes: tuple[Shape, ...] = Field((), alias="podfit.node.shapes")
    passing_taints: Annotated[
        tuple[Annotated[str, _scalar(_taint_key)], ...], BeforeValidator(_words)
    ] = Field((), alias="podfit.node.passing.taints")

    @field_validator("shapes", "exempt", mode="before")
    @classmethod
    def _none_is_an_empty_list(cls, value: object) -> object:
        return () if _is_none(value) else value

    @cached_property
    def exempt_labels(self) -> dict[str, list[dict[str, str]]]:
        """By namespace."""
        found: dict[str, list[dict[str, str]]] = {}
        for each in self.exempt:
            found.setdefault(each.namespace, []).append(each.labels)
        return found


KEYS = {str(field.alias): name for name, field in Settings.model_fields.items()}


class SettingsError(ValueError):
    """Everything that is wrong with a set of settings, as (key, cause) pairs."""

    def __init__(self, problems: list[tuple[str, str]]) -> None:
        super().__init__("; ".join(f"{key}: {cause}" for key, cause in problems))
        self.problems = problems


def read_settings(data: Mapping[str, object]) -> Settings:
    """Validate the ConfigMap's keys, with the text of LIST_KEYS already parsed."""
    problems: list[tuple[str, str]] = []
    try:
        settings = Settings.model_validate(data)
    except ValidationError as error:
        problems = [_describe(details) for details in error.errors()]
        # The sound keys are still checked against each other, so that every error shows at once.
        faulty = {details["loc"][0] for details in error.errors()}
        settings = Settings.model_validate({k: v for k, v in data.items() if k not in faulty})
    for reserve in ("kube", "system", "extra"):
        least, most = getattr(settings, f"{reserve}_min"), getattr(settings, f"{reserve}_max")
        keys = [f"cluster.node.{reserve}.mem.{bound}.mib" for bound in ("min", "max")]
        if least > most and not any(key in keys for key, _ in problems):
            cause = f"min ({least // MIB} MiB) is above max ({most // MIB} MiB)"
            problems.append((keys[0] if keys[0] in data else keys[1], cause))
    if problems:
        raise SettingsError(problems)
    return settings


def _describe(error: ErrorDetails) -> tuple[str, str]:
    key, *path = error["loc"]
    key = printable(str(key)[:100])
    cause = {
        "missing": "is required",
        "tuple_type": "must be a list",
        "model_type": "must be a mapping",
        "extra_forbidden": "unknown key",
    }.get(error["type"], error["msg"].removeprefix("Value error, "))
    if path:
        steps = (f"item {step + 1}" if isinstance(step, int) else quote(step) for step in path)
        return key, f"{', '.join(steps)}: {cause}"
    if error["type"] == "extra_forbidden":
        (nearest,) = difflib.get_close_matches(key.lower(), KEYS, n=1, cutoff=0)
        cause += f"; did you mean {nearest}?"
    return key, cause
