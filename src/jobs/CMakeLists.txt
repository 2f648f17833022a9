hivize_add_component(jobs COMPONENTS core hiveql LIBRARIES CURL::libcurl OpenSSL::Crypto yaml-cpp::yaml-cpp)

hivize_add_sources(jobs remote
  cluster/remote/catalog.cc
  cluster/remote/checked_cast.cc
  cluster/remote/command.cc
  cluster/remote/gateway.cc
  cluster/remote/hdfs.cc
  cluster/remote/parquet_transfer.cc
  cluster/remote/remote_cluster.cc
  cluster/remote/session.cc
  cluster/remote/sql_client.cc
  cluster/remote/table_writer.cc
  cluster/remote/tsv_transfer.cc
)

hivize_add_sources(jobs embedded
  cluster/embedded/ddl_statements.cc
  cluster/embedded/embedded_cluster.cc
  cluster/embedded/external_table.cc
  cluster/embedded/insert_statement.cc
  cluster/embedded/partition_spec.cc
  cluster/embedded/script.cc
  cluster/embedded/session.cc
  cluster/embedded/settings.cc
  cluster/embedded/show_statements.cc
  cluster/embedded/table_definition.cc
  cluster/embedded/table_reader.cc
  cluster/embedded/table_writer.cc
  cluster/embedded/warehouse.cc
  cluster/row_sink.cc
  cluster/strict_cast.cc
  cluster/table.cc
  cluster/write_plan.cc
)

hivize_add_sources(jobs workbook
  config/config.cc
  config/read_access_policy.cc
  config/setting.cc
  workbook/csv/csv_tab.cc
  workbook/csv/csv_workbook.cc
  workbook/google/concurrent_edit_repair.cc
  workbook/google/google_cells.cc
  workbook/google/google_client.cc
  workbook/google/google_spreadsheet.cc
  workbook/google/google_workbook.cc
  workbook/google/http.cc
  workbook/google/replace_tab.cc
  workbook/grid.cc
  workbook/workbook.cc
)

hivize_add_sources(jobs runner
  stage/access_checks.cc
  stage/ad_hoc_job.cc
  stage/cluster_slots.cc
  stage/expiry.cc
  stage/local_rows.cc
  stage/run_stage.cc
  stage/stage.cc
  stage/stage_attempt.cc
  stage/stage_path.cc
  stage/stage_plan.cc
  stage/stage_syntax.cc
  stage/state_locks.cc
  runner/forecast.cc
  runner/job_runner.cc
  runner/job_state.cc
  runner/jobs_tab.cc
  runner/runner_identity.cc
  runner/runner_workbook.cc
  runner/scheduler.cc
  runner/setup.cc
  runner/trigger.cc
  runner/try_workbook.cc
)
