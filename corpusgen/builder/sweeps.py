"""Sweeps: a list of values for one step's `cer` or `rate`, which expands to one config for each value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from corpusgen.builder.yaml_loader import KeyPath
from corpusgen.dataset.manifest import Sweep
from corpusgen.transforms.base import Step

SWEEP_PARAMETERS = ("cer", "rate")


class SweepError(ValueError):
    """A sweep is invalid. `key_path` locates it in the recipe."""

    def __init__(self, key_path: KeyPath, message: str) -> None:
        super().__init__(message)
        self.key_path = key_path


@dataclass(frozen=True)
class SweepMember:
    """The origin of a config that a sweep generated."""

    family: str
    """The name of the config in the recipe file."""
    step_index: int
    step_key: str
    parameter: str
    level: float


def expand_sweeps(configs: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, SweepMember]]:
    """Replace each sweep in the unvalidated `configs` of a recipe by one config for each level.

    Args:
        configs: The value of the recipe key `configs`.

    Returns:
        The expanded configs in order, and the origin of each generated config.

    Raises:
        SweepError: A config has several lists, a list is empty or not numeric, or a generated name is in use.
    """
    expanded: dict[str, Any] = {}
    members: dict[str, SweepMember] = {}
    for family, steps in configs.items():
        swept = [
            (index, key, parameter)
            for index, step in enumerate(steps if isinstance(steps, list) else ())
            for key, parameters in (step.items() if isinstance(step, dict) else ())
            for parameter in SWEEP_PARAMETERS
            if isinstance(parameters, dict) and isinstance(parameters.get(parameter), list)
        ]
        if not swept:
            expanded[family] = steps
            continue
        index, key, parameter = swept[-1]
        key_path, levels = ("configs", family, index, key, parameter), steps[index][key][parameter]
        if len(swept) > 1:
            raise SweepError(key_path, f'config "{family}" sweeps {len(swept)} parameters; only one can be a list')
        if not levels or any(type(level) not in (int, float) for level in levels):
            raise SweepError(key_path, f'"{parameter}" must be a number or a list of numbers, such as [0.02, 0.1]')
        for level in levels:
            name = f"{family}_{level:g}"
            if name in configs or name in expanded:
                raise SweepError(key_path, f'level {level:g} generates the config "{name}", which already exists')
            step = steps[index] | {key: steps[index][key] | {parameter: level}}
            expanded[name] = [*steps[:index], step, *steps[index + 1 :]]
            members[name] = SweepMember(family, index, key, parameter, float(level))
    return expanded, members


def collapse_sweeps(configs: Mapping[str, Any], members: Mapping[str, SweepMember]) -> dict[str, Any]:
    """Invert `expand_sweeps` on serialized `configs`, which it modifies."""
    collapsed: dict[str, Any] = {}
    for name, steps in configs.items():
        if (member := members.get(name)) is None:
            collapsed[name] = steps
            continue
        [parameters] = collapsed.setdefault(member.family, steps)[member.step_index].values()
        if not isinstance(parameters[member.parameter], list):
            parameters[member.parameter] = []
        parameters[member.parameter].append(member.level)
    return collapsed


def create_sweep_entry(
    name: str, configs: Mapping[str, Sequence[Step]], members: Mapping[str, SweepMember]
) -> Sweep | None:
    """Return the manifest's record of the sweep that generated the config `name`, or None if none did."""
    if (member := members.get(name)) is None:
        return None
    other_steps = [step for index, step in enumerate(configs[name]) if index != member.step_index]
    baselines = [
        *(other for other, origin in members.items() if origin.family == member.family and not origin.level),
        *(other for other, steps in configs.items() if list(steps) == other_steps),
    ]
    return Sweep(
        family=member.family,
        level=member.level,
        position=str(member.step_index + 1),
        baseline=next((other for other in baselines if other in configs), None),
    )
