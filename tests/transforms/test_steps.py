import json
from collections import Counter

import pytest
import regex
from rapidfuzz.distance import Levenshtein

from corpusgen import Pipeline, UserError, build
from corpusgen.arrays.texts import Texts
from corpusgen.dataset.loading import open_dataset
from corpusgen.romanian.keyboards import LAYOUTS
from corpusgen.text.invariants import find_row_violations
from corpusgen.transforms import (
    Casing,
    Nlpaug,
    Observed,
    OldOrthography,
    PartialStrip,
    Strip,
    Substitutes,
    Tally,
    Typos,
)
from corpusgen.transforms.observed_targets import has_known_target

MARKED = regex.compile("[ăâîșțĂÂÎȘȚ]")


def count_outputs(step, text, seeds=200):
    pipeline = Pipeline([step])
    return Counter(pipeline(text, seed=seed).input for seed in range(seeds))


def generate_rows(step, texts, seeds=1, **options):
    pipeline = Pipeline([step], **options)
    return [row for seed in range(seeds) for row in pipeline.batch(texts, seed=seed).to_pylist()]


def test_strip_removes_only_romanian_marks():
    assert (
        Pipeline([Strip()], protect=None)("Şi ȚÂRĂ în München, café, São, m²").input
        == "Si TARA in München, café, São, m²"
    )


def test_partial_strip_word_mode_strips_whole_words():
    assert set(count_outputs(PartialStrip(), "țară mână")) == {"țară mână", "tara mână", "țară mana", "tara mana"}


def test_partial_strip_char_mode_strips_letters_independently():
    assert set(count_outputs(PartialStrip(mode="char"), "țară")) == {"țară", "tară", "țara", "tara"}


def test_partial_strip_letters_mode_strips_selected_letters():
    assert set(count_outputs(PartialStrip(letters="îâ"), "Înțelegând")) == {"Ințelegand"}
    assert set(count_outputs(PartialStrip(letters={"ă": 0.5, "ț": 1}), "țâră")) == {"târă", "târa"}


def test_partial_strip_writers_mode_samples_habit_per_document(sentences):
    rows = [text for text in sentences if MARKED.search(text)][:30]
    pipeline, habits = Pipeline([PartialStrip(mode="writers")], protect=None), Counter()
    for document in range(300):
        table = pipeline.batch(rows, doc_id=str(document))
        retained, expected = (len(MARKED.findall("".join(table[name].to_pylist()))) for name in ("input", "target"))
        habits["none" if retained == 0 else "all" if retained == expected else "some"] += 1
    assert [habits[habit] / 300 for habit in ("none", "some", "all")] == pytest.approx([0.34, 0.37, 0.29], abs=0.08)


@pytest.mark.parametrize(
    ("kind", "inputs", "target"),
    [
        ("cedilla", {"şi ŢARĂ în"}, "și ȚARĂ în"),
        ("look_alike", {"și ȚARÃ ȋn", "și ȚARǍ ȋn"}, "și ȚARĂ în"),
        ("digraph", {"shi TZARĂ în"}, "shi TZARĂ în"),
        ("cp1250_mojibake", {"ºi ÞARÃ în"}, "ºi ÞARĂ în"),
        ("utf8_mojibake", {"È™i ÈšARÄ‚ Ã®n"}, "È™i ÈšARÄ‚ Ã®n"),
        ("question_mark", {"?i ?ARĂ în"}, "?i ?ARĂ în"),
        ("detached_comma", {"s,i T,ARĂ în"}, "s,i T,ARĂ în"),
    ],
)
def test_substitutes_input_and_target_per_kind(kind, inputs, target):
    rows = generate_rows(Substitutes(rate=1, kinds=kind), ["și ȚARĂ în"], seeds=20, protect=None)
    assert {row["input"] for row in rows} == inputs
    assert {row["target"] for row in rows} == {target}


