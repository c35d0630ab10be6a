# TimesURL on the dev sets without the three defaults that trade exactness for speed. Compare with `dev`.
extends: dev
methods:
  timesurl-literal: {like: timesurl, params: {shared_pass: false, crop_sizes: null, precision: float32}}
classification: {methods: [timesurl-literal]}
