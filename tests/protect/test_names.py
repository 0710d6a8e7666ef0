import pytest


@pytest.mark.parametrize(
    ("sentence", "names"),
    [
        ("Țara e frumoasă. Într-o zi a plecat.", []),
        ("România are munți. Bucureștiul nu are.", ["România", "Bucureștiul"]),
        ("Banca Națională a scăzut dobânda.", ["Banca Națională"]),
        ("Ieri Maria a plecat.", ["Maria"]),
        ("Zbârcioagu a marcat.", ["Zbârcioagu"]),
        ("Nedescâlcitele ițe au rămas.", []),
        ("L-a citit pe I. L. Caragiale la Cluj-Napoca.", ["I. L. Caragiale", "Cluj-Napoca"]),
        ("A venit O'Brien de la O.N.U. ieri.", ["O'Brien", "O.N.U"]),
        ("Despre regele Carol II, în secolul XX.", ["Carol II"]),
        ("Sediul NATO-ului e departe.", ["NATO"]),
        ("El a zis: „Nu vin.” — Bine, zise Ana.", ["Ana"]),
        ("DISPOZIȚII GENERALE PENTRU ROMÂNIA ȘI VECINI", ["ROMÂNIA"]),
        ("Cum Se Face O Casă În Brașov", ["Brașov"]),
        ("Este FOARTE important.", []),
        ("Vine Ana\nPleacă apoi acasă", ["Ana"]),
    ],
)
def test_names_exclude_positional_capitals(span_detector, sentence, names):
    assert span_detector(sentence) == [("name", name) for name in names]


def test_names_skip_other_spans(span_detector):
    assert span_detector("vezi Ana `Ion Pop` Maria") == [("name", "Ana"), ("code", "`Ion Pop`"), ("name", "Maria")]
