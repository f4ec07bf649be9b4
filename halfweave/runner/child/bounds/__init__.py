"""Find out whether kernels stay inside their arrays. Nothing here is timed."""