def test_substitutes_prefers_document_kind():
    mostly_cedillas = {"cedilla": 1, "look_alike": 1e-9}
    assert set(count_outputs(Substitutes(rate=0.5, kinds=mostly_cedillas), "și țară în")) == {"şi ţară în"}
    assert set(count_outputs(Substitutes(rate=0.75, kinds=mostly_cedillas), "și țară în")) == {"şi ţarã în"}


def test_substitutes_changes_only_marks_in_names():
    assert set(count_outputs(Substitutes(rate=1, kinds={"digraph": 1, "cedilla": 1e-9}), "și la Iași")) == {
        "shi la Iaşi"
    }


@pytest.mark.parametrize(
    ("layout", "expected"),
    [("programmers", {"mqnaSI"}), ("primary", {"m\\n[:}"}), ("phone", {"manaSI", "manãSI"})],
)
def test_typos_slip_depends_on_layout(layout, expected):
    rows = generate_rows(Typos(cer=1, mix="slip", layout=layout), ["mânăȘÎ"], seeds=20, protect=None)
    assert {row["input"] for row in rows} == expected


@pytest.mark.parametrize(
    ("layout", "letter", "neighbors"),
    [
        ("us", "g", "tyfhvb"),
        ("primary", "Ș", "PĂLȚ"),
        ("legacy", "ș", "pălţ"),
        ("legacy", "z", "tugh"),
        ("programmers", "â", "wa"),
    ],
)
def test_typos_substitution_uses_adjacent_key_and_keeps_shift(layout, letter, neighbors):
    assert set(count_outputs(Typos(cer=1, mix="substitution", layout=layout), letter)) == set(neighbors)


def test_typos_layout_loads_from_file(tmp_path):
    (tmp_path / "custom.yaml").write_text("rows: [ab]\nslips: {ș: x}", encoding="utf-8")
    step = Typos(cer=1, mix=["substitution", "slip"], layout=tmp_path / "custom.yaml")
    assert set(count_outputs(step, "aș")) == {"bx"}
    assert Pipeline([step]).serialize_steps()[0]["typos"]["layout"]["rows"] == ["ab"]


def test_layouts_have_neighbors_for_all_romanian_letters():
    assert all(
        layout.find_neighbors()[letter] for layout in LAYOUTS.values() for letter in "aăâbcdefghiîjklmnopqrsștțuvwxyz"
    )


def test_typos_preserves_non_letters(sentences):
    for row in generate_rows(Typos(cer=0.2), sentences):
        assert regex.findall(r"\P{L}", row["input"]) == regex.findall(r"\P{L}", row["clean"])


def test_typos_default_mix_matches_weights(sentences):
    kinds = Counter()
    for row in generate_rows(Typos(cer=0.02), sentences, seeds=5):
        for edit in row["edits"]:
            kinds[edit["clean_end"] - edit["clean_start"], edit["end"] - edit["start"]] += 1
    fractions = [kinds[shape] / kinds.total() for shape in ((1, 0), (0, 1), (1, 1), (2, 2))]
    assert fractions == pytest.approx([0.40, 0.27, 0.24, 0.09], abs=0.025)


@pytest.mark.parametrize("cer", [0.01, 0.2])
@pytest.mark.parametrize("words", [1, 3, 100])
def test_typos_cer_is_independent_of_row_length(cer, words, sentences):
    rows = [" ".join(text.split()[1 : 1 + words]) for text in sentences]
    rows = generate_rows(Typos(cer=cer), rows, seeds=round(12_000 / cer / sum(map(len, rows))) + 1, protect=None)
    distance = sum(Levenshtein.distance(row["clean"], row["input"]) for row in rows)
    assert distance / sum(len(row["clean"]) for row in rows) == pytest.approx(cer, rel=0.04)


