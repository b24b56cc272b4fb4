core_sources += files(
  'admission.cpp',
  'depth_control.cpp',
  'fetch_queue.cpp',
  'job_queue.cpp',
  'picture_cost.cpp',
  'shared_queues.cpp',
)
