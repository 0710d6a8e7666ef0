"""The grammar that generates traps. Each rule lists its choices, and `{rule}` expands to a new sample of another.

The phrases are model-written. Published datasets depend on these lists and on their order.
"""


def _split_choices(text: str) -> tuple[str, ...]:
    return tuple(choice.strip() for line in text.strip().splitlines() for choice in line.split("|"))


def _split_words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Each has a mark, which addresses and identifiers lose: `{noun:plain}` is a form that a restorer tends to change.
_ROMANIAN = {
    "noun": _split_words("""
        știri țară țări fișier fișiere preț prețuri plăți plată hartă hărți cărți școală școli oraș orașe județ județe
        sănătate educație instanță licență ședință ședințe anunț anunțuri întrebări răspuns răspunsuri căutare setări
        informații situație situații declarație declarații achiziții licitații finanțe bănci piață viață față pește
        mașini mașină grădină bucătărie rețete rețea rețele călătorii vacanță munți pădure pământ câmp rând rânduri
        număr mărime lățime înălțime adâncime distanță viteză vârstă naștere cetățeni părinți studenți clienți
        pacienți angajați încasări vânzări cumpărături comandă factură chitanță garanție reclamații sesizări hotărâri
        lecții temă lucrări științe poveste povești cântece muzică artă expoziție competiție colecție ediție secțiune
        opțiuni acțiuni condiții poziție direcție stație gară stradă clădiri locuințe încălzire apă șantier șofer
        șanse șir coș ușă masă casă vamă poștă bursă taxă listă pagină arhivă adresă parolă sumă dată săptămână
        """),
    "quality": _split_words("""
        nouă publică locală română românești naționale internaționale europeană lunară anuală zilnică finală inițială
        curentă completă scurtă lungă rapidă simplă greșite șterse închise încheiate înscrise plătite vândute
        păstrate găsite tipărite urgentă activă validă maximă minimă totală
        """),
    "verb": _split_words("""
        citește șterge adaugă caută găsește afișează salvează încarcă descarcă verifică calculează numără sortează
        împarte închide începe întoarce pornește oprește tipărește plătește schimbă păstrează obține setează creează
        actualizează trimite așteaptă înlocuiește alătură curăță
        """),
    "town": _split_words("""
        bucurești iași brașov timișoara constanța galați ploiești pitești bacău buzău botoșani focșani reșița bistrița
        călărași zalău brăila târgoviște sighișoara mediaș făgăraș rădăuți pașcani bârlad chișinău bălți
        """),
    "given": _split_words("""
        Ștefan Ștefania Cătălin Cătălina Mădălina Răzvan Ionuț Dănuț Luminița Codruța Lăcrămioara Brândușa Sânziana
        Călin Rareș Dragoș Horațiu Anișoara Crenguța Păun Șerban Tănase Mălina Petruț Voichița
        """),
    "family": _split_words("""
        Țăranu Tănăsescu Ștefănescu Brâncoveanu Rădulescu Mărgineanu Bălănescu Săvulescu Lăzărescu Mureșan Crișan
        Ionașcu Păunescu Drăgulescu Vlăduțescu Stănculescu Șerbănescu Nițulescu Cârstea Dăscălescu Pătrașcu Gănescu
        Hașdeu Văcărescu Mihăilescu Răducanu Țurcanu Bârsan Sălăjan Trăistaru
        """),
}

