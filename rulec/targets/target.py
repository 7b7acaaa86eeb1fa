"""What a target is, and what it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from rulec.artifact import Files, FixedPoint, Manifest, Signature
from rulec.attribution.reasons import Reasons
from rulec.errors import located, some
from rulec.evaluate import Evaluator
from rulec.evaluate.rows import encode
from rulec.formats.glossary import glossary_of
from rulec.formats.inventory import Checksums
from rulec.formats.rules.document import Document
from rulec.ir import Model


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


@dataclass(frozen=True)
class Job:
    target: str
    model: Model
    name: str
    fingerprint: str
    document: Document | None = None
    """The rule table that the model was read from."""

    def reasons(self, options: ReasonOptions) -> Reasons | None:
        if not options.reasons:
            return None
        model, policy = self.model, self.document.policy if self.document else None
        data, glossary = options.data, glossary_of(options.recipe)
        rows = None if data is None else encode(data, model.features, model.unused_features)
        with located("reasons"):
            return Reasons.of(Evaluator(model), policy, glossary, options.positive, rows)

    def files(
        self,
        contents: Mapping[str, bytes],
        *,
        signature: Signature | None = None,
        fixed_point: FixedPoint | None = None,
        reasons: Reasons | None = None,
        notes: Sequence[str] = (),
        warnings: Sequence[str] = (),
        **details: Any,
    ) -> Files:
        """Wrap up the result. `details` go into the manifest, for the target's runner."""
        manifest = Manifest(
            target=self.target,
            name=self.name,
            fingerprint=self.fingerprint,
            files=tuple(contents),
            checksums={
                name: Checksums.of(name, content, details.get("dialect"))
                for name, content in contents.items()
            },
            signature=signature or Signature.of(self.model),
            fixed_point=fixed_point,
            reasons=reasons.basis if reasons else None,
            details=details,
        )
        if reasons and (unworded := reasons.unworded):
            notes = [*notes, f"These reasons have no wording in a recipe: {some(unworded, 5)}."]
        return Files(contents, manifest, tuple(notes), tuple(warnings))


@dataclass(frozen=True)
class Target(Generic[OptionsT]):
    options: type[OptionsT]
    emit: Callable[[Job, OptionsT], Files]
