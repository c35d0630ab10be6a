# How much of the gap to TimesURL's reported accuracy its released recipe, tuning and an oracle each close.
extends: dev
seeds: [0]
reuse: [reference]
classification:
  methods: [timesurl, timesurl-released, timesurl-tuned, timesurl-oracle, ts2vec, ts2vec-oracle]
