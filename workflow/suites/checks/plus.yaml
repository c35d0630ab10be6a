# TimesURL+ and its untrained twin on the dev sets. Compare with `dev`.
extends: dev
classification: {methods: [timesurl-plus, timesurl-plus-untrained]}
