# The study's value of every parameter, by notebook. An entry in runs.yml overrides some of them.
# The book reads these and not a notebook's defaults, which a reader may change and save.
analyze:
  file: ''
  columns: []
  ignore: []
  categories: []
  label: ''
  text: ''
  clusters: null
  max_neurons: null
  seed: 0
  quick: false
  header: null
  skip: []
  na: []
  real: []
  sep: null
  decimal: null
  encoding: null
  sheet: ''
claims:
  seed: 0
  quick: false
clustering:
  seed: 0
  n_seeds: 3
  quick: false
conclusion:
  seed: 0
  quick: false
exhibits:
  seed: 0
  quick: false
gasom:
  dataset: iris
  label: ''
  credit: ''
  density: 0.0
  population: 10
  generations: 15
  crossover_rate: 0.8
  mutation_rate: 0.02
  elites: 2
  te_weight: 0.5
  epochs: 1000
  n_seeds: 6
  repeats: 6
  seed: 0
  quick: false
gasom_growth:
  dataset: wine
  max_side: 64
  epochs: 40
  n_seeds: 10
  seed: 0
  quick: false
gasom_landscape:
  sets: [iris, wine, glass, sonar, outliers, corner, crescent_full_moon, half_kernel]
  density: 2.0
  epochs: 1000
  n_seeds: 30
  seed: 0
  quick: false
gasom_method:
  dataset: outliers
  density: 0.5
  population: 10
  generations: 15
  crossover_rate: 0.8
  mutation_rate: 0.02
  elites: 2
  epochs: 1000
  seed: 0
  quick: false
gasom_results:
  seed: 0
  quick: false
gasom_searches:
  sets: [corner, crescent_full_moon, gingerbread_man, half_kernel, outliers, two_spirals,
    abalone, car, glass, iris, sonar, wine]
  n_seeds: 2
  seed: 0
  quick: false
growing:
  n_units: 100
  n_seeds: 3
  seed: 0
  quick: false
index:
  seed: 0
  quick: false
novelty:
  seed: 0
  n_seeds: 10
  quick: false
performance:
  seed: 0
  quick: false
soli:
  dataset: soli_6
  label: ''
  credit: ''
  n_neurons: null
  sigma: null
  epochs: null
  lam: 2.0
  gain: null
  learning_rate: 0.5
  decay: 1.0
  init: small
  margin: 0.0
  scan: false
  n_seeds: 5
  seed: 0
  quick: false
soli_applications:
  seed: 0
  quick: false
soli_clusters:
  dataset: digits
  label: ''
  standardise: false
  n_clusters: null
  n_neighbors: null
  n_neurons: null
  metric: euclidean
  inhibition: balanced
  seed: 0
  quick: false
soli_method:
  dataset: soli_6
  n_seeds: 5
  seed: 0
  quick: false
soli_results:
  seed: 0
  quick: false
soli_sensitivity:
  n_seeds: 10
  seed: 0
  quick: false
som_guide:
  seed: 0
  quick: false
som_method:
  dataset: crescent_full_moon
  side: 12
  epochs: 40
  seed: 0
  quick: false
sweep_examples:
  seed: 0
  quick: false
text:
  corpora: [snips, banking77, clinc150]
  n_texts: 6000
  seed: 0
  n_seeds: 3
  quick: false
