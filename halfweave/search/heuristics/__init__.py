"""How the transformations' parameters are tried where no model covers them: a procedure for each kind of `Tried`."""
