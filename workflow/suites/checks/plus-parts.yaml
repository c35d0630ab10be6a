# What each part of TimesURL+'s classification recipe adds on the dev sets. The variants start from the
# recipe with each quarter's statistics, which is one of the parts that they test.
extends: dev
methods:
  whole: {like: timesurl-plus, params: {statistics: [max, min, mean, deviation, above, quarters, tails, variation]}}
  no-training: {like: whole, params: {n_steps: 0}}
  no-differences: {like: whole, params: {differences: false}}
  no-inner-blocks: {like: whole, params: {inner_blocks: 0}}
  max-only: {like: whole, params: {statistics: [max]}}
  no-quarters: {like: whole, params: {segment_weight: 0}}
  no-tails-or-variation: {like: whole, params: {statistics: [max, min, mean, deviation, above, quarters]}}
  no-squash: {like: whole, params: {squash: false}}
  no-whitening: {like: whole, params: {whitening: 0}}
  no-offset: {like: whole, params: {offset: 0}}
classification:
  methods: [
    whole, no-training, no-differences, no-inner-blocks, max-only, no-quarters,
    no-tails-or-variation, no-squash, no-whitening, no-offset,
  ]
