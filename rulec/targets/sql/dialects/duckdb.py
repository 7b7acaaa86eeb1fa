from rulec.targets.sql.dialects.dialect import Dialect, Limit

_DOUBLE = "NULLIF(CAST({0} AS DOUBLE), CAST('NaN' AS DOUBLE))"

DIALECT = Dialect(
    title="DuckDB",
    read_number=_DOUBLE,
    as_double=_DOUBLE,
    read_text='CAST({0} AS VARCHAR) COLLATE "binary"',
    common_last=True,
    slow_lists=range(5, 65),  # Before 2.0 each becomes a join, and a thousand take minutes.
    trees_per_stage=6,
    element="[{items}][{index}]",
    function="CREATE OR REPLACE MACRO {name}({parameters}) AS TABLE\n{body};",
    parameter="{name}",
    limits={"stages": Limit(900, "max_expression_depth")},
)
