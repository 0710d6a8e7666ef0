name: wikipedia
description: >-
  Every kind of noise over a sample of articles from a fixed dump of Romanian Wikipedia, with a train split.
  A fifth of the rows contain an inserted protected span.
seed: 13
sources:
  # The dated config fixes the text.
  - hub: wikimedia/wikipedia
    config: 20231101.ro
    name: wikipedia
    text_column: text
    document_column: id
    license: cc-by-sa-4.0
    credit: The contributors to Romanian Wikipedia (ro.wikipedia.org), in the Wikimedia Foundation's dump of 1 November 2023
limit: 50000
max_rows_per_document: 20
traps: 0.2
configs:
  stripped: [strip]
  clean: []
  partial:
    - partial_strip: {rate: 0.5}
  substitutes:
    - substitutes: {rate: 0.3}
  mixed:
    - partial_strip: {mode: writers}
    - substitutes: {rate: 0.35, p: 0.2}
    - typos: {cer: 0.01}
    - casing: {rate: 0.2}
  typos:
    - typos: {cer: 0.03}
    - strip
  casing:
    - casing: {rate: 1}
    - strip
  pre1993:
    - old_orthography: {norm: 1965}
    - strip
  ocr_light:
    - ocr: {cer: 0.03}
  ocr_heavy:
    - ocr: {cer: 0.10}
