name: standard
version: 1
description: >-
  The standard test set of corpusgen: Romanian text of five genres from pinned public files, under every kind of noise.
  The source column holds the genre, and a fifth of the rows contain an inserted protected span. Do not train or tune
  on these texts.
seed: 13
sources:
  - name: treebank
    license: cc-by-sa-4.0
    credit: >-
      UD Romanian RRT, development and test sets, by Verginica Barbu Mititelu, Elena Irimia, Cenel-Augusto Perez,
      Radu Ion, Radu Simionescu and Martin Popel
    citation: >-
      V. Barbu Mititelu, R. Ion, R. Simionescu, E. Irimia and C.-A. Perez. 2016. The Romanian Treebank Annotated
      According to Universal Dependencies. Proceedings of HrTAL 2016.
    files:
      - path: https://raw.githubusercontent.com/UniversalDependencies/UD_Romanian-RRT/a654775d0b273f12169d8db623c8913c1433af75/ro_rrt-ud-dev.conllu
        sha256: b81e3848e9e9fb06afd32867a8795208edc3305df981aedc361c8273dc84a3bf
      - path: https://raw.githubusercontent.com/UniversalDependencies/UD_Romanian-RRT/a654775d0b273f12169d8db623c8913c1433af75/ro_rrt-ud-test.conllu
        sha256: 32a2f7b9fc82c1e82d9959ce8c5ec7b7840f725177aa06b497b51f6834801989
  - name: medicine
    license: cc-by-sa-4.0
    credit: UD Romanian SiMoNERo, development and test sets, by Maria Mitrofan and Verginica Barbu Mititelu
    citation: >-
      V. Barbu Mititelu and M. Mitrofan. 2020. The Romanian Medical Treebank - SiMoNERo. Proceedings of ConsILR 2020,
      pages 7-16.
    files:
      - path: https://raw.githubusercontent.com/UniversalDependencies/UD_Romanian-SiMoNERo/347c0b4b5b409ac666e76c5a5faf0c101cc7af56/ro_simonero-ud-dev.conllu
        sha256: 5f1e22f302597408d5f2aae355571e0cef9897f639983c7f140aa7afc8ce4276
      - path: https://raw.githubusercontent.com/UniversalDependencies/UD_Romanian-SiMoNERo/347c0b4b5b409ac666e76c5a5faf0c101cc7af56/ro_simonero-ud-test.conllu
        sha256: dfe5c3f752ef3aa6eecfc8013555c6776e6f360d3d341777c7f6e1abd87984f4
  - name: news
    license: cc-by-sa-4.0
    credit: The Romanian translation in NTREX-128, by Christian Federmann, Tom Kocmi and Ying Xin
    citation: >-
      C. Federmann, T. Kocmi and Y. Xin. 2022. NTREX-128 - News Test References for MT Evaluation of 128 Languages.
      Proceedings of the First Workshop on Scaling Up Multilingual Evaluation, pages 21-24.
    path: https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a622db9edad1217683e5c83daefd8bb2bf/NTREX-128/newstest2019-ref.ron.txt
    sha256: ad8f396735ffe78f7cbfce1df7782fe587c395ed30b1eee92a16109d62d4648c
    format: lines
    document_ids:
      path: https://raw.githubusercontent.com/MicrosoftTranslator/NTREX/8561f6a622db9edad1217683e5c83daefd8bb2bf/DOCUMENT_IDS.tsv
      sha256: 88a8b0ff1eae47e83f60dcde01075b8c87d75ced59ca09e0af1eb539958e05d5
  - name: encyclopedia
    license: cc-by-sa-4.0
    credit: The Wikipedia paragraphs of XQuAD, in the professional Romanian translation that is part of LiRo
    citation: >-
      M. Artetxe, S. Ruder and D. Yogatama. 2019. On the Cross-lingual Transferability of Monolingual Representations.
      arXiv:1910.11856.
    path: https://raw.githubusercontent.com/google-deepmind/xquad/7d30520c717524000f0d9d2f9c10a069acd9d285/xquad.ro.json
    sha256: 94f8d54e93ad2b7dd2e76dd921a666b5b8eff2d4379df9f179c42b445f09643f
    text_column: data.paragraphs.context
    document_column: data.title
  - name: technical
    license: cc-by-4.0
    credit: Open Source Guides (github.com/github/opensource.guide), by GitHub and its Romanian community translators
    files:
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/best-practices.md
        sha256: e03f701e811b4224803765aa14be2ad36b5fd8f0381d86f08db60e17512fb651
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/building-community.md
        sha256: f3c6d4d7f90e2e5a6b991d658f49c4d224182f53494c7b0039b09fed00e7507a
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/code-of-conduct.md
        sha256: c113f542121faaa3fcf03d84001459ba7b9be9b908ddd8176e2ddcf9a555db76
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/finding-users.md
        sha256: aeb7910a533be1122281f014f7b3e121043c183c4b0d1a0760ab856dc9b6ca06
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/getting-paid.md
        sha256: 4d191d6f48ce6abaa3b4e2ad9935ec214e8ad19bdd7e658cd8c84edfc1f80d78
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/how-to-contribute.md
        sha256: 8231ab8720d3c2059d5f3b16a966e7587e882d6b7bfef6f83f15771e79390c8c
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/leadership-and-governance.md
        sha256: 616ba919fe6c2088aa5b5ff5e4b2ef94e363a3983bb45a0b74ad9b84b0f70985
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/legal.md
        sha256: 142c64c4b4af5137c923cc773cebc2f0c443505317ce59fa56157742ba00b5db
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/maintaining-balance-for-open-source-maintainers.md
        sha256: bafb4d7eb15d370573d5c85f6635032318445815468c4c0cb3e6808a8a925b2f
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/metrics.md
        sha256: 461483e408c499b4d987a9a74041505f0c45edd146514a74b49dc530bcab4172
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/security-best-practices-for-your-project.md
        sha256: 76455cc7bb4408cd82017d70397584bdfdae3d2bdc2ee38310eebe225f4db0ab
      - path: https://raw.githubusercontent.com/github/opensource.guide/89d10cba4fac10de4713583183bda724f4ea2ce6/_articles/ro/starting-a-project.md
        sha256: f9f04eca3a0ba9d769f405345bd0858f2958ca2b3b9da1eedb209019e8e0a759
