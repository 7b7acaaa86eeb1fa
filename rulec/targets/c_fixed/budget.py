"""Choosing among the layouts, by what the user optimizes and the flash that there is."""

from copy import copy

from rulec.errors import RulecError
from rulec.targets.c_fixed import layouts
from rulec.targets.c_fixed.ensemble_program import EnsembleProgram
from rulec.targets.c_fixed.layouts import Layout
from rulec.targets.c_fixed.options import FixedOptions
from rulec.targets.c_fixed.program import Program
from rulec.targets.c_fixed.subject import Subject
from rulec.targets.c_fixed.tree_program import TreeProgram

_NEARLY = 1.015
"""A layout this close to the smallest will do for size, since the last bytes cost much time."""


def choose_program(subject: Subject, options: FixedOptions) -> Program:
    """The fastest that is allowed, and that fits."""
    programs = _programs(subject, options)
    if options.optimize == "size":
        least = min(program.flash for program in programs)
        programs = [program for program in programs if program.flash <= least * _NEARLY]
    if (budget := options.flash_budget) is None:
        return programs[0]
    for program in programs:
        if program.flash <= budget:
            return program
    least = min(program.flash for program in programs)
    raise RulecError(
        f"the smallest layout takes up to about {least:,} bytes, {least - budget:,} over the flash "
        f"budget of {budget:,}; use coarser scales, or fewer or smaller trees"
        + _undecided_hint(subject, options, least)
    )


def _programs(subject: Subject, options: FixedOptions) -> list[Program]:
    kind = TreeProgram if subject.model.single_tree else EnsembleProgram
    return [kind(subject, each) for each in _allowed(subject, options)]


def _undecided_hint(subject: Subject, options: FixedOptions, least: int) -> str:
    """A sentence on the option `undecided`, if that would make the header smaller."""
    if options.undecided or subject.model.single_tree or not subject.model.is_classifier:
        return ""
    relaxed = copy(subject)
    relaxed.may_be_undecided = True
    programs = _programs(relaxed, options.model_copy(update={"undecided": True}))
    if (smaller := min(program.flash for program in programs)) >= least:
        return ""
    return (
        ". With the option undecided (--undecided), which reports a near tie and does not settle "
        f"it, the header takes about {smaller:,} bytes"
    )


def _allowed(subject: Subject, options: FixedOptions) -> list[Layout]:
    """The fastest first."""
    if options.optimize == "constant-time":
        return [layouts.STEADY]
    if options.optimize != "size" and options.flash_budget is None:
        return [layouts.SPEED if options.optimize == "speed" else layouts.DEFAULT]
    # Without the exact step, a vote is no longer an addition to it.
    voting = [each._replace(votes=True) for each in layouts.SMALL if options.undecided]
    # An ensemble's branches come on top of its tables, so they are never the smallest.
    is_bulky = options.optimize == "size" and not subject.model.single_tree
    fast = layouts.FAST[2 * is_bulky :]
    return [*fast, *voting, *layouts.SMALL]
