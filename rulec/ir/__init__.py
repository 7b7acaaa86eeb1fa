"""The one representation that every trainer and importer makes and every target spells."""

from rulec.ir.dtypes import ColumnType
from rulec.ir.formula import Call, Expr, Formula, Name, call
from rulec.ir.model import (
    Bands,
    Ensemble,
    Feature,
    Label,
    Model,
    Output,
    Precision,
    Training,
    Unseen,
)
from rulec.ir.policy import Outcome, Policy, Rule, RuleTable
from rulec.ir.region import Box, Categories, Numbers, Region
from rulec.ir.tree import (
    Candidate,
    CategorySplit,
    Leaf,
    Linear,
    Node,
    NumberSplit,
    Split,
    Stats,
    Tree,
)
from rulec.ir.validate import validate

__all__ = [
    "Bands",
    "Box",
    "Call",
    "Candidate",
    "Categories",
    "CategorySplit",
    "ColumnType",
    "Ensemble",
    "Expr",
    "Feature",
    "Formula",
    "Label",
    "Leaf",
    "Linear",
    "Model",
    "Name",
    "Node",
    "NumberSplit",
    "Numbers",
    "Outcome",
    "Output",
    "Policy",
    "Precision",
    "Region",
    "Rule",
    "RuleTable",
    "Split",
    "Stats",
    "Training",
    "Tree",
    "Unseen",
    "call",
    "validate",
]