splits: {test: 1}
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
  typos_cer:
    - typos: {cer: [0.01, 0.02, 0.05, 0.1]}
    - strip
  ocr_simulated:
    - ocr_channel: {cer: [0.02, 0.05, 0.1, 0.2]}
    - strip
  partial_strip:
    - partial_strip: {rate: [0.25, 0.5, 0.75]}
# `python -m scripts.standard_digests` writes the rest of this file.
digests:
  stripped: {test: eda218fbaf523ff18c5c363d0352072db850172f2f20f0f2b259f058427c6834}
  clean: {test: 0116df04ee19be726fcc964d64b432b69dff2731ff8eacc604752d196360ecc7}
  partial: {test: 6c90de919ddb1ec0a8292b2fc8c5df3d916931cdd1dcfe618b542da14e81280f}
  substitutes: {test: b248e85c65a7ffdacab11f5bd2d906b878dd47dc028b33e4615f86e794168fe0}
  mixed: {test: cd13836ed5f105308fdd43c58124b58a658a36491ee6c756524d3d7f3f0298f1}
  typos: {test: d970c0f063eb53968d8a50f4762ad20f65e1e076958a4753611084f6233fcb0b}
  casing: {test: 5b385d909fa95cdcd21294dee6b43f83328a17ce256073ea8047f79a5b0bf77b}
  pre1993: {test: 34d1e6db2b1ae47750a14813d054f5d29eb7288786773d38b28d2ac7937375e9}
  typos_cer_0.01: {test: d49be67bd03de0e1deb636008fbf09498ce4184c85925646096a3ae39f36b9a0}
  typos_cer_0.02: {test: ca18026e67022e7654508056a225d2834a1c7157b0623237bc4a2aad13c71f38}
  typos_cer_0.05: {test: d95126748092a54ccad3cdc721cdf6103710c6ac2bcfe322d5a5efd1d7b69901}
  typos_cer_0.1: {test: 516b7b78a0eaa5fd0b31d964c91da394f8a480369b96b4803b0a3c265d716d91}
  ocr_simulated_0.02: {test: a3804ec31c198b811981ab0b194d5c74abc6dd50e3689f39ad3d5f9ed1b6caab}
  ocr_simulated_0.05: {test: 462a34436b8b9b448febc95c89ec5aa19d61767d0f3520424e2a6eff9cedc3b2}
  ocr_simulated_0.1: {test: 5c4140a4ba2a1db1ad9137d1cb520c7871d1e513e055aea5bd79bcee348f277d}
  ocr_simulated_0.2: {test: e6fecd1b43a4459dd5d35128b94379ca6c08395fbd00c7292d802bb462ff5e7f}
  partial_strip_0.25: {test: f14921c5cc46afb45f70ec3d801b4489fbc81fa80221307fafee7afebc805c13}
  partial_strip_0.5: {test: 6c90de919ddb1ec0a8292b2fc8c5df3d916931cdd1dcfe618b542da14e81280f}
  partial_strip_0.75: {test: 4be9bf5d54ea5c5657ff84d69295752f009e6892e045e3947c0f9e2629c73c22}
