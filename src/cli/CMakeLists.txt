hivize_add_component(cli COMPONENTS core batch inventory hiveql jobs LIBRARIES CLI11::CLI11 indicators::indicators)

hivize_add_sources(cli cli
  churn_command.cc
  cli.cc
  complete_command.cc
  console.cc
  convert_command.cc
  convert_to_hive_command.cc
  output.cc
  progress_display.cc
  report_command.cc
  row_printer.cc
  run_command.cc
  setup_command.cc
  shared_options.cc
  sql_command.cc
  stage_command.cc
  status_command.cc
  summary.cc
  task_command.cc
  try_book_command.cc
  verify_command.cc
)
