core_sources += files(
  'admission.cpp',
  'depth_control.cpp',
  'job_queue.cpp',
  'picture_cost.cpp',
  'shared_queues.cpp',
)
