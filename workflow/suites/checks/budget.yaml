# What a quarter of its published budget costs TST, on a dev set of middling size.
methods:
  tst-quarter: {like: tst, params: {n_epochs: 100}}
classification: {datasets: [FacesUCR], methods: [tst, tst-quarter]}
