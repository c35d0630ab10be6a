# What each part of TimesURL+'s classification recipe adds on the dev sets.
extends: dev
methods:
  no-differences: {like: timesurl-plus, params: {differences: false}}
  no-inner-blocks: {like: timesurl-plus, params: {inner_blocks: 0}}
  max-only: {like: timesurl-plus, params: {statistics: [max]}}
  no-quarters: {like: timesurl-plus, params: {segment_weight: 0}}
  no-tails-or-variation: {like: timesurl-plus, params: {statistics: [max, min, mean, deviation, above, quarters]}}
  no-squash: {like: timesurl-plus, params: {squash: false}}
  no-whitening: {like: timesurl-plus, params: {whitening: 0}}
  no-offset: {like: timesurl-plus, params: {offset: 0}}
classification:
  methods: [
    timesurl-plus, timesurl-plus-untrained, no-differences, no-inner-blocks, max-only, no-quarters,
    no-tails-or-variation, no-squash, no-whitening, no-offset,
  ]
