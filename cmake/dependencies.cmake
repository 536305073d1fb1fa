set(GPURUN_CACHE $ENV{HOME}/.cache/gpurun)
if(DEFINED ENV{XDG_CACHE_HOME})
  set(GPURUN_CACHE $ENV{XDG_CACHE_HOME}/gpurun)
endif()
if(SKBUILD)
  include(cmake/fetch.cmake)
endif()

find_package(Threads REQUIRED)
find_package(nlohmann_json 3.9 REQUIRED)

# As headers alone: distributions have no archive of it, and each shared library adds to every start.
find_path(GPURUN_HEADERS_fmt fmt/format.h DOC "fmt 8 or later" REQUIRED)
add_library(gpurun_fmt INTERFACE)
target_include_directories(gpurun_fmt SYSTEM INTERFACE ${GPURUN_HEADERS_fmt})
target_compile_definitions(gpurun_fmt INTERFACE FMT_HEADER_ONLY)

# Before 1.86 the headers are all that is needed, and some distributions give them without a CMake package.
find_path(GPURUN_HEADERS_boost boost/process/v2/process.hpp DOC "Boost 1.81 or later" REQUIRED)
add_library(gpurun_boost INTERFACE)
target_include_directories(gpurun_boost SYSTEM INTERFACE ${GPURUN_HEADERS_boost})
# Without pidfd, which old kernels and containers lack, Boost.Process throws after starting the child.
target_compile_definitions(gpurun_boost INTERFACE BOOST_PROCESS_V2_DISABLE_PIDFD_OPEN)
target_link_libraries(gpurun_boost INTERFACE Threads::Threads)
file(STRINGS ${GPURUN_HEADERS_boost}/boost/version.hpp boost_version REGEX "^#define BOOST_VERSION ")
if(boost_version STRGREATER_EQUAL "#define BOOST_VERSION 108600")
  find_package(Boost REQUIRED CONFIG COMPONENTS process)
  target_link_libraries(gpurun_boost INTERFACE Boost::process)
else()
  target_compile_definitions(gpurun_boost INTERFACE BOOST_PROCESS_USE_STD_FS)
endif()

# Makes gpurun_<name> from a library's archive if there is one: each shared library adds to every start.
function(gpurun_find_library name header)
  set(files ${name})
  if(GPURUN_STATIC_LIBRARIES)
    list(PREPEND files lib${name}.a)
  endif()
  find_library(GPURUN_LIBRARY_${name} NAMES ${files} REQUIRED)
  find_path(GPURUN_HEADERS_${name} ${header} REQUIRED)
  add_library(gpurun_${name} INTERFACE)
  target_link_libraries(gpurun_${name} INTERFACE ${GPURUN_LIBRARY_${name}} Threads::Threads ${ARGN})
  target_include_directories(gpurun_${name} SYSTEM INTERFACE ${GPURUN_HEADERS_${name}})
endfunction()

gpurun_find_library(yaml-cpp yaml-cpp/yaml.h)
gpurun_find_library(z zlib.h)
gpurun_find_library(crypto openssl/evp.h ${CMAKE_DL_LIBS})
gpurun_find_library(ssl openssl/ssl.h gpurun_crypto)

# An archive of libarchive needs those of the formats that gpurun reads, and Nettle for encrypted zip files.
gpurun_find_library(archive archive.h gpurun_z)
if(GPURUN_LIBRARY_archive MATCHES "\\.a$")
  foreach(name lzma bz2 zstd nettle)
    gpurun_find_library(${name} archive.h)
    target_link_libraries(gpurun_archive INTERFACE gpurun_${name})
  endforeach()
endif()

# Debian calls the terminal database's part tinfo, and conda-forge tinfow.
gpurun_find_library(ncursesw curses.h)
cmake_path(GET GPURUN_LIBRARY_ncursesw PARENT_PATH curses_folder)
cmake_path(GET GPURUN_LIBRARY_ncursesw EXTENSION curses_suffix)
find_library(GPURUN_LIBRARY_tinfo NAMES libtinfow${curses_suffix} libtinfo${curses_suffix} PATHS ${curses_folder} NO_DEFAULT_PATH)
if(GPURUN_LIBRARY_tinfo)
  target_link_libraries(gpurun_ncursesw INTERFACE ${GPURUN_LIBRARY_tinfo} ${CMAKE_DL_LIBS})
endif()

# RE2 from 2023 on needs Abseil, which only its own package description knows how to link.
find_package(PkgConfig QUIET)
if(PKG_CONFIG_FOUND AND NOT GPURUN_LIBRARY_re2)
  pkg_check_modules(RE2 QUIET IMPORTED_TARGET re2)
endif()
if(RE2_STATIC_LIBRARIES MATCHES absl)
  add_library(gpurun_re2 INTERFACE)
  target_link_libraries(gpurun_re2 INTERFACE PkgConfig::RE2)
else()
  gpurun_find_library(re2 re2/re2.h)
endif()
