"""What a target is, and what it is given."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic import BaseModel, ConfigDict

from rulec.artifact import Files, FixedPoint, Manifest, Signature
from rulec.formats.rules.document import Document
from rulec.ir import Model


class Options(BaseModel):
    """A target's options are the fields of a subclass."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Job:
    target: str
    model: Model
    name: str
    fingerprint: str
    document: Document | None = None
    """The rule table that the model was read from."""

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
        manifest = Manifest(
            target=self.target,
            name=self.name,
            fingerprint=self.fingerprint,
            files=tuple(contents),
            signature=signature or Signature.of(self.model),
            fixed_point=fixed_point,
            details=details,
        )
        return Files(contents, manifest, tuple(notes), tuple(warnings))


@dataclass(frozen=True)
class Target(Generic[OptionsT]):
    options: type[OptionsT]
    emit: Callable[[Job, OptionsT], Files]
