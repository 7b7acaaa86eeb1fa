"""What a target is, and what it is given."""

import hashlib
import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from typing import Any, Generic, NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict

from rulec.artifact import Files, FixedPoint, Manifest, Signature
from rulec.attribution.lowering import reasons_model
from rulec.attribution.reasons import Reasons
from rulec.errors import located, some
from rulec.evaluate import Evaluator
from rulec.evaluate.rows import encode
from rulec.formats.glossary import Reason, glossary_of
from rulec.formats.interface import Interface
from rulec.formats.inventory import Checksums
from rulec.formats.model_writer import fingerprint
from rulec.formats.rules.document import Document
from rulec.ir import Model
from rulec.passes.arrange import arranged_rows, with_features
from rulec.passes.flatten import Floats
from rulec.targets.interface.changes import changed_meanings


class Options(BaseModel):
    """A target's options are the fields of a subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class ReasonOptions(Options):
    """For a target that can give the reasons for a decline."""

    reasons: bool = False
    positive: str | bool | int | float | None = None
    recipe: Any = None
    """It has the wording."""
    data: Any = None
    """Rows, for what the model did not keep of its training."""


OptionsT = TypeVar("OptionsT", bound=Options)


class Exposes(Enum):
    """What a target's callers use in place of names, and what a later build must therefore keep."""

    NOTHING = auto()
    POSITIONS = auto()
    """The order of the inputs and of the classes."""
    CODES = auto()
    """Those, and the codes of text categories."""


class CompiledReasons(NamedTuple):
    """The reasons for a decline, over the inputs and classes of a job's model."""

    source: Reasons
    model: Model
    """Its outputs are places in `listed`."""
    adverse: int

    @property
    def listed(self) -> list[Reason]:
        return self.source.listed


@dataclass(frozen=True)
class Job:
    target: str
    model: Model
    """With the inputs, categories and classes in the order that the files are to have."""
    name: str
    fingerprint: str
    """For the files to carry. It is the model's, unless more than that settles what they return."""
    document: Document | None
    """The rule table that the model was read from."""
    original: Model
    """The model as the user gave it."""
    model_fingerprint: str
    own_names: Mapping[str, str] = field(default_factory=dict)
    """What the user's data calls a feature, where it has a space for the model's underscore."""
    earlier: Interface | None = None
    """That of the build whose callers must go on working."""
    interface: Interface | None = None
    changes: tuple[str, ...] = ()
    read: frozenset[str] = frozenset()
    """For files with an interface, the names of the inputs that callers must fill."""
    reasons: CompiledReasons | None = None

    def depending_on(self, *facts: object) -> "Job":
        """The job, with a fingerprint that also changes with `facts`, which are JSON values."""
        text = json.dumps([self.fingerprint, *facts])
        return replace(self, fingerprint=hashlib.sha256(text.encode()).hexdigest()[:16])

    def exposing(self, interface: Interface, causes: Sequence[str] = ()) -> "Job":
        """The job, for files with this interface. It keeps the earlier id if no meaning changes."""
        changes = changed_meanings(self.earlier, interface) if self.earlier else []
        kept_id = self.earlier.id if self.earlier and not changes else None
        return replace(
            self,
            interface=interface.model_copy(update={"id": kept_id or interface.checksum}),
            changes=(*causes, *changes) if changes else (),
        )

    def rows(self, data: Any) -> Floats | None:
        """The user's rows, encoded for `model`."""
        if data is None:
            return None
        rows = encode(data, self.original.features, self.original.unused_features)
        return arranged_rows(rows, self.original.features, self.model.features)

    def with_reasons(self, options: ReasonOptions) -> "Job":
        """They are worked out on the original model, so that their ties go as in Python."""
        if not options.reasons:
            return self
        model, policy = self.original, self.document.policy if self.document else None
        data, glossary = options.data, glossary_of(options.recipe)
        rows = None if data is None else encode(data, model.features, model.unused_features)
        with located("reasons"):
            reasons = Reasons.of(Evaluator(model), policy, glossary, options.positive, rows)
        ranking = reasons_model(reasons)
        adverse = self.model.outputs[0].classes.index(model.outputs[0].classes[reasons.adverse])
        compiled = CompiledReasons(reasons, with_features(ranking, self.model.features), adverse)
        job = self.depending_on(fingerprint(ranking), adverse, [r.code for r in reasons.listed])
        return replace(job, reasons=compiled)

    def files(
        self,
        contents: Mapping[str, bytes],
        *,
        signature: Signature | None = None,
        fixed_point: FixedPoint | None = None,
        notes: Sequence[str] = (),
        warnings: Sequence[str] = (),
        **details: Any,
    ) -> Files:
        """Wrap up the result. `details` go into the manifest, for the target's runner."""
        reasons = self.reasons.source if self.reasons else None
        is_plain = self.fingerprint == self.model_fingerprint
        manifest = Manifest(
            target=self.target,
            name=self.name,
            fingerprint=self.model_fingerprint,
            file_fingerprint=None if is_plain else self.fingerprint,
            files=tuple(contents),
            checksums={
                name: Checksums.of(name, content, details.get("dialect"))
                for name, content in contents.items()
            },
            signature=signature or Signature.of(self.model),
            interface=self.interface,
            fixed_point=fixed_point,
            reasons=reasons.basis if reasons else None,
            details=details,
        )
        if reasons and (unworded := reasons.unworded):
            notes = [*notes, f"These reasons have no wording in a recipe: {some(unworded, 5)}."]
        return Files(contents, manifest, tuple(notes), tuple(warnings), self.changes)


@dataclass(frozen=True)
class Target(Generic[OptionsT]):
    options: type[OptionsT]
    emit: Callable[[Job, OptionsT], Files]
    exposes: Callable[[OptionsT], Exposes] = lambda _: Exposes.NOTHING
