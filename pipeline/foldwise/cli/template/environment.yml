channels:
  - conda-forge
dependencies:
  - python=$python
  - pip
  - pip:
      - $foldwise
