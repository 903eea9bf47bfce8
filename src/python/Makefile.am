libengine_la_SOURCES += \
	src/python/driver.c src/python/driver.h \
	src/python/job.c src/python/job.h \
	src/python/kept_counts.c src/python/kept_counts.h \
	src/python/parts.c src/python/parts.h
