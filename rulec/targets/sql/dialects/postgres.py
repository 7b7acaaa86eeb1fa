import re
from collections.abc import Sequence

from rulec.ir import Label
from rulec.targets.sql.dialects.dialect import Dialect, Limit, NotText, spliced, standard_text

_DOUBLE = "NULLIF(CAST({0} AS float8), 'NaN')"

_FUNCTION = """\
CREATE OR REPLACE FUNCTION {name}({parameters})
RETURNS TABLE ({results})
LANGUAGE sql IMMUTABLE PARALLEL SAFE AS ${tag}$
{body}
${tag}$;

-- An earlier version with other parameters would go on answering its callers, so it is dropped.
DO $$
DECLARE
  latest oid := to_regprocedure(quote_ident(current_schema()) || '.{name}({types})');
  earlier regprocedure;
BEGIN
  FOR earlier IN
    SELECT p.oid FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_proc q USING (pronamespace, proname)
    WHERE q.oid = latest AND p.oid <> latest
      AND p.prosrc LIKE '%AS "model_fingerprint"%FROM step%'
  LOOP
    EXECUTE 'DROP FUNCTION ' || earlier;
  END LOOP;
END
$$;"""


def _text(text: str) -> str:
    """An E string means the same whatever `standard_conforming_strings` is."""
    return ("E" if "\\" in text else "") + standard_text(text.replace("\\", "\\\\"))


_TEXT = spliced("CHR({})", _text)


def _array(values: Sequence[Label]) -> str:
    """One literal, which is planned far sooner than ARRAY[...] of as many."""
    kinds = set(map(type, values))
    if str not in kinds:
        kind = "float8" if float in kinds else "boolean" if kinds == {bool} else "bigint"
        return f"'{{{','.join(map(repr, values))}}}'::{kind}[]"
    quoted = ('"' + re.sub(r'["\\]', r"\\\g<0>", str(each)) + '"' for each in values)
    return _TEXT("{" + ",".join(quoted) + "}") + "::text[]"


DIALECT = Dialect(
    title="PostgreSQL",
    max_name_bytes=63,
    ignores_case=False,
    double=lambda value: f"'{value!r}'::float8",
    cut=lambda value: repr(value).removesuffix(".0"),
    text=_TEXT,
    double_type="float8",
    text_type="text",
    integer_type="bigint",
    boolean_type="boolean",
    read_number=_DOUBLE,
    # No cast takes both a boolean and a number. A quoted literal takes the column's own type.
    read_flag="CASE WHEN {0} = '0' THEN 0 WHEN {0} = '1' THEN 1 "
    "WHEN pg_typeof({0}) = 'real'::regtype THEN NULLIF({0}::text::real, 'NaN') "
    "ELSE NULLIF({0}::text::float8, 'NaN') END",
    as_double=_DOUBLE,
    nan_is_largest=True,
    read_text='CAST({0} AS text) COLLATE "C"',
    read_padded='CASE WHEN {0} IS NOT NULL THEN concat({0}) END COLLATE "C"',
    padded_type="bpchar",
    not_text=NotText(
        "pg_typeof({0}) = ANY ('{{int2,int4,int8,numeric,float4,float8,bool}}'::regtype[])",
        "CAST({0} AS text) !~ '^-?[0-9]+$'",
        "CAST('the categories are text, and this is not: ' || {0} AS integer)::text",
    ),
    # PostgreSQL raises an error where others give zero or infinity.
    exp="CASE WHEN {0} < -700 THEN 0 WHEN {0} > 709.782712893384 THEN 'Infinity' ELSE EXP({0}) END",
    fence="OFFSET 0",
    lateral=True,
    element="({items})[{index}]",
    items=_array,
    function=_FUNCTION,
    limits={
        "columns": Limit(1664, "MaxTupleAttributeNumber"),
        "parameters": Limit(100, "max_function_args"),
    },
)
