"""The columns of a table of results, the same in SQL and in `rulec predict`."""

from collections.abc import Callable

from rulec.formats.names import Names, shortened, snake
from rulec.ir import Model


def result_columns(
    model: Model, legal: Callable[[str], str] = str, reasons: int = 0
) -> dict[str, list[str]]:
    """The columns that hold each kind of answer."""
    names = Names()

    def claim(*parts: object) -> str:
        return names.claim(legal(shortened("_".join(map(str, parts)))))

    several = len(model.outputs) > 1
    owners = [[snake(each.name, n)] if several else [] for n, each in enumerate(model.outputs)]
    layout = {
        "predictions": [claim("prediction", *owner) for owner in owners],
        "probabilities": [
            claim("probability", *owner, each)
            for owner, output in zip(owners, model.outputs, strict=True)
            for each, _ in zip(output.classes, output.probabilities, strict=False)
        ],
        "rules": [claim("rule_id")] if model.has_rules else [],
    }
    if reasons:
        layout["reasons"] = [claim("reason", rank + 1) for rank in range(reasons)]
    if model.scores == model.implied_scores:
        layout["scores"] = layout["probabilities" if model.is_classifier else "predictions"]
    else:
        count = len(model.scores)
        layout["scores"] = [claim("score", *([n] if count > 1 else [])) for n in range(count)]
    return layout
