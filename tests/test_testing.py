import itertools
import random as python_random

import numpy as np
import pytest

from corpusgen import UserError
from corpusgen.romanian.letters import membership
from corpusgen.testing import check_transform
from corpusgen.transforms import (
    Casing,
    Edits,
    Nlpaug,
    OldOrthography,
    PartialStrip,
    Strip,
    Substitutes,
    Transform,
    Typos,
)

IS_E = membership("e")
CALL_COUNTER = itertools.count()


@pytest.mark.parametrize(
    "step",
    [
        Strip(),
        PartialStrip(),
        PartialStrip(mode="writers"),
        Substitutes(),
        Typos(),
        Casing(),
        OldOrthography(),
        Nlpaug(),
    ],
    ids=lambda step: step.name,
)
def test_check_transform_accepts_builtin_steps(step):
    check_transform(step, letters_only=step.name != "substitutes")


def modify_input(batch, random):
    batch.input.codes[batch.positions_of(IS_E)] = ord("x")
    return Edits.create_empty()


def clear_permissions(batch, random):
    batch.edit_permissions[:] = 0
    return Edits.delete(batch.positions_of(IS_E))


def delete_alternate_matches(batch, random):
    return Edits.delete(batch.free_positions_of(IS_E)[::2])


def delete_in_large_batches(batch, random):
    return Edits.delete(batch.free_positions_of(IS_E)) if len(batch) > 100 else Edits.create_empty()


def create_random_deleter(draw_numbers):
    def propose(batch, random):
        positions = batch.free_positions_of(IS_E)
        return Edits.delete(positions[np.array(draw_numbers(len(positions))) < 0.5])

    return propose


@pytest.mark.parametrize(
    ("propose", "rule"),
    [
        (modify_input, "modifies the batch"),
        (clear_permissions, "modifies the batch"),
        (create_random_deleter(lambda count: [python_random.random() for _ in range(count)]), "global generator"),
        (create_random_deleter(lambda count: np.random.random(count)), "global generator"),  # noqa: NPY002
        (create_random_deleter(lambda count: np.random.default_rng(next(CALL_COUNTER)).random(count)), "second run"),
        (delete_alternate_matches, "order of rows"),
        (delete_in_large_batches, "other rows of its batch"),
        (lambda batch, random: Edits.delete([len(batch.input.codes)]), "outside its row"),
        (lambda batch, random: Edits.insert_after(batch.positions_of(IS_E), "\u0301"), "NFC"),
        (lambda batch, random: Edits.respell(batch.positions_of(IS_E), "x"), "base letter has changed"),
        (lambda batch, random: Edits.respell(batch.free_positions_of(IS_E), "ă"), "respells targets"),
        (lambda batch, random: Edits.delete(batch.positions_of(membership(" "))), "not a letter"),
        (lambda batch, random: Edits.insert_after(batch.positions_of(IS_E), ","), "not a letter"),
        (lambda batch, random: Edits.delete(batch.positions_of(IS_E)), "misses its rate"),
    ],
)
def test_check_transform_names_violated_rule(propose, rule):
    class Broken(Transform):
        cer: float = 0.01

        def propose(self, batch, random):
            return propose(batch, random)

    with pytest.raises(AssertionError, match=rule):
        check_transform(Broken(), letters_only=True)


def test_check_transform_rejects_single_string():
    with pytest.raises(UserError, match="one string"):
        check_transform(Strip(), "țară")