@pytest.mark.parametrize(
    ("mode", "expected"),
    [
        ("lower", "într-o zi la brașov, www.A.ro ß"),
        ("upper", "ÎNTR-O ZI LA BRAȘOV, www.A.ro ß"),
        ("title", "Într-o Zi La Brașov, www.A.ro ß"),
        ("caps_lock", "îNTR-O ZI LA bRAȘOV, www.A.ro ß"),
        ("lost_capital", "într-o zi la Brașov, www.A.ro ß"),
        ("late_shift", "ÎNtr-o zi la Brașov, www.A.ro ß"),
    ],
)
def test_casing_output_per_mode(mode, expected):
    row = Pipeline([Casing(rate=1, modes=mode)])("Într-o zi la Brașov, www.A.ro ß")
    assert row.input == row.target == expected


def test_casing_random_mode_skips_names():
    outputs = count_outputs(Casing(rate=1, modes="random"), "mergem mâine la Brașov")
    assert len(outputs) > 50
    assert all(text.endswith(" Brașov") and text.lower() == "mergem mâine la brașov" for text in outputs)


def test_old_orthography_partial_rate_respells_whole_words():
    assert set(count_outputs(OldOrthography(rate=0.5), "sunt gândindu-se mâncând")) == {
        f"{first} {second}-se {third}"
        for first in ("sunt", "sînt")
        for second in ("gândindu", "gîndindu")
        for third in ("mâncând", "mîncînd")
    }


def test_old_orthography_respells_names():
    assert (
        Pipeline([OldOrthography(norm=1953), Strip()])("la Târgu Jiu, în România").target == "la Tîrgu Jiu, în Romînia"
    )


@pytest.mark.parametrize("augmenter", ["keyboard", "ocr", "insert", "substitute", "swap", "delete"])
def test_nlpaug_preserves_whitespace(augmenter):
    text = "  Las' că știu , doar ( 3,5 )  pe www.exemplu.ro/știri ... " + "cuvinte " * 20
    row = Pipeline([Nlpaug(augmenter=augmenter, rate=1)])(text)
    assert "' că " in row.input
    assert " ( 3,5 )  pe www.exemplu.ro/știri ... " in row.input
    assert regex.findall(r"\s+", row.input) == regex.findall(r"\s+", text)
    assert "cuvinte" not in row.input.split()


def test_nlpaug_keyboard_uses_romanian_layout():
    assert set(count_outputs(Nlpaug(rate=1, aug_char_p=1, min_char=2), "șș")) == {a + b for a in "pălț" for b in "pălț"}


@pytest.mark.parametrize(
    ("clean", "noisy", "target"),
    [
        ("Îi place țara.", "Î palce tara", "Î palce țara"),
        ("și fața țării", "shi faÈ›a tzarii", "shi faÈ›a tzării"),
        ("casa", "casă", "casa"),
        ("o față albă", "o faat alba", "o faăț albă"),
        ("stă Ștefan în România", "STA stefan in ROMANIA", "STĂ ștefan în ROMÂNIA"),
    ],
)
def test_observed_aligns_pairs(clean, noisy, target):
    row = Pipeline([Observed()])(clean, noisy=noisy)
    assert (row.input, row.target) == (noisy, target)


def test_observed_case_file(cases):
    for case in cases("observed.jsonl"):
        row = Pipeline([Observed()])(case["clean"], noisy=case["noisy"])
        assert (row.input, row.target) == (case["noisy"], case["target"])


@pytest.mark.parametrize(
    ("clean", "noisy", "target"),
    [
        ("Am citit cartea.", "Am citit cartea și apoi m-am culcat târziu.", None),
        ("Șoferul a oprit mașina.", "Șoferul a tras frâna.", None),
        ("Copiii învață repede.", "Copiii invata si citesc repede.", "Copiii învață și citesc repede."),
        ("Mâine plecăm în oraș.", "In oras plecam maine.", "În oraș plecăm mâine."),
        ("Stă într-un oraș.", "Sta intrun oras.", "Stă întrun oraș."),
        ("Sunt până mâine acasă.", "Sînt pînă mîine acasă.", None),
        ("Sunt până mâine acasă.", "Sint pina miine acasa.", "Sînt pînă mîine acasă."),
        ("Vino cînd poți.", "Vino când poți.", None),
        ("Învățătoarea a sosit.", "Invatatorea a sosit.", "Învățătorea a sosit."),
        ("Vine și pleacă.", "Vine şi apoi iarăşi pleacã.", "Vine și apoi iarăși pleacă."),
    ],
)
def test_observed_targets_of_added_moved_and_respelled_words(clean, noisy, target):
    row = Pipeline([Observed()])(clean, noisy=noisy)
    assert (row.input, row.target) == (noisy, target or noisy)


