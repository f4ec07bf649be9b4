"""Example campaigns, one to a folder. `halfweave serve --example NAME` starts one."""