_ADDRESSES = {
    "word": _split_choices("{noun:plain}"),
    "slug": _split_choices("""
        {word} | {word} | {word}-{word} | {word}-{quality:plain} | {word}-si-{word} | {word}-in-{town:plain}
        {verb:plain}-{word} | {word}-{year} | {word}_{word} | {town:plain} | {noun}
        """),
    "year": _split_choices("20{small}{digit}"),
    "small": _split_words("0 1 2"),
    "digit": _split_words("0 1 2 3 4 5 6 7 8 9"),
    "number": _split_choices("1{digit} | 2{digit}{digit} | 7{digit}{digit}{digit} | 4{digit}"),
    "host": _split_choices("""
        {word}.ro | {word}-{town:plain}.ro | {word}{word}.ro | {word}-{quality:plain}.{domain} | {word}.{word}.{domain}
        {word}-si-{word}.{domain} | {town:plain}-{word}.{domain}
        """),
    "domain": _split_words("ro ro ro com org net info md"),
    "route": _split_choices("""
        /{slug} | /{slug}/{slug} | /{slug}/{slug} | /{slug}/{slug}/ | /{year}/{slug} | /{slug}/{slug}.html
        /{slug}?{word}={word} | /{slug}/{number} | /{slug}#{word} | /{slug}?q={word}+{word}&p={number}
        """),
    "url": _split_choices("""
        https://{host}{route} | https://www.{host}{route} | http://{host}{route} | www.{host}{route} | {host}{route}
        www.{word}-{word}-{town:plain}.ro | {word}-{quality:plain}-{town:plain}.ro
        """),
    "email": _split_choices("""
        {given:plain,lower}.{family:plain,lower}@{host} | {word}@{host} | {word}.{town:plain}@{host}
        {family:plain,lower}{number}@{host} | {given:plain,lower}+{word}@{host}
        """),
    "file": _split_choices("{word}_{word}.{extension} | {slug}.{extension} | {word}_{year}.{extension}"),
    "extension": _split_words("txt csv pdf docx xlsx json xml log py zip"),
    "path": _split_choices("""
        /{word}/{slug}/{word} | /{word}/{slug}/{file} | /home/{given:plain,lower}/{file} | /var/{word}/{file}
        ~/{slug}/{file} | ./{word}/{file} | {word}/{slug}/{file} | C:\\{word:title}\\{file}
        D:\\{town:plain,title}\\{word:title}\\{file} | {word}_{quality:plain}_{year}.{extension}
        """),
}

_CODE = {
    "identifier": _split_choices("""
        {word}_{word}_{quality:plain} | {word}_{word} | {verb:plain}_{word}_{quality:plain} | {word}_in_{word}
        {word}De{word:title}{quality:plain,title} | {verb:plain}{word:title}{quality:plain,title}
        {word:upper}_{word:upper}_{number} | {word}_si_{word}
        """),
    "code": _split_choices("""
        {identifier} | {identifier} | {identifier}() | {verb:plain}_{word}({word}) | {word}.{verb:plain}_{word}()
        --{verb:plain}-{word}-{quality:plain} | --{word}-{word}={word} | `{identifier}` | `{word}.{word}[{digit}]`
        `{verb:plain}({word}, {word})` | `{word} = {word} + {number}` | `for {word} in {word}_{quality:plain}`
        `{verb:plain} --{word} {file}` | `if {word} in {word}: {verb:plain}()` | `SELECT {word} FROM {word}_{word}`
        """),
}

# Foreign words and names that are, or look like, Romanian ones without their marks: in, cat, data, si, sa, Tara.
_FOREIGN = {
    "english_noun": _split_words("""
        cat rat bat mat hat tap tip sort stand band data pasta salsa mast mask task state station sentiment list pact
        artist tourist pianist master castle basket pirate salad statue saint sailor mist stamp tent tin sand
        """),
    "english_quality": _split_words(
        "fast last vast fat past bland distant instant intact intense static pale rare tall"
    ),
    "english_verb": _split_choices("sat in | is in | stands in | was in | is past | sits at | lands in | is still in"),
    "english": _split_choices("""
        the {english_quality} {english_noun} {english_verb} the {english_noun}
        this {english_noun} {english_verb} that {english_quality} {english_noun}
        the {english_quality} data set of the {english_quality} {english_noun}
        as {english_quality} as the {english_noun} in the {english_noun}
        your {english_quality} {english_noun} is not in my {english_noun}
        """),
    "french_noun": _split_words(
        "table tante salade statue tasse carte place rate patte pirate paire classe lampe tarte"
    ),
    "french_quality": _split_words("sale rare vaste intacte plate grande basse triste"),
    "french_thing": _split_choices("sa {french_noun} | ta {french_noun} | sa {french_noun} {french_quality}"),
    "french_place": _split_words("dans sur sous avec devant"),
    "french": _split_choices("""
        si {french_thing} est {french_place} {french_thing} | {french_thing} n'est pas {french_place} {french_thing}
        une {french_noun} si {french_quality} pour {french_thing}
        """),
    "german_noun": _split_words(
        "Tat Stadt Hand Wand Nacht Tasse Tasche Kasse Masse Saat Post Sache Tinte Stunde Insel"
    ),
    "german_quality": _split_words("alte kalte harte zarte satte starke stille intakte rare bunte"),
    "german": _split_choices("""
        die {german_quality} {german_noun} ist in der {german_quality}n {german_noun}
        was ist in der {german_quality}n {german_noun} und in der {german_noun}
        sie stand mit der {german_noun} in der {german_quality}n {german_noun}
        """),
    "hungarian_noun": _split_words("tanár társ táska sátor tál pásztor madár király barát sas tinta tarisznya"),
    "hungarian_quality": _split_words("tarka tiszta sárga lassú piros sima barna kis"),
    "hungarian_thing": _split_choices("a {hungarian_quality} {hungarian_noun}"),
    "hungarian": _split_choices("""
        {hungarian_thing} is itt van és {hungarian_thing} is | hol van {hungarian_thing} és {hungarian_thing}
        """),
    "foreign": _split_choices(
        "{english} | {english} | {english} | {english} | {french} | {french} | {german} | {hungarian}"
    ),
    "given_abroad": _split_words("""
        Tara Sara Tina Rita Anita Santa Tata Masa Sasa Rasa Asta Greta Marta Fatima Sita Tanita Pat Cat Sam Stan Tim
        Tomas Matias Sandra Samanta Renata Natasha Tamara Salma Isa Ingrid Astrid Ines Mata Nastasia Santana
        """),
    "family_abroad": _split_words("""
        Stanton Masters Sands Rand Bland Tate Sanders Santos Salas Costa Batista Tanaka Sato Saito Sasaki Tatum Sinatra
        Pasternak Castaneda Marsh Matas Instone Ingram Sartre Tasman Santini Fatah Mantas Pastrana Tarantino Strand
        Barata Pardo Tavares Salinas Mansfield Casas Parisi
        """),
    "initial": _split_words("A. I. S. T. M. R. C. P."),
    "name": _split_choices("""
        {given_abroad} {family_abroad} | {given_abroad} {initial} {family_abroad}
        {given_abroad} {family_abroad}-{family_abroad} | {given_abroad} {given_abroad} {family_abroad}
        {given} {family_abroad} | {given_abroad} {family} | {given} {initial} {family}
        """),
}

