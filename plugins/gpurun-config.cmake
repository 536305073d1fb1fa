# find_package(gpurun) gives the target gpurun::plugin, and gpurun_add_plugin(NAME SOURCE...), which builds NAME.so.
if(NOT TARGET gpurun::plugin)
  get_filename_component(gpurun_headers "${CMAKE_CURRENT_LIST_DIR}/../../../include" ABSOLUTE)
  add_library(gpurun::plugin INTERFACE IMPORTED)
  set_target_properties(gpurun::plugin PROPERTIES INTERFACE_INCLUDE_DIRECTORIES "${gpurun_headers}")
endif()

function(gpurun_add_plugin name)
  add_library(${name} MODULE ${ARGN})
  target_link_libraries(${name} PRIVATE gpurun::plugin)
  set_target_properties(${name} PROPERTIES PREFIX "" CXX_STANDARD 20 C_VISIBILITY_PRESET hidden
                                           CXX_VISIBILITY_PRESET hidden)
endfunction()
