libengine_la_SOURCES += src/format/input.h
