libengine_la_SOURCES += \
	src/sql/driver.c src/sql/driver.h \
	src/sql/job.c src/sql/job.h \
	src/sql/paths.c src/sql/paths.h \
	src/sql/tokens.c src/sql/tokens.h \
	src/sql/bind/as_written.c \
	src/sql/bind/bind.h \
	src/sql/bind/binder.h \
	src/sql/bind/expression.c \
	src/sql/bind/from.c \
	src/sql/bind/grouping.c \
	src/sql/bind/modifiers.c \
	src/sql/bind/query.c \
	src/sql/bind/scope.c \
	src/sql/bind/select.c \
	src/sql/bind/set_operation.c \
	src/sql/bind/subquery.c \
	src/sql/bind/whole.c \
	src/sql/catalogue/catalogue.c src/sql/catalogue/catalogue.h \
	src/sql/catalogue/cursor.c src/sql/catalogue/cursor.h \
	src/sql/catalogue/insertion.c src/sql/catalogue/insertion.h \
	src/sql/catalogue/introspection.c src/sql/catalogue/introspection.h \
	src/sql/catalogue/references.c src/sql/catalogue/references.h \
	src/sql/catalogue/statement.c src/sql/catalogue/statement.h \
	src/sql/distribute/aggregates.c \
	src/sql/distribute/distribute.c src/sql/distribute/distribute.h \
	src/sql/distribute/explanation.c \
	src/sql/distribute/expressions.c \
	src/sql/distribute/joins.c \
	src/sql/distribute/key_conditions.c src/sql/distribute/key_conditions.h \
	src/sql/distribute/meeting.c \
	src/sql/distribute/ordering.c \
	src/sql/distribute/outline.c \
	src/sql/distribute/partial.c src/sql/distribute/partial.h \
	src/sql/distribute/quantiles.c src/sql/distribute/quantiles.h \
	src/sql/distribute/relation.c src/sql/distribute/relation.h \
	src/sql/distribute/result.c src/sql/distribute/result.h \
	src/sql/distribute/scan.c \
	src/sql/distribute/sizing.c \
	src/sql/distribute/stages.c src/sql/distribute/stages.h \
	src/sql/plan/names.c src/sql/plan/names.h \
	src/sql/plan/operators.c src/sql/plan/operators.h \
	src/sql/plan/planner.c src/sql/plan/planner.h \
	src/sql/plan/syntax.c src/sql/plan/syntax.h \
	src/sql/plan/table_types.c src/sql/plan/table_types.h \
	src/sql/tables/description.c src/sql/tables/description.h \
	src/sql/tables/directories.c src/sql/tables/directories.h \
	src/sql/tables/options.c src/sql/tables/options.h \
	src/sql/tables/parquet.c \
	src/sql/tables/row_reader.c src/sql/tables/row_reader.h \
	src/sql/tables/scan.c src/sql/tables/scan.h \
	src/sql/tables/selection.c src/sql/tables/selection.h \
	src/sql/tables/table.c src/sql/tables/table.h \
	src/sql/tables/csv/file.c src/sql/tables/csv/file.h \
	src/sql/tables/csv/format.c \
	src/sql/tables/csv/rows.c src/sql/tables/csv/rows.h \
	src/sql/tables/hdf5/choice.c src/sql/tables/hdf5/choice.h \
	src/sql/tables/hdf5/format.c \
	src/sql/tables/hdf5/held.c src/sql/tables/hdf5/held.h \
	src/sql/tables/hdf5/rows.c src/sql/tables/hdf5/rows.h \
	src/sql/tables/json/file.c src/sql/tables/json/file.h \
	src/sql/tables/json/format.c \
	src/sql/tables/json/guess.c src/sql/tables/json/guess.h \
	src/sql/tables/json/rows.c src/sql/tables/json/rows.h \
	src/sql/tables/json/shape.c src/sql/tables/json/shape.h \
	src/sql/tables/kv/columns.c src/sql/tables/kv/columns.h \
	src/sql/tables/kv/format.c \
	src/sql/tables/kv/rows.c src/sql/tables/kv/rows.h \
	src/sql/tables/kv/spans.c src/sql/tables/kv/spans.h \
	src/sql/tables/kv/values.c src/sql/tables/kv/values.h \
	src/sql/tables/kv/version.c src/sql/tables/kv/version.h \
	src/sql/tables/text/cells.c src/sql/tables/text/cells.h \
	src/sql/tables/text/columns.c src/sql/tables/text/columns.h \
	src/sql/tables/text/guess.c src/sql/tables/text/guess.h \
	src/sql/tables/text/datetime.c src/sql/tables/text/datetime.h \
	src/sql/tables/text/sample.c src/sql/tables/text/sample.h \
	src/sql/tables/text/values.c src/sql/tables/text/values.h \
	src/sql/tables/text/written.c src/sql/tables/text/written.h \
	src/sql/task/batcher.c src/sql/task/batcher.h \
	src/sql/task/inputs.c src/sql/task/inputs.h \
	src/sql/task/output.c src/sql/task/output.h \
	src/sql/task/sender.c src/sql/task/sender.h \
	src/sql/task/stage.h \
	src/sql/task/task.c src/sql/task/task.h
