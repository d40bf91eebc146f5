# micromamba create -f environment.yml, or conda env create -f environment.yml
# Snakemake is not on conda-forge, so pip installs the project and the versions that pyproject.toml names.
name: foldwise
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python>=3.11,<3.14
  - pip
  - pip:
      - -e .