@pytest.mark.parametrize(
    ("clean", "noisy"),
    [("Am văzut un copil.", "Am vazut fata."), ("Vând casa.", "Vand o casa."), ("Pleacă.", "Pleaca zvrts.")],
)
def test_observed_unknown_target_leaves_row_clean_and_is_counted(clean, noisy):
    tally = Tally()
    assert Pipeline([Observed()]).batch([clean], noisy=[noisy], tally=tally)["input"].to_pylist() == [clean]
    assert tally.report()[0]["counts"] == {"unknown_targets": 1}
    assert has_known_target(Texts.from_strings([clean] * 2), Texts.from_strings([noisy, clean])).tolist() == [
        False,
        True,
    ]


def test_build_drops_and_counts_pair_with_unknown_target(tmp_path):
    pairs = [("Ieri am văzut un copil în parc.", "Ieri am vazut fata in parc."), ("Mâine plecăm.", "Maine plecam.")]
    (tmp_path / "pairs.jsonl").write_text("\n".join(json.dumps({"clean": a, "noisy": b}) for a, b in pairs))
    (tmp_path / "pairs.yaml").write_text("{sources: [pairs.jsonl], splits: {test: 1}, configs: {real: [observed]}}")
    manifest = build(tmp_path / "pairs.yaml", tmp_path / "out", workers=1, baselines=False)
    assert manifest.corpus["drops"] == {"unknown_target": 1}
    assert open_dataset(tmp_path / "out").read("real", "test")["input"].to_pylist() == ["Maine plecam."]


def test_observed_keeps_most_real_pairs_with_valid_rows(real_data):
    pairs = [json.loads(line) for line in (real_data / "noise/ronacc_test_pairs.jsonl").read_bytes().splitlines()]
    tally = Tally()
    table = Pipeline([Observed()]).batch(
        [pair["clean"] for pair in pairs], noisy=[pair["noisy"] for pair in pairs], tally=tally
    )
    assert find_row_violations(table) == []
    assert 0 < tally.report()[0]["counts"]["unknown_targets"] < 0.1 * len(pairs)


def test_observed_counts_edits_rejected_by_protection():
    tally = Tally()
    table = Pipeline([Observed()]).batch(["stă la Brașov"], noisy=["sta la Brasof"], tally=tally)
    assert table["input"].to_pylist() == ["sta la Brasov"]
    assert tally.report()[0]["counts"] == {"edits_left_out": 1}


def test_observed_without_noisy_text_raises():
    with pytest.raises(UserError, match="noisy text"):
        Pipeline([Observed()])("casa")


@pytest.mark.parametrize(
    "create_step",
    [
        lambda: Typos(cer=1.5),
        lambda: Typos(cer=float("nan")),
        lambda: Typos(rate=0.1),
        lambda: Typos(mix="slip", layout="us"),
        lambda: PartialStrip(letters={"ă": 1.0}, rate=0.1),
        lambda: Typos(mix={"swap": 0}),
        lambda: PartialStrip(mode="letters"),
        lambda: PartialStrip(mode="word", letters="î"),
        lambda: PartialStrip(habits="none"),
        lambda: OldOrthography(norm=1993),
    ],
)
def test_step_invalid_parameters_raise_user_error(create_step):
    with pytest.raises(UserError, match=r"^(Typos|PartialStrip|OldOrthography)\b"):
        create_step()
