cmake_minimum_required(VERSION 3.20)
project(warpgemm LANGUAGES CXX)

include(cmake/architectures.cmake)
include(cmake/catalogue.cmake)
include(cmake/wgmma_operands.cmake)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CUDA_STANDARD 17)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_VISIBILITY_PRESET hidden)
set(CMAKE_CUDA_RUNTIME_LIBRARY Static)
set(CMAKE_CUDA_ARCHITECTURES OFF) # chosen per kernel
find_package(Threads REQUIRED)

function(add_addon name)
  add_library(${name} SHARED ${ARGN})
  set_target_properties(${name} PROPERTIES PREFIX "" SUFFIX .node)
  target_include_directories(${name} PRIVATE kernels native)
  target_include_directories(${name} SYSTEM PRIVATE ${CMAKE_JS_INC})
  target_compile_definitions(${name} PRIVATE NAPI_CPP_EXCEPTIONS NODE_API_SWALLOW_UNTHROWABLE_EXCEPTIONS)
  # Selects between floats only vectorise if comparing them may not trap. Results do not change.
  target_compile_options(${name} PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-Wall -Wextra -Wno-psabi -fno-trapping-math>)
  # Pool threads outlive the worker that loaded the addon, so it must never be unloaded.
  target_link_options(${name} PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,nodelete)
  target_link_libraries(${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
endfunction()

file(GLOB sources CONFIGURE_DEPENDS native/*.cpp native/cpu/*.cpp kernels/cpu/*.cpp)
add_addon(warpgemm ${sources})

set(baselineFolder ${PROJECT_SOURCE_DIR}/bench/build/Release) # node-gyp-build loads one addon from a folder
choose_architectures(archs)
if(archs)
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
  if(NOT CMAKE_CUDA_COMPILER AND DEFINED ENV{WARPGEMM_ARCHS})
    message(FATAL_ERROR "WARPGEMM_ARCHS asks for GPU kernels, but nvcc was not found. Install the CUDA toolkit.")
  elseif(NOT CMAKE_CUDA_COMPILER)
    message(WARNING "This machine has a GPU but no nvcc. Install the CUDA toolkit and build again to use it.")
    set(archs "")
  endif()
endif()

if(NOT archs)
  message(STATUS "warpgemm: building for the CPU only")
  target_sources(warpgemm PRIVATE native/cuda/absent.cpp)
  file(REMOVE ${baselineFolder}/baseline.node)
  return()
endif()

list(JOIN archs "," archList)
message(STATUS "warpgemm: building for the CPU and for ${archList}")
enable_language(CUDA)
generate_wgmma_operands(${PROJECT_BINARY_DIR}/generated/wgmma_operands.h)
add_catalogue_kernels(warpgemm "${archs}")
file(GLOB sources CONFIGURE_DEPENDS native/cuda/*.cpp native/nccl/*.cpp native/nccl/*.cu)
list(FILTER sources EXCLUDE REGEX absent)
target_sources(warpgemm PRIVATE ${sources})
set_source_files_properties(native/cuda/probe.cpp PROPERTIES COMPILE_DEFINITIONS WARPGEMM_ARCHS="${archList}")

# The benchmark's baselines are an addon of their own, so that the library holds nothing of cuBLAS.
file(GLOB sources CONFIGURE_DEPENDS bench/native/*.cpp bench/native/*.cu)
add_addon(baseline ${sources})
set_target_properties(baseline PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${baselineFolder})

family_flags("{\"minArch\": 75}" "${archs}" flags)
file(GLOB sources native/nccl/*.cu bench/native/*.cu)
set_source_files_properties(${sources} PROPERTIES COMPILE_OPTIONS "${flags}")

foreach(addon warpgemm baseline)
  target_include_directories(${addon} PRIVATE ${PROJECT_BINARY_DIR}/generated)
  target_include_directories(${addon} SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
  target_compile_options(${addon} PRIVATE
    $<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr --resource-usage>)
endforeach()
