# cmake -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build
cmake_minimum_required(VERSION 3.16)
project(site_plugins C CXX)

find_package(gpurun REQUIRED)
gpurun_add_plugin(licence licence.c)
gpurun_add_plugin(loss_spike loss_spike.cpp)
