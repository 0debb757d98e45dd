# Every run behind the book. A run's name is also its page.
- {name: index, notebook: index, needs: [soli-results, gasom-results]}
- {name: claims, notebook: claims, needs: [soli-results, gasom-results], reads: [data/seeds]}
- {name: exhibits, notebook: exhibits, needs: [soli-results, gasom-results]}
- name: conclusion
  notebook: conclusion
  needs: [soli-results, gasom-results, gasom-searches]
  reads: [data/benchmarks/gasom.json]

- {name: som-method, notebook: som_method}
- {name: gasom-method, notebook: gasom_method}
- {name: gasom-corner, notebook: gasom, title: Corner, parameters: {dataset: corner}}
- {name: gasom-crescent-full-moon, notebook: gasom, title: Crescent and full moon, parameters: {dataset: crescent_full_moon}}
- {name: gasom-gingerbread-man, notebook: gasom, title: Gingerbread man, parameters: {dataset: gingerbread_man}}
- {name: gasom-half-kernel, notebook: gasom, title: Half kernel, parameters: {dataset: half_kernel}}
- {name: gasom-outliers, notebook: gasom, title: Outliers, parameters: {dataset: outliers}}
- {name: gasom-two-spirals, notebook: gasom, title: Two spirals, parameters: {dataset: two_spirals}}
# On the real sets the authors ran smaller searches than they state, and 0 follows their logs.
- {name: gasom-abalone, notebook: gasom, title: Abalone, parameters: {dataset: abalone, population: 0, generations: 0}}
- {name: gasom-car, notebook: gasom, title: Car evaluation, parameters: {dataset: car, population: 0, generations: 0}}
- {name: gasom-glass, notebook: gasom, title: Glass, parameters: {dataset: glass, population: 0, generations: 0}}
- {name: gasom-iris, notebook: gasom, title: Iris, parameters: {dataset: iris, population: 0, generations: 0}}
- {name: gasom-sonar, notebook: gasom, title: Sonar, parameters: {dataset: sonar, population: 0, generations: 0}}
- {name: gasom-wine, notebook: gasom, title: Wine, parameters: {dataset: wine, population: 0, generations: 0}}
- {name: gasom-landscape, notebook: gasom_landscape}
- name: gasom-results
  notebook: gasom_results
  needs: [gasom-corner, gasom-crescent-full-moon, gasom-gingerbread-man, gasom-half-kernel,
    gasom-outliers, gasom-two-spirals, gasom-abalone, gasom-car, gasom-glass,
    gasom-iris, gasom-sonar, gasom-wine, gasom-landscape]
- {name: gasom-growth, notebook: gasom_growth}
- {name: gasom-searches, notebook: gasom_searches, reads: [data/benchmarks/gasom.json]}

- {name: soli-method, notebook: soli_method}
- {name: soli-1, notebook: soli, title: "Set 1: three shapes", parameters: {dataset: soli_1, init: box, margin: 4, scan: true}}
- {name: soli-2, notebook: soli, title: "Set 2: three rings", parameters: {dataset: soli_2, init: box, margin: 4, scan: true}}
- {name: soli-3, notebook: soli, title: "Set 3: a uniform disc", parameters: {dataset: soli_3, init: box, margin: 4, scan: true}}
- {name: soli-4, notebook: soli, title: "Set 4: one Gaussian", parameters: {dataset: soli_4, init: box, margin: 4, scan: true}}
- {name: soli-5, notebook: soli, title: "Set 5: two equal Gaussians", parameters: {dataset: soli_5, gain: 0, init: box, margin: 4, scan: true}}
- {name: soli-6, notebook: soli, title: "Set 6: two Gaussians, 1 to 5", parameters: {dataset: soli_6, init: box, margin: 4, scan: true}}
- {name: soli-7, notebook: soli, title: "Set 7: a band in three dimensions", parameters: {dataset: soli_7, init: box, margin: 4, scan: true}}
- {name: soli-sensitivity, notebook: soli_sensitivity, reads: [data/benchmarks/soli_training.json]}
- {name: soli-applications, notebook: soli_applications}
- name: soli-results
  notebook: soli_results
  needs: ["soli-[1-7]", soli-sensitivity, soli-applications]
  reads: [data/benchmarks/soli_training.json]

- {name: growing, notebook: growing}
- {name: clustering, notebook: clustering, reads: [data/benchmarks/clustering.json, data/benchmarks/constants.json, data/benchmarks/cut.json]}
- {name: text, notebook: text, reads: [data/corpora]}
- {name: novelty, notebook: novelty, reads: [data/benchmarks/novelty.json]}
- {name: som-guide, notebook: som_guide}
- {name: analyze-example, notebook: analyze, title: An example report, parameters: {label: cultivar}, reads: [data/examples]}
- {name: performance, notebook: performance, reads: [data/benchmarks]}
- {name: sweep-examples, notebook: sweep_examples, reads: [data/benchmarks/examples.json]}
