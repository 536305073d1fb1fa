# The probe needs NVIDIA's headers only; `check --nccl` needs nvcc too. Neither links NVIDIA's libraries.
find_program(GPURUN_NVCC nvcc HINTS $ENV{CUDA_HOME}/bin)
if(GPURUN_NVCC)
  file(REAL_PATH ${GPURUN_NVCC} toolkit)
  cmake_path(GET toolkit PARENT_PATH toolkit)
  set(toolkit ${toolkit}/../include)
endif()
# scripts/setup puts the headers that a machine lacks in the cache, and pip among a wheel's build requirements.
list(TRANSFORM CMAKE_PREFIX_PATH APPEND /nvidia/*/include OUTPUT_VARIABLE among_requirements)
file(GLOB fetched ${GPURUN_CACHE}/nvidia-*/nvidia/*/include ${among_requirements})
foreach(header cuda nvml nccl)
  find_path(GPURUN_HEADERS_${header} ${header}.h HINTS ${toolkit} $ENV{CUDA_HOME}/include PATHS /usr/local/cuda/include ${fetched})
endforeach()

set(helpers ${PROJECT_BINARY_DIR}/lib/gpurun)
if(GPURUN_HEADERS_cuda AND GPURUN_HEADERS_nvml)
  add_executable(probe launcher/gpu/probe/main.cpp)
  target_include_directories(probe SYSTEM PRIVATE ${GPURUN_HEADERS_cuda} ${GPURUN_HEADERS_nvml})
  if(GPURUN_HEADERS_nccl)
    target_include_directories(probe SYSTEM PRIVATE ${GPURUN_HEADERS_nccl})
  endif()
  target_link_libraries(probe PRIVATE ${CMAKE_DL_LIBS})
  gpurun_install_binary(probe lib/gpurun)
else()
  message(WARNING "cuda.h or nvml.h is missing, so gpurun will see no GPUs. scripts/setup fetches them.")
endif()

if(GPURUN_NVCC AND GPURUN_HEADERS_nccl AND CMAKE_CXX_COMPILER_ID STREQUAL GNU)
  set(source ${PROJECT_SOURCE_DIR}/launcher/gpu/nccl_check/main.cu)
  add_custom_command(
    OUTPUT ${helpers}/nccl-check
    COMMAND ${CMAKE_COMMAND} -E make_directory ${helpers}
    COMMAND ${GPURUN_NVCC} -ccbin ${CMAKE_CXX_COMPILER} -Xcompiler=-static-libstdc++,-static-libgcc
            -std=c++20 -O2 -arch=all-major -Wno-deprecated-gpu-targets -I${GPURUN_HEADERS_nccl}
            -L${toolkit}/../lib ${source} -o ${helpers}/nccl-check -ldl
    DEPENDS ${source} ${PROJECT_SOURCE_DIR}/launcher/gpu/probe/library.hpp)
  add_custom_target(nccl_check ALL DEPENDS ${helpers}/nccl-check)
  install(PROGRAMS ${helpers}/nccl-check DESTINATION ${GPURUN_ROOT}/lib/gpurun)
else()
  message(STATUS "nvcc or nccl.h is missing: building everything but `gpurun check --nccl`")
endif()
