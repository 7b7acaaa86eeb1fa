"""A single tree as one bare CASE, to paste into a query."""

from collections.abc import Sequence

from rulec.errors import RulecError
from rulec.formats.notation import word
from rulec.ir import Leaf, Model, Name
from rulec.layouts.branches import Choice, nest
from rulec.render import render
from rulec.targets.sql.inputs import checked, readers
from rulec.targets.sql.notation import SqlNotation
from rulec.targets.sql.select import check_limit
from rulec.targets.sql.stages import Value, count_operands, plain


def write_expression(model: Model, notation: SqlNotation, columns: Sequence[str]) -> str:
    """The prediction of a prepared model. `columns` names each feature's column."""
    (output, *others), dialect = model.outputs, notation.dialect
    if others or (tree := model.single_tree) is None:
        cause = "knock-outs that are too many for one tree" if model.rule else "an ensemble"
        raise RulecError(f"an expression has no form for {'several outputs' if others else cause}")
    quoted = list(map(dialect.bare_quote or dialect.quote, columns))
    pairs = zip(model.features, readers(model, dialect), quoted, strict=True)
    inputs = {  # Numbers are checked only once, by the first arms.
        each.name: (checked(reader, each, dialect) if each.is_text else reader).format(column)
        for each, reader, column in pairs
    }
    for name, value in model.derived:
        inputs[name] = dialect.as_double.format(f"({notation.formula(value, inputs)})")
    assert isinstance(output.value, Name)
    place = model.sums.index(output.value.name)

    def outcome(_: int, leaf: Leaf) -> Value:
        value = leaf.values[place]
        said = output.classes[int(value)] if output.classes else value
        return Value(notation.label(said), notation.comment(word(leaf.id or "")))

    case = nest(
        tree,
        model.inputs,
        lambda at, region: notation.condition(
            inputs[model.inputs[at].name], model.inputs[at], region
        ),
        outcome,
        notation.suits_else,
    )
    arms = []
    if dialect.words:
        test, error, _ = dialect.words
        numeric = (at for at, each in enumerate(model.features) if not each.is_text)
        read = [quoted[at] for at in numeric if at in model.used_inputs]
        arms = [(test.format(each), plain(error.format(each))) for each in read]
    arms += [(test, plain("NULL")) for test in notation.refusals(model.features, inputs)]
    case = Choice(arms + case.arms, case.otherwise)
    if "operands" in dialect.limits:
        check_limit(dialect, "operands", count_operands(case))
    return render("sql/expression.sql.j2", case=case).decode().rstrip()
