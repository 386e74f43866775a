noinst_LTLIBRARIES += libh5files.la
libh5files_la_SOURCES = \
	format/hdf5/chunks.c \
	format/hdf5/chunks.h \
	format/hdf5/h5.h \
	format/hdf5/h5_file.c \
	format/hdf5/h5_object.c \
	format/hdf5/node_file.c \
	format/hdf5/node_file.h \
	format/hdf5/rank_file.c \
	format/hdf5/rank_file.h \
	format/hdf5/row_layout.c \
	format/hdf5/row_layout.h
libh5files_la_LIBADD = $(HDF5_LIBS) $(ZLIB_LIBS)

dist_man_MANS += docs/man/pwrwrap-files.5