RULES = _ROMANIAN | _ADDRESSES | _CODE | _FOREIGN

LEADS = {
    "url": _split_choices("Pe {} scrie: | Citat de pe {}: | Extras de pe {}: | Am citit pe {}: | Potrivit {}:"),
    "email": _split_choices("Mesaj de la {}: | Răspuns pentru {}: | Am primit de la {}: | I-am scris la {}:"),
    "path": _split_choices("În {} scrie: | Fragment din {}: | Am găsit în {}: | Text păstrat în {}:"),
    "code": _split_choices("Comentariu la {}: | Lângă {} scrie: | Exemplu pentru {}: | Text afișat de {}:"),
    "foreign": _split_choices("Sub titlul „{}” scrie: | Din capitolul „{}”: | După motoul „{}” urmează:"),
    "name": _split_choices(
        "{} scrie: | {} a spus: | Cum zice {}: | Mesaj de la {}: | Apoi {} adaugă: | {} își amintește:"
    ),
}
"""Carrier phrases for the start of a sentence."""

ASIDES = {
    "url": _split_choices(
        "vezi {} | preluat de pe {} | detalii pe {} | mai multe la {} | {} | conform {} | text preluat de pe {}"
    ),
    "email": _split_choices("contact: {} | scrieți la {} | {} | întrebări la {} | detalii prin {} | confirmat de {}"),
    "path": _split_choices("vezi {} | copie în {} | {} | detalii în {} | salvat ca {} | arhivat la {}"),
    "code": _split_choices(
        "vezi {} | în cod, {} | {} | notat cu {} | adică {} | verificat cu {} | în program apare {}"
    ),
    "foreign": _split_choices("vezi „{}” | ca în cântecul „{}” | cu motoul {} | sub titlul „{}” | parola era {} | {}"),
    "name": _split_choices(
        "relatare de {} | a notat {} | după {} | în traducerea semnată de {} | citat de {} | foto: {}"
    ),
}
"""Carrier phrases for parentheses at the end of a clause."""

CLAUSES = {
    "url": _split_choices("scrie {} | potrivit {} | după cum arată {} | cum se vede pe {} | anunță {} | informează {}"),
    "email": _split_choices("ni s-a scris de la {} | potrivit unui mesaj de la {} | cum am răspuns la {}"),
    "path": _split_choices("cum scrie în {} | potrivit notelor din {} | după cum reiese din {}"),
    "code": _split_choices("cum arată {} | după cum rezultă din {} | potrivit comentariului de la {}"),
    "foreign": _split_choices("cum scrie sub titlul „{}” | potrivit articolului „{}” | cum se spune în piesa „{}”"),
    "name": _split_choices("spune {} | crede {} | a explicat {} | după cum scrie {} | susține {} | a adăugat {}"),
}
"""Carrier phrases that follow a statement, after a comma."""
