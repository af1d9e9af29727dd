cmake_minimum_required(VERSION 3.20)
project(consumer CXX)

find_package(sluice 0.1 REQUIRED COMPONENTS main)

add_executable(production production.cpp)
target_link_libraries(production PRIVATE sluice::sluice)

add_executable(reader plate_reader.cpp)
target_link_libraries(reader PRIVATE sluice::main)
