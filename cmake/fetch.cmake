# pip can't bring C++ libraries. Where the machine lacks one, micromamba gets them all, without root.
set(complete ON)
foreach(header boost/process/v2/process.hpp fmt/format.h re2/re2.h yaml-cpp/yaml.h nlohmann/json.hpp openssl/ssl.h zlib.h
               archive.h curses.h)
  find_path(place ${header} NO_CACHE)
  if(NOT place)
    set(complete OFF)
  endif()
  unset(place)
endforeach()
if(complete)
  return()
endif()

find_program(conda NAMES micromamba mamba conda NO_CACHE)
if(NOT conda)
  message(FATAL_ERROR "Building gpurun needs Boost 1.81, fmt, RE2, yaml-cpp, nlohmann/json, OpenSSL, zlib, libarchive and ncurses. "
                      "Install them (scripts/setup does), put micromamba on PATH, or take a prebuilt wheel.")
endif()
set(libraries ${GPURUN_CACHE}/libraries)
file(STRINGS cmake/conda-libraries.txt packages REGEX "^[a-z]")
if(NOT EXISTS ${libraries}/include/curses.h)
  execute_process(COMMAND ${conda} create -y -q -p ${libraries} -c conda-forge ${packages} re2=2023.03.02 libarchive
                  COMMAND_ERROR_IS_FATAL ANY)
endif()
list(PREPEND CMAKE_PREFIX_PATH ${libraries})
# conda-forge has RE2 and libarchive only as shared libraries, so they go along, with those that they need.
file(GLOB GPURUN_LIBRARY_re2 ${libraries}/lib/libre2.so.*.*)
file(GLOB GPURUN_LIBRARY_archive ${libraries}/lib/libarchive.so.*.*)
install(CODE "
  file(GET_RUNTIME_DEPENDENCIES EXECUTABLES $<TARGET_FILE:gpurun> RESOLVED_DEPENDENCIES_VAR needed
       POST_INCLUDE_REGEXES ^${libraries} POST_EXCLUDE_REGEXES . CONFLICTING_DEPENDENCIES_PREFIX either)
  file(MAKE_DIRECTORY ${SKBUILD_DATA_DIR}/lib/gpurun)
  foreach(library \${needed})
    cmake_path(GET library FILENAME name)
    file(COPY_FILE \${library} ${SKBUILD_DATA_DIR}/lib/gpurun/\${name})
  endforeach()")
set(CMAKE_INSTALL_RPATH "$ORIGIN/../lib/gpurun")
