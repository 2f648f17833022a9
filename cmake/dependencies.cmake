# Finds the third-party libraries. Each component names those that it uses.
foreach(package Arrow Parquet CLI11 CURL fmt indicators nlohmann_json OpenSSL Snappy SQLite3 yaml-cpp zstd
    Threads)
  find_package(${package} REQUIRED)
endforeach()
find_library(ADBC_LIBRARY adbc_driver_manager REQUIRED)
find_library(ISAL_LIBRARY isal REQUIRED)
find_library(ICONV_LIBRARY iconv REQUIRED)

# What a program that links libhivize.a must link too.
set(shared_libraries
  Arrow::arrow_shared Parquet::parquet_shared fmt::fmt yaml-cpp::yaml-cpp
  zstd::libzstd_shared Snappy::snappy CURL::libcurl OpenSSL::Crypto SQLite3::SQLite3
  ${ADBC_LIBRARY} ${ISAL_LIBRARY} ${ICONV_LIBRARY})
