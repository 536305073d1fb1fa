# The man page and the completions, which gpurun writes itself, and the .deb and the tarball.
set(generated)
foreach(pair man:man/man1/gpurun.1 bash:bash-completion/completions/gpurun zsh:zsh/site-functions/_gpurun)
  string(REGEX MATCH "(.*):((.*)/.*)" whole ${pair})
  set(file ${PROJECT_BINARY_DIR}/share/${CMAKE_MATCH_2})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/${CMAKE_MATCH_3})
  add_custom_command(OUTPUT ${file} COMMAND gpurun --generate ${CMAKE_MATCH_1} > ${file} DEPENDS gpurun)
  install(FILES ${file} DESTINATION ${GPURUN_ROOT}/share/${CMAKE_MATCH_3})
  list(APPEND generated ${file})
endforeach()
add_custom_target(generated_files ALL DEPENDS ${generated})

install(FILES LICENSE NOTICE README.md CHANGELOG.md DESTINATION ${GPURUN_ROOT}/share/doc/gpurun)
install(DIRECTORY docs examples DESTINATION ${GPURUN_ROOT}/share/doc/gpurun USE_SOURCE_PERMISSIONS
        PATTERN __pycache__ EXCLUDE)

set(GPURUN_GLIBC "" CACHE STRING "The glibc that the compiler targets, if it is not this system's")
set(CPACK_GENERATOR DEB TGZ)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_FILE_NAME gpurun-${PROJECT_VERSION}-linux-${CMAKE_SYSTEM_PROCESSOR})
set(CPACK_PACKAGE_CONTACT "The gpurun project")
set(CPACK_PACKAGE_DESCRIPTION "gpurun wraps torchrun, mpirun or srun, names the one cause of a failure or a hang,
and starts the job again with corrected settings where that is safe.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
if(GPURUN_GLIBC)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libc6 (>= ${GPURUN_GLIBC})")
else()
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
endif()
# An older dpkg reads nothing newer.
set(CPACK_DEBIAN_COMPRESSION_TYPE gzip)
include(CPack)
