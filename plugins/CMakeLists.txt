add_library(gpurun_plugin_api INTERFACE)
target_include_directories(gpurun_plugin_api INTERFACE include)
install(DIRECTORY include/ DESTINATION ${GPURUN_ROOT}/include)
install(FILES gpurun-config.cmake DESTINATION ${GPURUN_ROOT}/lib/cmake/gpurun)

add_custom_target(gpurun_plugins)

# A plugin sees the public headers and nothing else. Its logic is an object library, for the unit tests.
function(gpurun_plugin name)
  add_library(${name}_logic OBJECT)
  gpurun_add_sources(${name}_logic ${name})
  target_link_libraries(${name}_logic PUBLIC gpurun_plugin_api gpurun_fmt nlohmann_json::nlohmann_json Threads::Threads)
  get_target_property(sources ${name}_logic SOURCES)
  list(FILTER sources EXCLUDE REGEX "/export\\.cpp$")
  set_target_properties(${name}_logic PROPERTIES SOURCES "${sources}" POSITION_INDEPENDENT_CODE ON
                                                 CXX_VISIBILITY_PRESET hidden)

  add_library(${name}_plugin MODULE ${name}/export.cpp)
  target_link_libraries(${name}_plugin PRIVATE ${name}_logic)
  target_link_options(${name}_plugin PRIVATE -Wl,--no-undefined)
  set_target_properties(${name}_plugin PROPERTIES PREFIX "" OUTPUT_NAME ${name} CXX_VISIBILITY_PRESET hidden)
  gpurun_install_binary(${name}_plugin lib/gpurun/plugins)
  add_dependencies(gpurun_plugins ${name}_plugin)
endfunction()

gpurun_plugin(backend)
gpurun_plugin(cuda)
gpurun_plugin(hang)
gpurun_plugin(rendezvous)
gpurun_plugin(devices)
gpurun_plugin(arch)
gpurun_plugin(settings)
gpurun_plugin(training)
