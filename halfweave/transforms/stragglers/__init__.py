"""Cut loops short and herd branches, where work-items of one group would wait for each other."""
