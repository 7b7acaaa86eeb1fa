"""A report's first page."""

from collections.abc import Iterator

from rulec.audit.quality import Classification
from rulec.audit.sections.part import Part
from rulec.audit.sections.quality import classification_blocks, headline, regression_blocks
from rulec.formats.words import counted, percent
from rulec.pages.blocks import (
    Block,
    Facts,
    Heading,
    Paragraph,
)

_ALGORITHMS = {"cart": "CART", "c45": "C4.5", "id3": "ID3"}


class Overview(Part):
    def summary(self) -> Iterator[Block]:
        book, outline = self.book, self.outline
        size = ("Rules", len(book.rules)) if outline.decides else ("Trees", outline.count)
        figures = headline(book.quality) if book.quality else []
        yield Paragraph(" ".join(self._introduction()))
        yield Facts([(size[0], f"{size[1]:,}"), *figures])
        yield from (Paragraph(each, "warning") for each in self._warnings())
        yield from (Paragraph(each, "note") for each in book.notes)

    def _introduction(self) -> Iterator[str]:
        audited, model = self.audited, self.audited.model
        if self.outline.decides:
            kind = "table" if audited.written else "tree"
            yield f"A {kind} of {counted(len(self.book.rules), 'rule')}"
        else:
            leaves = sum(len(tree.leaves) for tree in model.trees)
            yield f"An ensemble of {counted(self.outline.count, 'tree')} with {leaves:,} leaves"
        if model.training and model.training.algorithm in _ALGORITHMS:
            yield f"({_ALGORITHMS[model.training.algorithm]})"
        used = len(model.features) - len(model.unused_features)
        yield f"predicts {audited.output.name} from {used:,} of"
        yield f"{counted(len(model.features), 'input')}."
        if audited.has_adverse_side and audited.answers.valid.any():
            share = (
                audited.answers.predictions[audited.answers.valid, 0] == audited.adverse
            ).mean()
            yield f"It gives the adverse outcome, {audited.truth.adverse},"
            yield f"to {percent(share)} of the rows."

    def _warnings(self) -> Iterator[str]:
        book = self.book
        if book.judged_on == "training":
            yield "The model was trained on these rows. Expect worse figures on new ones."
        money = book.quality.money if isinstance(book.quality, Classification) else None
        if money and money.lost > money.best_constant:
            yield "At these costs, one answer for every row would lose less; see --cutoff."
        if errors := sum(each.is_error for each in book.lint):
            yield f"The checks found {counted(errors, 'error')}; see Checks."
        if book.drift and book.drift.verdict != "stable":
            yield f"The rows differ from those of training: {book.drift.verdict}. See Drift."

    def quality(self) -> Iterator[Block]:
        yield Heading("Quality")
        if (quality := self.book.quality) is None:
            yield Paragraph("No true outcomes were found to judge by; see --label and --positive.")
            return
        unknown = self.book.judged_on == "given"
        caution = " If the model was trained on them, expect worse on new rows." * unknown
        yield Paragraph(f"Measured on the {quality.rows:,} {self.judged}.{caution}")
        if isinstance(quality, Classification):
            yield from classification_blocks(quality)
        else:
            yield from regression_blocks(quality)
