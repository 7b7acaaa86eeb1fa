"""One C99 header that uses integers only.

A single tree's answers are worked out here, leaf by leaf. An ensemble sums in fixed point, with a
proven bound on the error. Where that leaves a label open, it repeats Python's own double operations
in integer arithmetic, since no fixed precision gets every near tie right.
"""

from dataclasses import asdict

from rulec.artifact import Files, FixedPoint
from rulec.formats.interface import Integers, Interface
from rulec.passes.grid import Axis
from rulec.render import render
from rulec.targets.c_fixed import extras
from rulec.targets.c_fixed.arithmetic import routines
from rulec.targets.c_fixed.budget import choose_program
from rulec.targets.c_fixed.columns import integer, natural, word_type
from rulec.targets.c_fixed.forest import Kind, rings
from rulec.targets.c_fixed.keeping import unscaled_warnings
from rulec.targets.c_fixed.options import FixedOptions, by_feature, for_arranged
from rulec.targets.c_fixed.outputs import PROBABILITY_SCALE
from rulec.targets.c_fixed.parts import linked
from rulec.targets.c_fixed.program import Program
from rulec.targets.c_fixed.subject import Subject
from rulec.targets.c_literals import strings
from rulec.targets.curly import class_remarks, comment
from rulec.targets.interface.keep import describe_input
from rulec.targets.target import Exposes, Job, Target


def _emit(job: Job, options: FixedOptions) -> Files:
    options = for_arranged(options, job.original, job.model)
    subject = Subject(job, options)
    program = choose_program(subject, options)
    job = job.exposing(_interface(job, subject), subject.causes).depending_on(_facts(program))
    contents = {f"{job.name}.h": _header(job, options, program)}
    if options.arduino:
        contents["library.properties"] = render("c-fixed/library.properties.j2", job=job)
    fixed_point = FixedPoint(
        grid=subject.grid,
        value_scale=subject.scales.value,
        probability_scale=PROBABILITY_SCALE,
        score_scale=subject.scales.score,
        undecided_within=program.open_within,
        flash_budget=options.flash_budget,
    )
    known = {
        feature.name: list(zip(feature.codes, subject.grid.category_values(feature), strict=True))
        for feature in subject.model.features
        if feature.categories
    }
    chosen = f"predict uses {program.title}, and at most about {program.flash:,} bytes of flash."
    return job.files(
        contents,
        fixed_point=fixed_point,
        notes=[*subject.notes, *([chosen] if options.flash_budget else [])],
        warnings=[*subject.warnings, *unscaled_warnings(job, options, subject.grid)],
        categories=known,
        values=extras.checked_values(subject),
        inside=extras.inside_ranges(subject),
        self_test=options.self_test,
        constants=subject.constants.public,
        longest_rule_id=max((len(each.encode()) for each in subject.rule_ids), default=0),
    )


def _interface(job: Job, subject: Subject) -> Interface:
    """The job's interface, with all that the integers stand for."""
    assert job.interface is not None
    grid, scales, untested = subject.grid, subject.scales, job.interface.untested
    before = {each.name: each for each in job.earlier.inputs} if job.earlier else {}
    inputs = [
        describe_input(each, before.get(each.name), each.name in job.read, coded=True).model_copy(
            update={"axis": axis, "is_tested": each.name not in untested}
        )
        for each, axis in zip(subject.model.features, grid.axes, strict=True)
    ]
    integers = Integers(
        input_type=grid.type_name,
        missing=grid.missing,
        value_scale=scales.value,
        score_scale=scales.score,
        result_bits=scales.bits,
    )
    return Interface(
        inputs=tuple(inputs),
        outputs=job.interface.outputs,
        integers=integers,
        rules=subject.rule_ids,
    )


def _facts(program: Program) -> list[object]:
    """What settles a header's answers, besides the model."""
    subject = program.subject
    codes = [feature.category_numbers for feature in subject.model.features]
    outside = extras.outside_conditions(subject)
    return [
        asdict(subject.grid),
        codes,
        subject.scales,
        subject.rule_ids,
        outside,
        program.open_within,
    ]


def _header(job: Job, options: FixedOptions, program: Program) -> bytes:
    subject, model, grid = program.subject, program.subject.model, program.subject.grid
    parts = linked(list(program.entry_points.values()))
    used = {op for part in parts for op in part.operations}
    return render(
        "c-fixed/header.h.j2",
        name=job.name,
        NAME=job.name.upper(),
        fingerprint=job.fingerprint,
        model_fingerprint=job.model_fingerprint,
        interface=job.interface,
        class_remarks=class_remarks(job.interface, subject.constants),
        subject=subject,
        model=model,
        grid=grid,
        program=program,
        parts=parts,
        linked=linked,
        routines=routines(used),
        inputs=extras.describe_inputs(subject, by_feature("unit", options.unit, model)),
        scale_constants=(scales := extras.scale_constants(subject)),
        small_scales=[name for name, text in scales.items() if text.isdigit() and text != "1"],
        scale_literal=extras.scale_literal,
        has_wide_scale=any(axis.scale >= extras.WIDE_SCALE for axis in grid.axes),
        converted={index: axis for index, axis in enumerate(grid.axes) if axis != Axis()},
        outside=extras.outside_conditions(subject),
        self_test=extras.self_test(subject) if options.self_test else None,
        value_type="float" if grid.floats else f"{grid.type_name}_t",
        key_type="int32_t" if grid.floats else f"{job.name}_value_t",
        word=word_type(grid),
        probability_scale=PROBABILITY_SCALE,
        Kind=Kind,
        rings=rings,
        integer=integer,
        natural=natural,
        strings=strings,
        comment=comment,
    )


TARGET = Target(FixedOptions, _emit, lambda _: Exposes.CODES)
