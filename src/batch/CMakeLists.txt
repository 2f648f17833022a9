hivize_add_component(batch COMPONENTS core)

hivize_add_sources(batch batch
  batch_plan.cc
  batch_task.cc
  memory_groups.cc
  partition_state.cc
  plan_status.cc
  planner.cc
  shared_spill.cc
  slurm.cc
  submission.cc
)
