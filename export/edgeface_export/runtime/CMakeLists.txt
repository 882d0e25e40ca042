cmake_minimum_required(VERSION 3.16)
file(GLOB EDGEFACE_SOURCES "${CMAKE_CURRENT_LIST_DIR}/ef_*.c")

if(ESP_PLATFORM) # Untested: no test builds with ESP-IDF.
    idf_component_register(SRCS ${EDGEFACE_SOURCES} INCLUDE_DIRS ".")
    return()
endif()

project(edgeface C)
add_library(edgeface STATIC ${EDGEFACE_SOURCES})
target_include_directories(edgeface PUBLIC "${CMAKE_CURRENT_LIST_DIR}")
target_compile_features(edgeface PUBLIC c_std_99)

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR AND NOT CMAKE_CROSSCOMPILING)
    add_executable(example example.c)
    target_link_libraries(example edgeface)
endif()
