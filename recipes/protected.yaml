name: protected
description: Stripped text in which half the rows contain an inserted URL, piece of code, name or foreign phrase.
seed: 13
sources:
  # A demonstration. For a real benchmark, pass --source or name your own text here.
  - path: ../fixtures/corpus
    name: demo
    license: apache-2.0
    credit: Model-written for corpusgen, as a demonstration
traps: 0.5
configs:
  protected: [strip]
