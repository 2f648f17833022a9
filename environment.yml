# What building and running hivize needs. `./dev` creates it on first use.
name: hivize
channels:
  - conda-forge
  - nodefaults
dependencies:
  - gxx=16.*
  - cmake=4.4.*
  - ninja
  - ccache
  - pkg-config
  - libarrow=25.*=*cpu
  - libarrow-compute=25.*
  - libparquet=25.*
  - libduckdb=1.5.*
  - libadbc-driver-manager=1.10.*
  - zstd
  - snappy
  - isa-l
  - libiconv
  - cli11
  - fmt
  - indicators
  - nlohmann_json
  - yaml-cpp
  - libsqlite
  - libcurl
  - openssl
  - jwt-cpp
