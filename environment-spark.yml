# Java and Spark, for the extended tests and the benchmark. Python's version is that of environment-test.yml.
name: hivize-spark
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openjdk=25.*
  - python=3.15.*
  - pip
  - pip:
      - pyspark==4.3.*
