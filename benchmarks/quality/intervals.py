"""The coverage of the 95% interval, and the false positive rates of the paired tests, in simulation.

Documents differ in length (log-normal) and in error rate (beta), so errors cluster. The two systems of a comparison
share each document's error rate, and each multiplies it by an independent gamma factor with mean 1.
"""

from dataclasses import dataclass

import numpy as np

from corpusgen.scoring.metrics.intervals import compute_interval, compute_paired_difference, estimate_weighted_sum

DOCUMENT_COUNTS = (6, 30, 300)


@dataclass(frozen=True)
class SimulationSetting:
    """The distributions of document error rates and lengths."""

    error_rate: float
    rate_variation: float
    """The coefficient of variation of the documents' error rates."""
    median_length: int = 400
    """The length in candidates, equal to about ten sentences."""
    length_sigma: float = 0.7

    def sample_documents(self, generator: np.random.Generator, document_count: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the lengths and the error rates of `document_count` documents."""
        lengths = np.ceil(generator.lognormal(np.log(self.median_length), self.length_sigma, document_count))
        concentration = (1 - self.error_rate) / (self.error_rate * self.rate_variation**2) - 1
        rates = generator.beta(self.error_rate * concentration, (1 - self.error_rate) * concentration, document_count)
        return lengths.astype(int), rates


SETTINGS = {
    "echo": SimulationSetting(0.18, 0.2),
    "a lexicon": SimulationSetting(0.03, 0.5),
    "a strong model": SimulationSetting(0.008, 0.7),
    "short documents": SimulationSetting(0.03, 0.5, median_length=60),
    "equal lengths": SimulationSetting(0.03, 0.5, length_sigma=0),
    "almost no clustering": SimulationSetting(0.03, 0.05),
    "very unequal lengths": SimulationSetting(0.03, 0.5, length_sigma=1.2),
    "a few very hard documents": SimulationSetting(0.03, 1.2),
}


def simulate_intervals(
    setting: SimulationSetting, document_count: int, trial_count: int, seed: int = 0
) -> tuple[float, float, float]:
    """Return the coverage, the coverage if characters are assumed independent, and the false positive rate."""
    generator, true_rate = np.random.default_rng(seed), setting.error_rate
    covered = naively_covered = false_positives = 0
    for _ in range(trial_count):
        lengths, rates = setting.sample_documents(generator, document_count)
        errors = generator.binomial(lengths, rates)
        interval = compute_interval(errors, lengths)
        covered += interval is not None and interval.low <= true_rate <= interval.high
        estimate = errors.sum() / lengths.sum()
        naively_covered += abs(estimate - true_rate) <= 1.96 * np.sqrt(estimate * (1 - estimate) / lengths.sum())
        factors = generator.gamma(8, 1 / 8, (2, document_count))
        first, second = generator.binomial(lengths, np.minimum(1, rates * factors))
        false_positives += (compute_paired_difference((first, lengths), (second, lengths)).p_value or 0) < 0.05
    return covered / trial_count, naively_covered / trial_count, false_positives / trial_count


def simulate_degradation(
    setting: SimulationSetting, document_count: int, trial_count: int, loss_ratio: float = 1, seed: int = 0
) -> float:
    """Return the fraction of trials in which the degradation test rejects, at the 5% level.

    The second system has twice the first's errors without noise, so the two differ in accuracy. Noise changes each
    document's length and adds errors at a rate that varies by document and system. On average it adds `loss_ratio`
    times as many for the second system, so the systems are equally robust where that is 1.
    """
    generator, rejections = np.random.default_rng(seed), 0
    for _ in range(trial_count):
        lengths, rates = setting.sample_documents(generator, document_count)
        noisy_lengths = np.ceil(lengths * generator.uniform(0.9, 1.1, document_count)).astype(int)
        losses = np.minimum(rates, 0.1) * generator.gamma(4, 1 / 4, document_count)
        terms = []
        for sign, rate_scale, loss_scale in ((-1, 1, 1), (1, 2, loss_ratio)):
            rate_factors, loss_factors = generator.gamma(8, 1 / 8, (2, document_count))
            baseline_rates = np.minimum(0.5, rate_scale * rates * rate_factors)
            noisy_rates = np.minimum(1, baseline_rates + loss_scale * losses * loss_factors)
            terms.append((-sign, (generator.binomial(lengths, baseline_rates), lengths)))
            terms.append((sign, (generator.binomial(noisy_lengths, noisy_rates), noisy_lengths)))
        rejections += (estimate_weighted_sum(terms).p_value or 0) < 0.05
    return rejections / trial_count


def main() -> None:
    print("| setting | documents | coverage | coverage by character | false positives | in degradation |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, setting in SETTINGS.items():
        for document_count in DOCUMENT_COUNTS:
            rates = simulate_intervals(setting, document_count, trial_count=5000)
            rates += (simulate_degradation(setting, document_count, trial_count=2000),)
            print(f"| {name} | {document_count} | {' | '.join(f'{rate:.1%}' for rate in rates)} |")


if __name__ == "__main__":
    main()
