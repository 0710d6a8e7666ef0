import pytest


@pytest.mark.parametrize(
    ("row", "code"),
    [
        ("Cu grep sau awk filtram liniile.", ["grep", "awk"]),
        ("Ruleaza sudo apt install tara si asteapta.", ["sudo apt install tara"]),
        ("Scrie cat lista | sort in terminal.", ["cat lista | sort"]),
        ("Dupa mkdir stiri, intra in director.", ["mkdir stiri"]),
        ("Comanda mkdir creeaza un director.", ["mkdir"]),
        ("Comanda cat afiseaza fisierul, iar utilitarul zxcvb il sterge.", ["cat", "zxcvb"]),
        ("Arhiveaza cu tar -czf arhiva.tgz si gata.", ["tar -czf arhiva.tgz"]),
        ("Variabila length si PATH sunt setate.", ["length", "PATH"]),
        ("Serverul ssh-ului si ssh-keygen.", ["ssh", "ssh-keygen"]),
        ("Mai intai:\ngit checkout ramura noua\nApoi gata.", ["git checkout ramura noua"]),
        ("    tara = lista + 1", ["tara = lista + 1"]),
        ("for x in a b; do echo x; done", ["for x in a b; do echo x; done"]),
        ("Scrie sudo rm -rf tara sau pleaca.", ["sudo rm -rf tara"]),
        ("Vezi [pagina][stiri], [[tara mea]] si :oras acum.", ["[stiri]", "[[tara mea]]", ":oras"]),
        ("cd stiri", ["cd stiri"]),
        ("var tara = lista;", ["var tara = lista;"]),
        ("for tara in lista:", ["for tara in lista:"]),
        ("ana@statia:~$ cat stiri\nAsa se face.", ["ana@statia:~$ cat stiri"]),
        ("[root@masina tara]# ruleaza tot", ["[root@masina tara]# ruleaza tot"]),
        ("$ porneste --acum tara", ["$ porneste --acum tara"]),
        (">>> tara = 3", [">>> tara = 3"]),
    ],
)
def test_undelimited_code_is_frozen(span_detector, row, code):
    assert span_detector(row, marks_only=()) == [("code", text) for text in code]


@pytest.mark.parametrize(
    "prose",
    [
        "Comanda cat mai repede un sort alb, du-te si tac.",
        "Un stat apt de export, cat/cand se poate, in top 100.",
        "cat de mult vi se cere",
        "var si ciment (doi saci)",
        "Comanda militara si directorul economic au functia noua.",
        "casa = locul in care se sta",
        "Vezi [1][2] si [nota] :)",
        "$ pentru fiecare bilet",
        ">>> asa a scris el ieri",
    ],
)
def test_romanian_homographs_of_commands_are_prose(span_detector, prose):
    assert span_detector(prose, marks_only=()) == []
