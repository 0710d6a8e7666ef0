"""The grouping of assessed configs into sweep families."""

from collections.abc import Iterable
from dataclasses import dataclass

from corpusgen.scoring.inputs.gold import GoldData


@dataclass(frozen=True, slots=True)
class SweepFamily:
    """Configs that differ only in the level of one noise step."""

    name: str
    unit: str
    """The unit that the denominator of the step's realized rate counts."""
    noise_by_config: dict[str, float]
    """The realized rate of each config, in order of the requested level.

    The first config is the baseline: the one without the noise or, if that was not scored, the lowest level.
    """

    @property
    def baseline(self) -> str:
        """The config from which losses are measured."""
        return next(iter(self.noise_by_config))


def group_families(golds: Iterable[GoldData]) -> list[SweepFamily]:
    """Return the sweep families that have at least two configs among `golds`, counting the baseline."""
    by_config = {gold.config or "": gold for gold in golds}
    members: dict[str, list[tuple[float, str, float, str, str | None]]] = {}
    for config, gold in by_config.items():
        if sweep := gold.sweep:
            step = next((step for step in gold.noise if step["position"] == sweep.position), {})
            noise = sweep.level if step.get("realised") is None else step["realised"]
            members.setdefault(sweep.family, []).append(
                (sweep.level, config, noise, step.get("unit") or "", sweep.baseline)
            )
    families = []
    for name, levels in members.items():
        *_, unit, baseline = max(levels)
        noise_by_config = {baseline: 0.0} if baseline in by_config else {}
        noise_by_config |= {config: noise for _, config, noise, *_ in sorted(levels)}
        if len(noise_by_config) > 1:
            families.append(SweepFamily(name, unit, noise_by_config))
    return families
