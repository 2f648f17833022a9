# What tests, linters and benchmarks need on top of environment.yml.
name: hivize-test
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clang-tools=22.*
  - gtest
  - rapidcheck
  - python=3.15.*
  - pip
  - pip:
      - pytest==9.*
      - pytest-xdist==3.*
      - ruff==0.17.*
      - mypy==2.5.*
      - numpy==2.6.*
      - pandas==3.1.*
      - fastparquet==2026.11.*
      - pyarrow==27.*
      - polars==2.2.*
      - duckdb==2.0.*
      - duckdb-cli==2.0.*
      - pyyaml
      - cryptography
      - google-api-python-client
      - google-auth
      - selenium
