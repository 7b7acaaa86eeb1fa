"""An ONNX graph that computes in doubles."""

from collections.abc import Mapping, Sequence
from functools import cache, reduce
from itertools import count

import numpy as np
from onnx import TensorProto, ValueInfoProto, helper

from rulec.artifact import Files
from rulec.errors import RulecError
from rulec.formats.names import Names, snake
from rulec.ir import Expr, Feature, Model, Output
from rulec.ir.formula import names_in
from rulec.layouts.tabulate import prepare
from rulec.passes.flatten import flatten
from rulec.targets.onnx.formulas import Formulas
from rulec.targets.onnx.graph import ML, Graph, tensor
from rulec.targets.onnx.trees import add_leaves, find_leaves
from rulec.targets.target import Exposes, Job, Options, Target

_OPSETS, _IR_VERSION = {"": 21, ML: 5}, 10
_ROWS = "rows"


def _emit(job: Job, _: Options) -> Files:
    builder = _Builder(prepare(job.model), job.own_names)
    nodes, constants = builder.graph.needed(each.name for each in builder.outputs)
    graph = helper.make_graph(nodes, job.name, builder.inputs, builder.outputs, constants)
    proto = helper.make_model(
        graph,
        producer_name="rulec",
        ir_version=_IR_VERSION,
        opset_imports=[helper.make_opsetid(*each) for each in _OPSETS.items()],
    )
    helper.set_model_props(proto, {"fingerprint": job.fingerprint})
    return job.files(
        {f"{job.name}.onnx": proto.SerializeToString(deterministic=True)},
        inputs=[each.name for each in builder.inputs],
    )


