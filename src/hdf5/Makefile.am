libengine_la_SOURCES += \
	src/hdf5/aligned.c src/hdf5/aligned.h \
	src/hdf5/aligned_values.c \
	src/hdf5/attribute.c src/hdf5/attribute.h \
	src/hdf5/catalogue.c \
	src/hdf5/conversions.c src/hdf5/conversions.h \
	src/hdf5/dataset.c src/hdf5/dataset.h \
	src/hdf5/element.c src/hdf5/element.h \
	src/hdf5/exact.c \
	src/hdf5/file.c src/hdf5/file.h \
	src/hdf5/layout.c src/hdf5/layout.h \
	src/hdf5/library.c src/hdf5/library.h \
	src/hdf5/netcdf.c src/hdf5/netcdf.h \
	src/hdf5/packing.c src/hdf5/packing.h \
	src/hdf5/slab.c src/hdf5/slab.h \
	src/hdf5/sources.c src/hdf5/sources.h \
	src/hdf5/unpack.c \
	src/hdf5/values.c \
	src/hdf5/wholes.c src/hdf5/wholes.h
