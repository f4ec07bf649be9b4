"""The samplers: one for each strategy that a campaign may name. `sampler` has their interface."""
