find_package(GTest REQUIRED)
include(GoogleTest)

add_library(test_support INTERFACE)
target_link_libraries(test_support INTERFACE gpurun_run)
target_include_directories(test_support INTERFACE unit ${PROJECT_SOURCE_DIR}/plugins)
target_compile_definitions(test_support INTERFACE RULES_FOLDER="${PROJECT_SOURCE_DIR}/configs/rules")

add_executable(unit_tests)
gpurun_add_sources(unit_tests unit/*)
target_link_libraries(unit_tests PRIVATE test_support hang_logic rendezvous_logic backend_logic cuda_logic devices_logic training_logic
                      gpurun_transport GTest::gtest_main)
target_compile_options(unit_tests PRIVATE -O0)
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST)

add_executable(crowd tools/crowd.cpp)
target_link_libraries(crowd PRIVATE gpurun_transport gpurun_cluster)

add_executable(many_hosts tools/many_hosts.cpp)
target_link_libraries(many_hosts PRIVATE gpurun_transport gpurun_remote)

function(gpurun_test_plugin name source)
  add_library(${name} MODULE ${source})
  target_link_libraries(${name} PRIVATE gpurun_plugin_api)
  set_target_properties(${name} PROPERTIES PREFIX "")
endfunction()

gpurun_test_plugin(licence ${PROJECT_SOURCE_DIR}/examples/plugins/licence.c)
gpurun_test_plugin(loss_spike ${PROJECT_SOURCE_DIR}/examples/plugins/loss_spike.cpp)
# It must never see today's header.
add_library(abi_1 MODULE formats/v1/plugin.c)
set_target_properties(abi_1 PROPERTIES PREFIX "")
foreach(fault crash_at_start crash_on_line hang_at_start hang_on_line wrong_version refusal error_on_line)
  gpurun_test_plugin(${fault} faulty_plugins/faulty.c)
  target_compile_definitions(${fault} PRIVATE FAULT=${fault}
                             ABI_VERSION=$<IF:$<STREQUAL:${fault},wrong_version>,99,GPURUN_ABI_VERSION>)
endforeach()

# with-gpus builds these; this only puts them before the compiler's warnings and the linter.
add_library(standins OBJECT standin/cuda.c standin/nvidia-ml.c)

if(CMAKE_CXX_FLAGS MATCHES "fuzzer-no-link")
  add_executable(fuzzers fuzz/fuzzers.cpp)
  target_link_options(fuzzers PRIVATE -fsanitize=fuzzer)
else()
  add_library(fuzzers OBJECT EXCLUDE_FROM_ALL fuzz/fuzzers.cpp)
endif()
target_link_libraries(fuzzers PRIVATE test_support hang_logic rendezvous_logic)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  add_executable(parts EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/benchmarks/parts.cpp)
  target_link_libraries(parts PRIVATE test_support benchmark::benchmark_main)
endif()