class _Builder:
    def __init__(self, model: Model, own_names: Mapping[str, str]) -> None:
        self.model, self.flat = model, flatten(model)
        self.inputs: list[ValueInfoProto] = []
        self.outputs: list[ValueInfoProto] = []
        names = Names(fixed := ["probabilities", "scores", "rule_id", "valid"])
        predictions = [
            names.claim(f"prediction_{snake(each.name, n)}" if n else "prediction")
            for n, each in enumerate(model.outputs)
        ]
        # An input cannot share an output's name, so such a feature gets a number after its own.
        taken = {*fixed, *predictions}
        wanted = [own_names.get(each.name, each.name) for each in model.features]
        own = Names([*taken, *wanted])
        ports = [own.claim(name) if name in taken else name for name in wanted]
        self.graph = graph = Graph([*taken, *ports, "input"])
        self.code_of = cache(self._code_of)

        self.matrix = self._read(ports)
        self.valid = self._valid()
        leaves = find_leaves(graph, model, self.flat, self.matrix, self.code_of)
        self.values = add_leaves(graph, model, self.flat, self.matrix, leaves)
        for name, value in model.formulas:
            self.values[name] = self.formulas.column(value, self.values)

        for name, output in zip(predictions, model.outputs, strict=True):
            self._predict(name, output)
        for name, exprs in (("probabilities", model.probabilities), ("scores", model.scores)):
            if exprs:
                self._give(name, self._numbers(exprs), TensorProto.DOUBLE, len(exprs))
        if model.rule:
            self._predict("rule_id", model.rule)
        elif model.single_tree:
            self._choose("rule_id", self.flat.rule_ids, leaves)
        self._give("valid", self.valid, TensorProto.BOOL)

    def _read(self, ports: Sequence[str]) -> str:
        """Declare the inputs, and give a matrix with a column for each, derived ones included."""
        model, graph = self.model, self.graph
        if any(feature.is_text for feature in model.features):
            matrix = graph.join(list(map(self._read_column, ports, model.features)))
        else:
            shape = (_ROWS, len(ports))
            self.inputs.append(helper.make_tensor_value_info("input", TensorProto.DOUBLE, shape))
            matrix = "input"
        self.first = graph.columns(matrix, [0])
        self.formulas = Formulas(graph, self.first)
        read = names_in(value for _, value in model.derived)
        names = {
            f.name: graph.columns(matrix, [i])
            for i, f in enumerate(model.features)
            if f.name in read
        }
        for name, value in model.derived:
            names[name] = self.formulas.column(value, names)
        return graph.join([matrix, *(names[name] for name, _ in model.derived)])

    def _read_column(self, port: str, feature: Feature) -> str:
        kind = TensorProto.STRING if feature.is_text else TensorProto.DOUBLE
        self.inputs.append(helper.make_tensor_value_info(port, kind, [_ROWS, 1]))
        if not feature.is_text:
            return port
        if "" in feature.codes:
            raise RulecError(
                f"{feature.name!r} has the empty string as a category, and in ONNX that means "
                "missing; make it a missing value or give it a name, and train again"
            )
        return self.graph.apply(
            "LabelEncoder",
            port,
            domain=ML,
            keys_strings=[*feature.codes, ""],
            values_tensor=tensor([*feature.category_numbers, np.nan], np.float64),
            default_tensor=tensor([-1.0], np.float64),
        )

    def _code_of(self, index: int) -> str:
        graph, feature = self.graph, self.model.features[index]
        value = graph.columns(self.matrix, [index])
        known = graph.apply(
            "LabelEncoder",
            value,
            domain=ML,
            keys_tensor=tensor(feature.category_numbers, np.float64),
            values_tensor=tensor(range(feature.unseen_code), np.int64),
            default_tensor=tensor([feature.unseen_code], np.int64),
        )
        missing = graph.integers(feature.unseen_code + 1)
        return graph.apply("Where", graph.apply("IsNaN", value), missing, known)

    def _valid(self) -> str:
        graph, features = self.graph, self.model.features
        refusals = [
            graph.apply("Equal", self.code_of(index), graph.integers(feature.unseen_code))
            for index, feature in enumerate(features)
            if feature.refuses_unseen
        ]
        if required := [index for index, feature in enumerate(features) if feature.required]:
            missing = graph.apply("IsNaN", graph.columns(self.matrix, required))
            most = graph.apply(
                "ReduceMax", graph.cast(missing, TensorProto.INT32), graph.integers([1])
            )
            refusals.append(graph.cast(most, TensorProto.BOOL))
        if not refusals:
            shape = graph.apply("Shape", self.first)
            return graph.apply("Expand", graph.constant(True, np.bool_), shape)
        return graph.apply("Not", reduce(lambda a, b: graph.apply("Or", a, b), refusals))

    def _numbers(self, exprs: Sequence[Expr]) -> str:
        table = self.graph.join([self.formulas.column(expr, self.values) for expr in exprs])
        return self._or_none(table, self.graph.scalar(np.nan))

    def _or_none(self, value: str, none: str) -> str:
        guarded = any(feature.is_guarded for feature in self.model.features)
        return self.graph.apply("Where", self.valid, value, none) if guarded else value

    def _predict(self, name: str, output: Output) -> None:
        if output.classes:
            place = self.graph.cast(
                self.formulas.column(output.value, self.values), TensorProto.INT64
            )
            self._choose(name, output.classes, place)
        else:
            self._give(name, self._numbers([output.value]), TensorProto.DOUBLE)

    def _choose(self, name: str, labels: Sequence[object], place: str) -> None:
        """Give the label at `place`; where there is no answer, the nearest thing to none."""
        kind = np.array(labels).dtype.kind
        if kind not in "Ufib":
            raise RulecError("its classes do not fit a 64-bit integer; give them as text")
        no_integer = next(each for each in count(-1, -1) if each not in labels)
        none = {"U": "", "f": np.nan, "i": no_integer, "b": False}[kind]
        table = np.array([*labels, none], dtype=object)
        dtype = {"U": object, "f": np.float64, "i": np.int64, "b": np.bool_}[kind]
        place = self._or_none(place, self.graph.integers(len(labels)))
        chosen = self.graph.apply("Gather", self.graph.constant(table, dtype), place)
        self._give(name, chosen, helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def _give(self, name: str, value: str, kind: int, width: int | None = None) -> None:
        shape = [] if width is None else [width]
        self.graph.apply("Reshape", value, self.graph.integers([-1, *shape]), named=name)
        self.outputs.append(helper.make_tensor_value_info(name, kind, [_ROWS, *shape]))


TARGET = Target(Options, _emit, lambda _: Exposes.POSITIONS)
