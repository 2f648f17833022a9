cmake -S examples/library -B build -G Ninja
cmake --build build
build/by_region examples/sales.csv sales
