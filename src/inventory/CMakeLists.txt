hivize_add_component(inventory COMPONENTS core batch)

hivize_add_sources(inventory gpfs
  model/scan_date.cc
  model/tld.cc
  model/tld_list.cc
  model/tld_selection.cc
  gpfs/dialect_inference.cc
  gpfs/line_tracker.cc
  gpfs/log_batch_builder.cc
  gpfs/log_entry_parser.cc
  gpfs/log_escapes.cc
  gpfs/log_file.cc
  gpfs/log_line.cc
  gpfs/policy_log.cc
  gpfs/show_fields.cc
  gpfs/show_parser.cc
)

hivize_add_sources(inventory convert
  convert/batch_conversion.cc
  convert/command_line.cc
  convert/convert_inventory.cc
  convert/inventory_permissions.cc
  convert/inventory_plan.cc
  convert/local_conversion.cc
  convert/new_columns.cc
  convert/parquet_scan.cc
  convert/plan_status.cc
  convert/planner.cc
  convert/scan.cc
  convert/task.cc
)

hivize_add_sources(inventory report
  churn/churn.cc
  churn/churn_rows.cc
  churn/partition_cursor.cc
  churn/partition_merge.cc
  churn/scan_catalog.cc
  churn/scan_comparison.cc
  churn/scan_database.cc
  report/cold_tree_finder.cc
  report/report.cc
  report/scan_aggregator.cc
)

# The report's page is compiled in as one string literal, with its style sheet and its scripts.
foreach(name charts.js page.css page.html sections.js table.js text.js)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS report/page/${name})
  file(READ report/page/${name} ${name})
endforeach()
file(CONFIGURE OUTPUT generated/report_page.inc CONTENT "R\"page(${page.html})page\"" @ONLY)
target_include_directories(hivize_inventory PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
