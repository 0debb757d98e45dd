format: jb-book
root: index
parts:
  - caption: The study
    chapters:
      - file: introduction
      - file: claims
      - file: exhibits
      - file: conclusion
      - file: errata
      - file: choices
      - file: data
  - caption: GASOM
    chapters:
      - file: som-method
      - file: gasom-method
      - file: gasom-results
        sections:
          - file: gasom-corner
          - file: gasom-crescent-full-moon
          - file: gasom-gingerbread-man
          - file: gasom-half-kernel
          - file: gasom-outliers
          - file: gasom-two-spirals
          - file: gasom-abalone
          - file: gasom-car
          - file: gasom-glass
          - file: gasom-iris
          - file: gasom-sonar
          - file: gasom-wine
      - file: gasom-landscape
      - file: gasom-growth
  - caption: SOLI
    chapters:
      - file: soli-method
      - file: soli-results
        sections:
          - file: soli-1
          - file: soli-2
          - file: soli-3
          - file: soli-4
          - file: soli-5
          - file: soli-6
          - file: soli-7
      - file: soli-sensitivity
      - file: soli-applications
  - caption: Beyond the papers
    chapters:
      - file: gasom-searches
      - file: growing
      - file: clustering
      - file: text
      - file: novelty
  - caption: Use the library
    chapters:
      - file: own_data
        sections:
          - file: analyze-example
      - file: som-guide
      - file: soli_guide
      - file: model_files
      - file: sweeps
        sections:
          - file: sweep-examples
      - file: performance
  - caption: Reference
    chapters:
      - file: rerun
      - file: status
      - file: api
      - file: references
