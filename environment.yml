# conda env create -f environment.yml, from the top of a checkout. Binder reads this file too.
name: solisom
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python=3.11
  - ipykernel>=6.29
  - joblib>=1.4
  - jupyter-book>=1.0.4,<2
  - jupyterlab
  - matplotlib-base>=3.9
  - numba>=0.61
  - numpy>=2
  - pandas>=2.2
  - papermill>=2.6
  - pyarrow>=17
  - pyyaml>=6
  - scikit-learn>=1.6
  - scipy>=1.13
  - tqdm>=4.66
  - typer>=0.20
  - pip
  - pip:
      - -e .
