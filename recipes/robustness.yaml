name: robustness
description: >-
  Typos, simulated OCR and partial stripping, each at several rates over the same rows, to measure how a restorer
  degrades as the noise grows.
seed: 13
sources:
  # A demonstration. For a real benchmark, pass --source or name your own text here.
  - path: ../fixtures/corpus
    name: demo
    license: apache-2.0
    credit: Model-written for corpusgen, as a demonstration
configs:
  # These two are the sweeps without their noise.
  stripped: [strip]
  clean: []
  typos:
    - typos: {cer: [0.01, 0.02, 0.05, 0.1]}
    - strip
  ocr_simulated:
    - ocr_channel: {cer: [0.02, 0.05, 0.1, 0.2]}
    - strip
  partial_strip:
    - partial_strip: {rate: [0.25, 0.5, 0.75]}
