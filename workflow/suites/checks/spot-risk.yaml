# How SPOT's and DSPOT's default risks were chosen: by adjusted F1 on KPI-7's validation span.
methods:
  spot-1e-5: {like: spot, params: {risk: 1.0e-5}}
  spot-3e-5: {like: spot, params: {risk: 3.0e-5}}
  spot-1e-4: {like: spot, params: {risk: 1.0e-4}}
  spot-3e-4: {like: spot, params: {risk: 3.0e-4}}
  spot-1e-3: {like: spot, params: {risk: 1.0e-3}}
  spot-3e-3: {like: spot, params: {risk: 3.0e-3}}
  spot-1e-2: {like: spot, params: {risk: 1.0e-2}}
  dspot-1e-5: {like: dspot, params: {risk: 1.0e-5}}
  dspot-3e-5: {like: dspot, params: {risk: 3.0e-5}}
  dspot-1e-4: {like: dspot, params: {risk: 1.0e-4}}
  dspot-3e-4: {like: dspot, params: {risk: 3.0e-4}}
  dspot-1e-3: {like: dspot, params: {risk: 1.0e-3}}
  dspot-3e-3: {like: dspot, params: {risk: 3.0e-3}}
  dspot-1e-2: {like: dspot, params: {risk: 1.0e-2}}
anomaly:
  datasets: [KPI-7]
  methods: [
    spot-1e-5, spot-3e-5, spot-1e-4, spot-3e-4, spot-1e-3, spot-3e-3, spot-1e-2,
    dspot-1e-5, dspot-3e-5, dspot-1e-4, dspot-3e-4, dspot-1e-3, dspot-3e-3, dspot-1e-2,
    random,
  ]
  validation: true
