"""What the callers of generated code rely on, as its manifest records it."""

import hashlib
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

from rulec.ir import Label
from rulec.passes.grid import Axis

Kind = Literal["number", "text", "code"]
"""How an input is passed. Integer code takes a `code` for a numeric category it cannot hold."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Category(_Record):
    """A category's code, which is never given to another.

    While no rule reads the input, its labels are not written anywhere. The digest then stands in
    for the label, so that the category gets its code back if a later model reads the input again.
    """

    code: int | float
    label: Label | None = None
    digest: str | None = None

    @property
    def key(self) -> str:
        """The same for a category with its label as for one with only the digest."""
        return str(self.digest) if self.label is None else digest_of(self.label)


def digest_of(label: Label) -> str:
    """Equal labels, such as 1 and 1.0, have one digest."""
    text = repr(label if isinstance(label, str) else float(label))
    return hashlib.sha256(text.encode()).hexdigest()[:12]


class Input(_Record):
    name: str
    kind: Kind
    is_tested: bool = True
    """Whether a rule or a formula reads its value."""
    categories: tuple[Category, ...] = ()
    """For a target that takes codes, in the order in which they were given out."""
    axis: Axis | None = None
    """For integer code, what the input's integers stand for."""


class Result(_Record):
    """One of the model's outputs."""

    name: str | None = None
    classes: tuple[Label, ...] = ()
    """By code, retired ones included. Empty for a number."""
    retired: tuple[Label, ...] = ()
    score_class: Label | None = None
    """Where two classes share one raw score, the one that a higher score speaks for."""

    @property
    def predicted(self) -> list[Label]:
        return [each for each in self.classes if each not in self.retired]


class Integers(_Record):
    """The types and scales of integer code."""

    input_type: str
    missing: int | None = None
    value_scale: int
    score_scale: int
    result_bits: int


class Interface(_Record):
    id: int | None = None
    """It stays while callers need no change. None for files from before it was recorded."""
    inputs: tuple[Input, ...]
    """By position, retired ones included."""
    outputs: tuple[Result, ...]
    integers: Integers | None = None
    rules: tuple[str, ...] = ()
    """The rule ids by number, for a target that numbers them."""

    @property
    def untested(self) -> set[str]:
        return {each.name for each in self.inputs if not each.is_tested}

    @property
    def checksum(self) -> int:
        """31 bits that tell interfaces apart, without what any retrain may change."""
        per_item = {"inputs": {"__all__": {"is_tested"}}, "outputs": {"__all__": {"name"}}}
        left_out: dict[str, Any] = {"id": True, "rules": True, **per_item}
        text = self.model_dump_json(exclude=left_out)
        return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4], "big") >> 1
