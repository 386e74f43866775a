libcommon_la_SOURCES += common/lineage.h
libsensors_la_SOURCES += sensors/handed.c sensors/handed.h
