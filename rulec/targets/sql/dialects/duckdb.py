from rulec.targets.sql.dialects.dialect import Dialect, Limit, NotText

_NOT_NAN = "NULLIF({0}, CAST('NaN' AS DOUBLE))"
_WIDE = "DECIMAL[(](1[6-9]|[23].),.*|U?HUGEINT|BIGNUM"
"""The types whose cast to DOUBLE may round twice, as it does before DuckDB 2.0. There,
1.14 in a DECIMAL(38, 18) becomes 1.1400000000000001. A cast through text rounds once."""

DIALECT = Dialect(
    title="DuckDB",
    # The planner knows the column's type, so only one of the two casts is left to run.
    read_number=_NOT_NAN.format(
        f"IF(typeof({{0}}) SIMILAR TO '{_WIDE}', {{0}}::VARCHAR::DOUBLE, {{0}}::DOUBLE)"
    ),
    as_double=_NOT_NAN.format("CAST({0} AS DOUBLE)"),
    read_text='CAST({0} AS VARCHAR) COLLATE "binary"',
    not_text=NotText(
        "typeof({0}) SIMILAR TO 'U?[A-Z]*INT(EGER)?|BIGNUM|DECIMAL.*|FLOAT|DOUBLE|BOOLEAN'",
        "{0}::VARCHAR NOT SIMILAR TO '-?[0-9]+'",
        "error('the categories are text, and this is not: ' || {0}::VARCHAR)",
    ),
    common_last=True,
    slow_lists=range(5, 65),  # Before 2.0 each becomes a join, and a thousand take minutes.
    trees_per_stage=6,
    element="[{items}][{index}]",
    function="CREATE OR REPLACE MACRO {name}({parameters}) AS TABLE\n{body};",
    parameter="{name}",
    typed_parameters=False,
    limits={"stages": Limit(900, "max_expression_depth")},
)
