name: full
description: Every kind of noise, each as a config over the same rows. A fifth of the rows contain an inserted protected span.
seed: 13
sources:
  # A demonstration. For a real benchmark, pass --source or name your own text here.
  - path: ../fixtures/corpus
    name: demo
    license: apache-2.0
    credit: Model-written for corpusgen, as a demonstration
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
