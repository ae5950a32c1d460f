convrig_library(loader convrig_core convrig_process ${CMAKE_DL_LIBS})
