"""Abbreviations grouped by what can follow them. Entries are lowercase, without marks or the final period."""


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


LEADING = _split_words(
    """
    acad adj adv alin ap aprox arh arhim asist av b-dul bd bdul bl blvd bv cca cdor cf col conf cons coord cpt d-l d-lui
    d-na d-nei d-nii d-ra d-soara dep dir dl dlor dlui dna dnei dnii dnul dr dra drd ec ed engl ep ex fam fr germ gral
    gr id ing insp intr izd jud lat lect lit lt maj messrs mgr mitr mons mr mrs mt mun nr op p-ta pct pg plt pp pr prep
    prof psih red reg resp rev sc sen serg sf sg sgt slt sp spl sq st str subl subpct subst tel tov trad ucr univ v vs
    a.k.a d.p.d.v de.ex e.g i.e n.a n.b n.n n.r n.red n.t n.tr p.s p.p.s s.n i.p.s p.f
    """
)
"""Abbreviations that precede a name or a term and almost never end a sentence: dl. Popescu, str. Lungă."""

CAPITALIZED_LEADING = _split_words("cal cart com gh ghe loc mag or sos s.c c.n c.s f.c p.f.a r-nul")
"""Abbreviations that, with a capital, precede a name even if it is a common word: Șos. Nordului, S.C. Apa Nova."""

BEFORE_NUMBERS = _split_words(
    """
    an apr art aug c cam cap cod d dec et f fasc feb febr fig ian iul iun m mar mart max min n no noi nov oct p pag par
    paragr poz pt r ref sec sect sep sept t tab tit tom vol
    """
)
"""Abbreviations that precede a number and are often words too: cap. IV, sec. al XIX-lea, 3 ian. 1990."""

CLOSING = _split_words(
    """
    bros co corp etc ibid idem inc jr ltd mil mld sr urm cit dvs dv a.c a.m p.m s.a s.a.m.d e.n i.e.n d.hr i.hr d.h
    """
)
"""Abbreviations that can occur inside a sentence or end it: etc., ș.a.m.d., î.Hr."""

BEFORE_NAMES = _split_words("al alex chr const dem dim em gen gh ghe loc mag nic ov ph plut sos th vas vl")
"""Abbreviations that precede a name and may be words or names themselves: Gh. Asachi, gen. Berthelot."""
