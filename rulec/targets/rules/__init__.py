"""A flat table with one rule per line, which `rulec.load` reads back. Its views are beside it."""

from functools import cached_property

from rulec.artifact import Files, Signature
from rulec.formats.rules.document import Document
from rulec.formats.rules.reader import read_document
from rulec.ir import Policy
from rulec.layouts.listing import list_rules
from rulec.passes.shorten import outcomes_only, simplified
from rulec.targets.rules.text import write_policy
from rulec.targets.target import Job, Options, Target


class RulesOptions(Options):
    outcomes_only: bool = False
    simplify: bool = False


class Listing:
    """A job's model as a rule table. One that was read from a table stays as it was written."""

    def __init__(self, job: Job, options: RulesOptions) -> None:
        self.job, self.options = job, options
        self.rewritten = options.outcomes_only or options.simplify

    @cached_property
    def _policy(self) -> Policy:
        job = self.job
        policy = job.document.policy if job.document else list_rules(job.model)
        policy = outcomes_only(policy) if self.options.outcomes_only else policy
        return simplified(policy) if self.rewritten else policy

    @cached_property
    def text(self) -> str:
        if self.job.document and not self.rewritten:
            return self.job.document.text
        return write_policy(self._policy, self.job.document)

    @cached_property
    def document(self) -> Document:
        return (not self.rewritten and self.job.document) or read_document(self.text)

    @property
    def keeps_ids(self) -> bool:
        """Whether the table's ids are those that the model's other targets give."""
        if self.rewritten or self.job.document:
            return not self.rewritten
        tree = self.job.model.single_tree
        ids = [leaf.id.casefold() for leaf in tree.leaves if leaf.id] if tree else []
        return tree is not None and len(set(ids)) == len(ids)

    def files(self, suffix: str, content: bytes) -> Files:
        signature = Signature.of(self.job.model)
        changes: dict[str, int] = {"rules": signature.rules and self.keeps_ids}
        changes |= {"probabilities": 0, "scores": 0} if self.options.outcomes_only else {}
        return self.job.files(
            {f"{self.job.name}.{suffix}": content},
            signature=signature.model_copy(update=changes),
        )


def _emit(job: Job, options: RulesOptions) -> Files:
    listing = Listing(job, options)
    return listing.files("rules", listing.text.encode())


TARGET = Target(RulesOptions, _emit)
