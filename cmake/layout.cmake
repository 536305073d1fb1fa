# The build folder is laid out like an installed prefix, so bin/gpurun finds its files the same way in both.

# A wheel's installer puts its scripts in the environment's bin, and its data beside that.
if(SKBUILD)
  set(GPURUN_ROOT ${SKBUILD_DATA_DIR})
  set(GPURUN_BIN ${SKBUILD_SCRIPTS_DIR})
else()
  set(GPURUN_ROOT .)
  set(GPURUN_BIN bin)
endif()

function(gpurun_ship source destination)
  cmake_path(GET destination PARENT_PATH parent)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/${parent})
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${source} ${PROJECT_BINARY_DIR}/${destination} SYMBOLIC)
  install(DIRECTORY ${source}/ DESTINATION ${GPURUN_ROOT}/${destination} USE_SOURCE_PERMISSIONS
          PATTERN __pycache__ EXCLUDE)
endfunction()

# The sources of a folder, compiled as one unit: most of the time goes into the headers that they share.
function(gpurun_add_sources target folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.cpp)
  target_sources(${target} PRIVATE ${sources})
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# Links a program or plugin to need only glibc: each shared library adds to every start, and may be missing
# on an old system.
function(gpurun_install_binary target destination)
  target_link_options(${target} PRIVATE -Wl,--gc-sections)
  if(GPURUN_STATIC_LIBRARIES AND GPURUN_LIBRARY_re2 MATCHES "\\.a$")
    target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc -Wl,--exclude-libs,ALL)
  endif()
  set_target_properties(${target} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination}
                                             LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/${destination})
  if(destination STREQUAL bin)
    install(TARGETS ${target} DESTINATION ${GPURUN_BIN})
  else()
    install(TARGETS ${target} DESTINATION ${GPURUN_ROOT}/${destination})
  endif()
endfunction()
