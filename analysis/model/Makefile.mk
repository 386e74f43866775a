noinst_LTLIBRARIES += libmodel.la
libmodel_la_SOURCES = \
	analysis/model/constants.h \
	analysis/model/cpu_per_phase.c \
	analysis/model/cpu_per_phase.h \
	analysis/model/domain_energy.c \
	analysis/model/domain_energy.h \
	analysis/model/error_bar.c \
	analysis/model/error_bar.h \
	analysis/model/estimate.c \
	analysis/model/estimate.h \
	analysis/model/fit/beat.c \
	analysis/model/fit/design_matrix.c \
	analysis/model/fit/design_matrix.h \
	analysis/model/fit/fit.c \
	analysis/model/fit/fit.h \
	analysis/model/fit/fit_quality.c \
	analysis/model/fit/fit_quality.h \
	analysis/model/fit/function_model.c \
	analysis/model/fit/function_model.h \
	analysis/model/fit/noise.c \
	analysis/model/fit/noise.h \
	analysis/model/fit/phase_groups.c \
	analysis/model/fit/phase_groups.h \
	analysis/model/fit/state.c \
	analysis/model/fit/state.h \
	analysis/model/fit/traits.c \
	analysis/model/fit/traits.h \
	analysis/model/fit/unknowns.c \
	analysis/model/fit/unknowns.h \
	analysis/model/fit/user_watts.c \
	analysis/model/fit/user_watts.h \
	analysis/model/least_squares.c \
	analysis/model/least_squares.h \
	analysis/model/model.c \
	analysis/model/model.h \
	analysis/model/node_meter_model.c \
	analysis/model/node_meter_model.h \
	analysis/model/socket_usage.c \
	analysis/model/socket_usage.h \
	analysis/model/split.c \
	analysis/model/split.h \
	analysis/model/terms.c \
	analysis/model/terms.h \
	analysis/model/usage.c \
	analysis/model/usage.h
libmodel_la_LIBADD = $(LAPACK_LIBS)
