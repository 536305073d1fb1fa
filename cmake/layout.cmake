# The build folder is laid out like an installed prefix, so bin/gpurun finds its files the same way in both.

function(gpurun_ship source destination)
  cmake_path(GET destination PARENT_PATH parent)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/${destination} SYMBOLIC)
  install(DIRECTORY ${source}/ DESTINATION ${destination} USE_SOURCE_PERMISSIONS PATTERN __pycache__ EXCLUDE)
endfunction()

# The sources of a folder, compiled as one unit: most of the time goes into the headers that they share.
function(gpurun_add_sources target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Each shared library adds to every start, and may be missing on an old system.
function(gpurun_link_lean target)
  target_link_options(${target} PRIVATE -Wl,--gc-sections)
  if(GPURUN_STATIC_LIBRARIES AND NOT RE2_STATIC_LIBRARIES MATCHES absl)
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL)
  endif()
endfunction()

function(gpurun_install_program target destination)
  gpurun_link_lean(${target})
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  install(TARGETS ${target} DESTINATION ${destination})
endfunction()
